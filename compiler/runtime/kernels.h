// What a back end gives the runtime.
#pragma once

#include <cstddef>
#include <span>

#include "compiler/ir/loops.h"

namespace strain::compiler {

/// The run-time values of one call.
struct Bindings {
  /// These two are by buffer number.
  std::span<std::byte* const> buffers;
  std::span<const size_t> buffer_bytes;
  std::span<const int64_t> symbols;
  /// By argument position.
  std::span<const double> reals;
};

/// A stretch of a step's outermost loop. It starts at a multiple of the loop's granule.
struct Slice {
  int64_t begin = 0;
  int64_t end = 1;
};

/// The kernels of one LoopProgram, ready to run.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Whether `run` can take part of a kernel, and from several threads at once.
  virtual bool takes_slices() const = 0;

  /// Runs `kernel`, which is step `step` of the program. False when one of its Checks failed.
  virtual bool run(size_t step, const Kernel& kernel, const Bindings& bindings,
                   Slice slice) const = 0;
};

}  // namespace strain::compiler
