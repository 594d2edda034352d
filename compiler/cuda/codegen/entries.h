// One function for each kind of step. `step` is its number in the program.
#pragma once

#include "compiler/cuda/module.h"
#include "compiler/ir/loops.h"
#include "compiler/options.h"

namespace strain::compiler::cuda {

Entry kernel_entry(const LoopProgram& program, size_t step);
Entry sort_entry(const LoopProgram& program, size_t step);
Entry product_entry(const LoopProgram& program, size_t step, const Thresholds& sizes);

}  // namespace strain::compiler::cuda
