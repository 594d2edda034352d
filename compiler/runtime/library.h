// The steps that are calls, and not generated code.
#pragma once

#include "compiler/runtime/kernels.h"

namespace strain::compiler {

void sort_rows(const SortCall& call, DType keys, const Bindings& bindings);

/// Through CBLAS. False when a size is beyond its 32 bits.
bool multiply_matrices(const ProductCall& call, DType dtype, const Bindings& bindings, Slice slice);

/// Through oneDNN. False when that refuses the sizes.
bool convolve(const ConvolutionCall& call, const Bindings& bindings, Slice slice);

}  // namespace strain::compiler
