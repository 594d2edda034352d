// What a back end gives the runtime.
#pragma once

#include <cstddef>
#include <span>

#include "compiler/ir/loops.h"

namespace strain::compiler {

/// The run-time values of one call.
struct Bindings {
  /// By buffer number.
  std::span<const std::span<std::byte>> buffers;
  std::span<const int64_t> symbols;
  /// By argument position.
  std::span<const double> reals;
};

/// The kernels of one LoopProgram, ready to run.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Runs `kernel`, which is step `step` of the program. False when one of its Checks failed.
  virtual bool run(size_t step, const Kernel& kernel, const Bindings& bindings) const = 0;
};

}  // namespace strain::compiler
