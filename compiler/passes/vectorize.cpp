// Makes simple elementwise kernels take a vector of points at a time, with a masked tail.
//
//   kernel 0 over i0 < 19:             kernel 0 over i0 < 19, 8 lanes at a time:
//     r0: f32 = load b0[i0]       =>     r0: f32 = load b0[i0] vector aligned
//     store r0 to b1[i0]                 store r0 to b1[i0] vector aligned
//                                      tail:
//                                        r0: f32 = load b0[i0] masked aligned
//                                        store r0 to b1[i0] masked aligned
//
// Legal when the last axis moves each store by one element and each load by one or none.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

constexpr int max_lanes = 16;

bool can_vectorize(const Instruction& instruction, int axis) {
  if (is_half(instruction.dtype)) return false;
  const std::optional<Index> step = slope(instruction.index, axis);
  switch (instruction.kind) {
    case Kind::Constant:
    case Kind::Real: return true;
    case Kind::Position: return step == Index(0);
    case Kind::Compute: return !is_costly(instruction.op, instruction.dtype);
    case Kind::Load: return step == Index(0) || step == Index(1);
    case Kind::Store: return step == Index(1);
    default: return false;
  }
}

/// Buffers are aligned, so this is a matter of the index alone.
bool is_aligned(const Instruction& access, int axis, int lanes) {
  const int64_t elements = vector_alignment / size_of(access.dtype);
  const Index start = access.index + Index::variable(axis) * (lanes - 1);
  return mod(start, elements) == 0;
}

void vectorize_kernel(Kernel& kernel, const Signature& signature, int vector_bytes) {
  if (kernel.axes.empty()) return;
  const int axis = kernel.axes.back();
  int lanes = max_lanes;
  for (const Instruction& instruction : kernel.body) {
    if (!can_vectorize(instruction, axis)) return;
    lanes = std::min(lanes, vector_bytes / static_cast<int>(size_of(instruction.dtype)));
  }
  const Index& extent = kernel.extents[axis];
  if (lanes < 2 || signature.hint(extent) < lanes) return;

  kernel.lanes = lanes;
  for (Instruction& instruction : kernel.body) {
    if (!instruction.touches_memory() || slope(instruction.index, axis) == Index(0)) continue;
    instruction.access = Access::Vector;
    instruction.aligned = is_aligned(instruction, axis, lanes);
  }
  if (mod(extent, lanes) == 0) return;
  kernel.tail = kernel.body;
  for (Instruction& instruction : kernel.tail) {
    if (instruction.access == Access::Vector) instruction.access = Access::Masked;
  }
}

}  // namespace

void vectorize(LoopProgram& program, int vector_bytes) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step)) {
      vectorize_kernel(*kernel, program.signature, vector_bytes);
    }
  }
}

}  // namespace strain::compiler
