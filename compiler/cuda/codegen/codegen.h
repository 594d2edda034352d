// From the loop IR to CUDA C++.
#pragma once

#include "compiler/cuda/module.h"
#include "compiler/ir/loops.h"
#include "compiler/options.h"

namespace strain::compiler::cuda {

Module generate(const LoopProgram& program, const Thresholds& sizes);

}  // namespace strain::compiler::cuda
