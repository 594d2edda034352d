// Gives each thread a few consecutive points, so that it loads and stores 16 bytes at a time.
//
//   kernel 0 over i0 < 1030:           kernel 0 over i0 < 1030, 4 lanes at a time:
//     r0: f32 = load b0[i0 + 1]   =>     r0: f32 = load b0[i0 + 1] masked
//     store r0 to b1[i0]                 store r0 to b1[i0] masked aligned
//
// The lanes lie along the last axis of a kernel without loops, or along a reduction that a group
// shares. An access that is not known to be aligned tests its address when it runs. Legal when no
// two points write one element.
#include "compiler/cuda/nest.h"
#include "compiler/cuda/passes/passes.h"

namespace strain::compiler::cuda {
namespace {

/// Of the widest element, so that a thread's packs stay in a few registers.
constexpr int64_t max_pack_bytes = 32;

bool is_consecutive(const Instruction& access, int variable) {
  const auto is_register = [](const Atom& leaf) { return leaf.kind == Atom::Kind::Register; };
  return access.touches_memory() && slope(access.index, variable) == Index(1) &&
         !any_leaf(access.index, is_register);
}

/// Marks the block's consecutive accesses, and returns the number of lanes; 1 if it did nothing.
int pack(Block& block, int variable, const Index& extent, int64_t room) {
  if (std::ranges::any_of(block, is_loop)) return 1;
  int64_t lanes = 0;
  int64_t most_lanes = vector_alignment;
  for (const Instruction& access : block) {
    if (!is_consecutive(access, variable)) continue;
    lanes = std::max(lanes, vector_alignment / size_of(access.dtype));
    most_lanes = std::min(most_lanes, max_pack_bytes / size_of(access.dtype));
  }
  lanes = std::min(lanes, most_lanes);
  if (lanes == 0 || lanes > room) return 1;

  for (Instruction& access : block) {
    if (!is_consecutive(access, variable)) continue;
    access.access = mod(extent, lanes) == 0 ? Access::Vector : Access::Masked;
    // Buffers are aligned, so this is a matter of the index alone.
    const Index start = access.index + Index::variable(variable) * (lanes - 1);
    access.aligned = mod(start, std::min(lanes, vector_alignment / size_of(access.dtype))) == 0;
  }
  return static_cast<int>(lanes);
}

void pack_kernel(Kernel& kernel, const Signature& signature) {
  const auto pack_along = [&](Block& block, int variable) {
    const Index& extent = kernel.extents[variable];
    return pack(block, variable, extent, signature.hint(extent));
  };
  if (kernel.group == 1) {
    if (!kernel.axes.empty() && !kernel.may_collide)
      kernel.lanes = pack_along(kernel.body, kernel.axes.back());
    return;
  }
  for (Instruction& loop : kernel.body) {
    if (!is_loop(loop)) continue;
    const Nest nest(loop);
    if (!nest.is_scan())
      nest.innermost->lanes = pack_along(nest.innermost->body, nest.counters.back());
  }
}

}  // namespace

void pack_accesses(LoopProgram& program, int64_t least_points) {
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    double points = 1;
    for (const Index& extent : kernel->extents)
      points *= static_cast<double>(program.signature.hint(extent));
    if (points >= static_cast<double>(least_points)) pack_kernel(*kernel, program.signature);
  }
}

}  // namespace strain::compiler::cuda
