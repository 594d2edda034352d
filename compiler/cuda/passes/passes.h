// The passes that fit the loop IR to a GPU. Each has a file of its own, which opens with an
// example. Without them, a kernel is one thread for each point, with 64-bit indices.
#pragma once

#include "compiler/ir/loops.h"
#include "compiler/options.h"

namespace strain::compiler::cuda {

void split_reductions(LoopProgram& program, const Thresholds& sizes);
void share_loops(LoopProgram& program, const Thresholds& sizes);
void pack_accesses(LoopProgram& program, int64_t least_points);
void narrow_indices(LoopProgram& program);

/// How many threads `share_loops` gives each point of the kernel.
int group_for(const Kernel& kernel, const Signature& signature, const Thresholds& sizes);

/// Whether every index of the kernel, and every step in computing one, fits an int in that call.
bool fits_32_bits(const Kernel& kernel, std::span<const int64_t> symbols);

}  // namespace strain::compiler::cuda
