// Joins neighbouring axes of a kernel into one, and likewise the nested loops of a reduction.
//
//   kernel 0 over i0 < 2, i1 < 3:            kernel 0 over i1 < 6:
//     r0: f32 = load b0[3*i0 + i1]      =>     r0: f32 = load b0[i1]
//     store r0 to b1[6*i0 + 2*i1]              store r0 to b1[2*i1]
//
// Legal when, in every index, one step of the outer variable equals a whole run of the inner one.
#include <utility>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

bool can_merge(const Kernel& kernel, int outer, int inner) {
  bool is_legal = true;
  for_each_instruction(kernel, [&](const Instruction& instruction) {
    if (!is_legal || instruction.index.is_constant()) return;
    const std::optional<Index> step = slope(instruction.index, inner);
    is_legal = step && slope(instruction.index, outer) == *step * kernel.extents[inner];
  });
  return is_legal;
}

/// On success the inner variable stands for both.
bool try_merge(Kernel& kernel, int outer, int inner) {
  if (!can_merge(kernel, outer, inner)) return false;
  Indices values = variables(kernel.extents.size());
  values[outer] = 0;
  for_each_instruction(kernel, [&](Instruction& instruction) {
    instruction.index = substitute(instruction.index, values);
  });
  kernel.extents[inner] = kernel.extents[inner] * std::exchange(kernel.extents[outer], 1);
  return true;
}

void merge_loops(Kernel& kernel, Block& block) {
  for (Instruction& loop : block) {
    merge_loops(kernel, loop.body);
    if (loop.body.size() != 1 || loop.body[0].kind != Kind::Loop) continue;
    if (!try_merge(kernel, loop.source, loop.body[0].source)) continue;
    Instruction inner = std::move(loop.body[0]);
    loop = std::move(inner);
  }
}

}  // namespace

void merge_axes(LoopProgram& program) {
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    std::vector<int>& axes = kernel->axes;
    for (auto position = std::ssize(axes); position-- > 1;) {
      if (try_merge(*kernel, axes[position - 1], axes[position]))
        axes.erase(axes.begin() + position - 1);
    }
    merge_loops(*kernel, kernel->body);
  }
}

}  // namespace strain::compiler
