// Runs steps in slices: on several threads, and joined ones in turn on a slice that fits the cache.
#pragma once

#include "compiler/options.h"
#include "compiler/runtime/kernels.h"

namespace strain::compiler {

/// A step, with those that are joined to it.
struct Band {
  size_t first = 0;
  size_t end = 0;
  std::vector<int> buffers;
  /// The temporaries that only carry values between its steps.
  std::vector<int> scratch;
};

std::vector<Band> bands_of(const LoopProgram& program, const Lifetimes& lifetimes);

struct BandRunner {
  const LoopProgram& program;
  const Kernels& kernels;
  Bindings bindings;
  int threads;
  Thresholds thresholds;

  /// False when one of its steps failed.
  bool run(const Band& band) const;
};

}  // namespace strain::compiler
