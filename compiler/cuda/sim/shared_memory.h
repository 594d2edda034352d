// A block's shared memory, with a record of who has touched each byte since the last barrier.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace strain::compiler::cuda {

class SharedMemory {
 public:
  /// What a block gets on every GPU without asking for more.
  static constexpr size_t limit = 48 << 10;

  void start_block(size_t bytes);
  void pass_barrier() { ++interval_; }

  std::byte* data() { return bytes_.data() + limit; }
  /// True also for an address that has run off either end.
  bool is_near(const std::byte* address) const {
    return address >= bytes_.data() && address < bytes_.data() + bytes_.size();
  }

  /// Notes an access, and returns what is wrong with it, or null.
  const char* access(const std::byte* address, size_t size, int thread, bool is_write);

 private:
  struct History {
    /// Intervals between barriers, counted from 1.
    int written = 0;
    int read = 0;
    int writer = 0;
    /// Or `several`.
    int reader = 0;
  };
  static constexpr int several = -1;

  alignas(16) std::array<std::byte, 3 * limit> bytes_{};
  std::vector<History> histories_ = std::vector<History>(limit);
  size_t size_ = 0;
  int interval_ = 1;
};

}  // namespace strain::compiler::cuda
