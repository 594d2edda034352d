// Several checkers that screen a reducer's candidates side by side.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "fuzz/checker.h"

namespace strain {

class CheckerPool {
 public:
  /// `own` belongs to the calling thread, and is one of the `jobs`. Each other one has a thread.
  explicit CheckerPool(Checker& own, int jobs = 1);

  Checker& own() { return own_; }
  size_t size() const { return helpers_.size() + 1; }

  /// As Checker::screen.
  std::vector<Verdict> screen(std::vector<Graph>& graphs, RunMode mode);

 private:
  using Task = std::packaged_task<std::vector<Verdict>(Checker&)>;

  void work(const std::stop_token& stop);

  Checker& own_;
  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<Task> tasks_;
  /// Last, so that they end before the rest goes.
  std::vector<std::jthread> helpers_;
};

}  // namespace strain
