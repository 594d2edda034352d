// Turns a module's launches into a plan for each call, and hands that to the device.
#pragma once

#include "compiler/cuda/module.h"
#include "compiler/runtime/executable.h"

namespace strain::compiler::cuda {

/// `module` was generated from `program`. It is loaded on `options.device`.
std::unique_ptr<Executable> make_executable(LoopProgram program, Module module,
                                            const Options& options);

}  // namespace strain::compiler::cuda
