// Walks a transposing kernel in square tiles, so that each cache line it loads is used whole.
//
//   kernel 0 over i0 < 64, i1 < 64:          kernel 0 over i0 < 2, i1 < 2, i2 < 32, i3 < 32:
//     r0 = load b0[i0 + 64*i1]          =>     r0 = load b0[32*i0 + 2048*i1 + i2 + 64*i3]
//     store r0 to b1[64*i0 + i1]               store r0 to b1[2048*i0 + 32*i1 + 64*i2 + i3]
//
// Legal when the side divides both extents.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// An axis along which some load is consecutive, while the last axis takes it far.
std::optional<int> crossing_axis(const Kernel& kernel, const Signature& signature, int64_t side) {
  for (const Instruction& load : kernel.body) {
    if (load.kind != Instruction::Kind::Load) continue;
    if (signature.hint(slope(load.index, kernel.axes.back()).value_or(0)) < side) continue;
    for (const int axis : kernel.axes) {
      if (slope(load.index, axis) == Index(1)) return axis;
    }
  }
  return std::nullopt;
}

void tile(Kernel& kernel, std::array<int, 2> axes, int64_t side) {
  const auto is_divisible = [&](int axis) { return mod(kernel.extents[axis], side) == 0; };
  if (!std::ranges::all_of(axes, is_divisible)) return;
  Indices values = variables(kernel.extents.size());
  for (const int axis : axes) {
    const auto inner = static_cast<int>(kernel.extents.size());
    kernel.extents[axis] = floor_div(kernel.extents[axis], side);
    kernel.extents.emplace_back(side);
    kernel.axes.push_back(inner);
    values[axis] = Index::variable(axis) * side + Index::variable(inner);
  }
  for_each_instruction(kernel, [&](Instruction& instruction) {
    instruction.index = substitute(instruction.index, values);
  });
}

}  // namespace

void tile_loops(LoopProgram& program, int64_t side) {
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr || kernel->axes.size() < 2 || kernel->may_collide) continue;
    if (const std::optional<int> axis = crossing_axis(*kernel, program.signature, side))
      tile(*kernel, {*axis, kernel->axes.back()}, side);
  }
}

}  // namespace strain::compiler
