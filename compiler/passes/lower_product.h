// Sums of products as calls of the library's matrix product.
#pragma once

#include "compiler/passes/kernel_builder.h"

namespace strain::compiler {

/// The dimensions, longer than 1, of a sum of products, by the factors that vary along them.
struct Contraction {
  std::array<int, 2> factors;
  /// Of one factor alone.
  std::array<std::vector<int>, 2> own;
  std::vector<int> shared;
  /// Summed over.
  std::vector<int> depth;
};

/// Nothing unless `sum` is a Reduce that adds a fused product in f32 or f64, and is shaped like a
/// product of matrices.
std::optional<Contraction> contraction_of(const Program& program, const Node& sum);

/// Appends the steps that compute `sum`, and returns where it then is: in `wanted`, if BLAS can
/// write that layout.
Home lower_product(const Program& program, const Node& sum,
                   const std::vector<std::optional<Home>>& homes, Home wanted, LoopProgram& loops);

}  // namespace strain::compiler
