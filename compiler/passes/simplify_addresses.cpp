// Simplifies each index in a kernel with the ranges of the kernel's loops.
//
//   kernel 0 over i0 < 12:                            kernel 0 over i0 < 12:
//     r0: f32 = load b0[4*(i0 // 4) + (i0 % 4)]   =>    r0: f32 = load b0[i0]
#include "compiler/index/simplify.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {

void simplify_addresses(LoopProgram& program) {
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    for_each_instruction(*kernel, [&](Instruction& instruction) {
      instruction.index = simplify(instruction.index, kernel->extents);
    });
  }
}

}  // namespace strain::compiler
