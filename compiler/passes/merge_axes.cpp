// Joins neighbouring axes of a kernel into one.
//
//   kernel 0 over i0 < 2, i1 < 3:            kernel 0 over i1 < 6:
//     r0: f32 = load b0[3*i0 + i1]      =>     r0: f32 = load b0[i1]
//     store r0 to b1[6*i0 + 2*i1]              store r0 to b1[2*i1]
//
// Legal when, in every index, one step of the outer axis equals a whole run of the inner one.
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

bool can_merge(const Kernel& kernel, int outer, int inner) {
  bool is_legal = true;
  for_each_instruction(kernel, [&](const Instruction& instruction) {
    if (!is_legal || instruction.index.is_constant()) return;
    const std::optional<Index> step = slope(instruction.index, inner);
    is_legal = step && slope(instruction.index, outer) == *step * kernel.extents[inner];
  });
  return is_legal;
}

void merge_kernel_axes(Kernel& kernel) {
  for (size_t position = kernel.axes.size(); position-- > 1;) {
    const int outer = kernel.axes[position - 1];
    const int inner = kernel.axes[position];
    if (!can_merge(kernel, outer, inner)) continue;
    Indices values = variables(kernel.extents.size());
    values[outer] = 0;
    for_each_instruction(kernel, [&](Instruction& instruction) {
      instruction.index = substitute(instruction.index, values);
    });
    kernel.extents[inner] = kernel.extents[inner] * kernel.extents[outer];
    kernel.axes.erase(kernel.axes.begin() + static_cast<ptrdiff_t>(position) - 1);
  }
}

}  // namespace

void merge_axes(LoopProgram& program) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step)) merge_kernel_axes(*kernel);
  }
}

}  // namespace strain::compiler
