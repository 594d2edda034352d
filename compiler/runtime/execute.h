#pragma once

#include <vector>

#include "compiler/runtime/kernels.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {

/// Runs the steps in order, and returns the result buffers. `inputs.buffers` are the caller's
/// storages alone. Every other buffer starts out filled with `fill`.
std::vector<Allocation> execute(const LoopProgram& program, const Kernels& kernels,
                                const Bindings& inputs, std::byte fill);

}  // namespace strain::compiler
