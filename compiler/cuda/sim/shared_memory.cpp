#include "compiler/cuda/sim/shared_memory.h"

#include <algorithm>
#include <span>

namespace strain::compiler::cuda {

void SharedMemory::start_block(size_t bytes) {
  size_ = bytes;
  interval_ = 1;
  std::fill_n(histories_.begin(), bytes, History());
}

const char* SharedMemory::access(const std::byte* address, size_t size, int thread, bool is_write) {
  if (address < data() || address + size > data() + size_)
    return "out-of-bounds access to shared memory";
  for (History& byte : std::span(histories_).subspan(address - data(), size)) {
    const bool follows_write = byte.written == interval_ && byte.writer != thread;
    const bool follows_read = byte.read == interval_ && byte.reader != thread;
    // A read that comes too early is the same race, in another order.
    if (follows_write || (is_write ? follows_read : byte.written == 0))
      return "unsynchronized access to shared memory";
    if (is_write) {
      byte.written = interval_;
      byte.writer = thread;
    } else {
      byte.read = interval_;
      byte.reader = follows_read ? several : thread;
    }
  }
  return nullptr;
}

}  // namespace strain::compiler::cuda
