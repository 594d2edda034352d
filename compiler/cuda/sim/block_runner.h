// The threads of one block at a time, as fibers that run in a seeded order.
#pragma once

#include <array>
#include <boost/context/fiber.hpp>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "compiler/cuda/module.h"
#include "graph/random.h"

namespace strain::compiler::cuda {

inline constexpr int max_block_threads = 1024;

class BlockRunner {
 public:
  BlockRunner();

  /// Runs `body` in each thread, and calls `on_switch` before a thread goes on. Throws Error when
  /// threads wait for others that never come, and whatever a thread gave to `fail`.
  void run(int threads, Random& random, const std::function<void()>& body,
           const std::function<void(int thread)>& on_switch);

  // The rest is for the thread that is running. `line` tells one barrier or shuffle from another.

  /// Returns true in one thread, before any other has passed the barrier.
  bool barrier(int line);
  uint64_t shuffle(uint64_t value, unsigned source_lane, int line);
  /// Lets another thread have a turn.
  void yield();
  /// Ends the block, and never returns. No frame of a kernel needs unwinding.
  void fail(std::exception_ptr error);
  bool is_on_a_stack(const std::byte* address) const;

 private:
  /// Threads that wait for each other.
  struct Meeting {
    std::vector<int> waiting;
    int line = 0;
  };
  struct Warp {
    Meeting meeting;
    /// A thread can be one shuffle ahead of the slowest, so there are two sets.
    std::array<std::array<uint64_t, warp_size>, 2> values{};
    size_t shuffles = 0;
  };

  bool meet(Meeting& meeting, size_t expected, int line, const char* what);
  void suspend();
  boost::context::fiber start(int thread, const std::function<void()>& body);

  std::unique_ptr<std::byte[]> stacks_;
  std::vector<boost::context::fiber> fibers_;
  boost::context::fiber scheduler_;
  std::vector<int> ready_;
  Meeting block_;
  std::array<Warp, max_block_threads / warp_size> warps_;
  int threads_ = 0;
  int current_ = 0;
  std::exception_ptr error_;
};

}  // namespace strain::compiler::cuda
