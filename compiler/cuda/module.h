// A program as CUDA source, and how its kernels are launched. Both are the same on every device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/index/index.h"

namespace strain::compiler::cuda {

inline constexpr int warp_size = 32;

struct Parameter {
  enum class Kind : uint8_t {
    Buffer,        ///< A pointer to buffer `source`
    NarrowSymbol,  ///< Symbol `source`, as an int
    Symbol,        ///< Symbol `source`, as a long long
    Real,          ///< The float argument at position `source`, as a double
    Failed,        ///< A pointer to an int, which the kernel sets when an index is out of range
  };

  Kind kind = Kind::Buffer;
  int source = 0;
};

/// One step of the loop IR, as a `__global__` function on a one-dimensional grid.
struct Entry {
  std::string name;
  std::string text;
  std::vector<Parameter> parameters;
  Index blocks;
  int threads = 0;
  /// All shared memory is dynamic, so that a simulator can check its bounds.
  int shared_bytes = 0;
};

struct Module {
  /// The parts of compiler/cuda/library/ that the kernels use.
  std::string library;
  /// By step.
  std::vector<Entry> entries;
};

/// One file, which includes nothing.
std::string to_string(const Module& module);

/// Throws Error when an invariant is broken.
void verify(const Module& module);

}  // namespace strain::compiler::cuda
