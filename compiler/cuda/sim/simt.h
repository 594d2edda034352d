// Runs a kernel's threads on the host, one block at a time, each thread as a fiber. Kernels reach
// it through builtins.cuh, and call it before each of their accesses to memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "compiler/cpu/vector_math.h"

namespace strain::compiler::cuda {

struct Grid {
  /// The kernel's, for reports.
  std::string name;
  int64_t blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
  /// Chooses the order of the blocks, and which thread runs at each turn.
  uint64_t seed = 0;
  /// For reports: the kernel and its line, from the return addresses of a thread's stack.
  std::function<std::string(std::span<const uintptr_t>)> locate;
};

/// Runs `kernel` once for each thread of the grid. Throws Error for a launch beyond a device's
/// limits and for a divergent barrier or shuffle. Throws BoundsError for a misaligned access, and
/// for shared memory that is raced on, overrun or read before it is written. AddressSanitizer
/// reports other bad accesses. One grid runs at a time in a process.
void run_grid(const Grid& grid, const std::function<void()>& kernel);

/// The symbols that a kernel's object file needs, if its AddressSanitizer checks are calls with
/// the prefix "simt_".
std::span<const Helper> simt_symbols();

}  // namespace strain::compiler::cuda
