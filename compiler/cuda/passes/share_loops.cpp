// Gives each point a warp, or a whole block, whose threads share its reductions and scans.
//
//   kernel 0 over i0 < 64:             kernel 0 over i0 < 64, 32 threads to a point:
//     for i1 < 500:              =>      for i1 < 500:
//       r1 = load b0[500*i0 + i1]          r1 = load b0[500*i0 + i1]
//
// Neighbouring threads should read neighbouring elements, so a kernel whose loads run along its
// last axis keeps one thread to a point. Always legal: folds may be regrouped.
#include "compiler/cuda/module.h"
#include "compiler/cuda/nest.h"
#include "compiler/cuda/passes/passes.h"

namespace strain::compiler::cuda {
namespace {

constexpr int64_t largest_group = 256;

int consecutive_loads(const Block& block, int variable) {
  int count = 0;
  for (const Instruction& instruction : block) {
    count += consecutive_loads(instruction.body, variable);
    count += instruction.kind == Instruction::Kind::Load &&
             slope(instruction.index, variable) == Index(1);
  }
  return count;
}

}  // namespace

int group_for(const Kernel& kernel, const Signature& signature, const Thresholds& sizes) {
  const bool fills_warps =
      !kernel.axes.empty() && signature.hint(kernel.extents[kernel.axes.back()]) >= warp_size / 2;
  int64_t longest = 0;
  for (const Instruction& loop : kernel.body) {
    if (!is_loop(loop)) continue;
    const Nest nest(loop);
    const int along_loop = consecutive_loads(loop.body, nest.counters.back());
    const int along_axis = fills_warps ? consecutive_loads(loop.body, kernel.axes.back()) : 0;
    if (along_axis > 0 && along_axis >= along_loop) continue;
    longest = std::max(longest, signature.hint(product_of(kernel, nest.counters)));
  }
  if (longest < sizes.warp_length) return 1;
  if (longest < sizes.block_length) return warp_size;
  // Each thread is to have a few elements.
  const auto threads = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(longest / 8)));
  return static_cast<int>(std::clamp<int64_t>(threads, 2 * warp_size, largest_group));
}

void share_loops(LoopProgram& program, const Thresholds& sizes) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step))
      kernel->group = group_for(*kernel, program.signature, sizes);
  }
}

}  // namespace strain::compiler::cuda
