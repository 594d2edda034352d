// Sums of products over a sliding window, as calls of the library's convolution.
#pragma once

#include "compiler/passes/kernel_builder.h"

namespace strain::compiler {

/// A sum of products over the space of batch, group, filter, placements, channel and taps.
struct Convolution {
  /// The two factors, which are views.
  int input = 0;
  int weight = 0;
  std::vector<Window> windows;
  /// By window, how far each of the input view's coordinates moves from one position to the next.
  std::vector<Indices> steps;
};

/// Nothing unless `sum`, which is a contraction, is such a sum in f32 with more than one tap.
std::optional<Convolution> convolution_of(const Program& program, const Node& sum);

/// Appends the steps that compute `sum`, and returns where it then is.
Home lower_convolution(const Program& program, const Node& sum, const Convolution& convolution,
                       const std::vector<std::optional<Home>>& homes, LoopProgram& loops);

}  // namespace strain::compiler
