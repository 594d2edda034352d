#include "fuzz/checker_pool.h"

namespace strain {

CheckerPool::CheckerPool(Checker& own, int jobs) : own_(own) {
  for (int job = 1; job < jobs; ++job)
    helpers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

/// A checker's workers end with the thread that started them, so it never leaves this one.
void CheckerPool::work(const std::stop_token& stop) {
  Checker checker(own_.target().options());
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!has_task_.wait(lock, stop, [this] { return !tasks_.empty(); })) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task(checker);
  }
}

std::vector<Verdict> CheckerPool::screen(std::vector<Graph>& graphs, RunMode mode) {
  const size_t count = std::min(size(), graphs.size());
  if (count < 2) return own_.screen(graphs, mode);
  // Shared with the tasks, which outlive this call if the own checker throws.
  const auto shares = std::make_shared<std::vector<std::vector<Graph>>>(count);
  for (size_t i = 0; i < graphs.size(); ++i) (*shares)[i % count].push_back(graphs[i]);

  std::vector<std::future<std::vector<Verdict>>> pending;
  for (size_t share = 1; share < count; ++share) {
    Task task([=](Checker& checker) { return checker.screen((*shares)[share], mode); });
    pending.push_back(task.get_future());
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    has_task_.notify_one();
  }
  std::vector<std::vector<Verdict>> results = {own_.screen(shares->front(), mode)};
  for (auto& result : pending) results.push_back(result.get());

  std::vector<Verdict> verdicts;
  for (size_t i = 0; i < graphs.size(); ++i) {
    graphs[i] = std::move((*shares)[i % count][i / count]);
    verdicts.push_back(std::move(results[i % count][i / count]));
  }
  return verdicts;
}

}  // namespace strain
