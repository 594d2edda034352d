#include "compiler/cuda/sim/block_runner.h"

#include <fmt/format.h>

#include <numeric>

#include "compiler/errors.h"

namespace strain::compiler::cuda {
namespace {

namespace context = boost::context;

/// Enough for AddressSanitizer to write its report on. Only the pages in use take memory.
constexpr size_t stack_bytes = 192 << 10;

struct GivenStack {
  std::byte* bottom;

  context::stack_context allocate() const { return {stack_bytes, bottom + stack_bytes}; }
  void deallocate(context::stack_context&) const noexcept {}
};

/// Destroying a fiber would unwind it with an exception, through code that knows none.
void abandon(context::fiber& fiber) {
  alignas(context::fiber) std::array<std::byte, sizeof fiber> grave{};
  new (grave.data()) context::fiber(std::move(fiber));
}

}  // namespace

// Everything is sized now, so that a launch leaves the heap as it finds it.
BlockRunner::BlockRunner()
    : stacks_(std::make_unique_for_overwrite<std::byte[]>(max_block_threads * stack_bytes)),
      fibers_(max_block_threads) {
  ready_.reserve(max_block_threads);
  block_.waiting.reserve(max_block_threads);
  for (Warp& warp : warps_) warp.meeting.waiting.reserve(warp_size);
}

context::fiber BlockRunner::start(int thread, const std::function<void()>& body) {
  return {std::allocator_arg, GivenStack{stacks_.get() + thread * stack_bytes},
          [this, &body](context::fiber&& scheduler) {
            scheduler_ = std::move(scheduler);
            body();
            return std::move(scheduler_);
          }};
}

void BlockRunner::run(int threads, Random& random, const std::function<void()>& body,
                      const std::function<void(int thread)>& on_switch) {
  threads_ = threads;
  ready_.resize(threads);
  std::iota(ready_.begin(), ready_.end(), 0);
  while (!ready_.empty() && !error_) {
    std::swap(ready_[random.between(0, std::ssize(ready_) - 1)], ready_.back());
    current_ = ready_.back();
    ready_.pop_back();
    on_switch(current_);
    context::fiber& fiber = fibers_[current_];
    fiber = (fiber ? std::move(fiber) : start(current_, body)).resume();
  }

  const auto dissolve = [&](Meeting& meeting, const char* what) {
    if (!meeting.waiting.empty() && !error_) {
      error_ = std::make_exception_ptr(
          Error(fmt::format("divergent {}\n{} threads wait at line {} for others that never come",
                            what, meeting.waiting.size(), meeting.line)));
    }
    meeting.waiting.clear();
  };
  for (Warp& warp : warps_) dissolve(warp.meeting, "shuffle");
  dissolve(block_, "barrier");
  if (!error_) return;
  std::ranges::for_each(fibers_, abandon);
  std::rethrow_exception(std::exchange(error_, nullptr));
}

void BlockRunner::suspend() { scheduler_ = std::move(scheduler_).resume(); }

void BlockRunner::yield() {
  ready_.push_back(current_);
  suspend();
}

void BlockRunner::fail(std::exception_ptr error) {
  error_ = std::move(error);
  suspend();
}

/// The last to come wakes the others, and goes on.
bool BlockRunner::meet(Meeting& meeting, size_t expected, int line, const char* what) {
  if (!meeting.waiting.empty() && meeting.line != line) {
    error_ = std::make_exception_ptr(Error(
        fmt::format("divergent {}\nthreads wait at lines {} and {}", what, meeting.line, line)));
    suspend();
  }
  meeting.line = line;
  if (meeting.waiting.size() + 1 < expected) {
    meeting.waiting.push_back(current_);
    suspend();
    return false;
  }
  ready_.insert(ready_.end(), meeting.waiting.begin(), meeting.waiting.end());
  meeting.waiting.clear();
  return true;
}

bool BlockRunner::barrier(int line) { return meet(block_, threads_, line, "barrier"); }

uint64_t BlockRunner::shuffle(uint64_t value, unsigned source_lane, int line) {
  Warp& warp = warps_[current_ / warp_size];
  auto& values = warp.values[warp.shuffles % 2];
  values[current_ % warp_size] = value;
  if (meet(warp.meeting, warp_size, line, "shuffle")) ++warp.shuffles;
  return values[source_lane % warp_size];
}

bool BlockRunner::is_on_a_stack(const std::byte* address) const {
  return address >= stacks_.get() && address < stacks_.get() + max_block_threads * stack_bytes;
}

}  // namespace strain::compiler::cuda
