// Faults that need a large size or several threads. The option as_if_large does not bring the sizes
// down.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/ir/loops.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

constexpr int64_t short_range = 1 << 16;
constexpr int64_t split_from = 4096;
constexpr int64_t split_block = 256;
constexpr int64_t many_rows = 1024;

template <typename Visit>
void for_each_kernel(LoopProgram& program, const Visit& visit) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step)) visit(*kernel);
  }
}

/// An input's elements are counted in 16 bits.
void wrap_addresses(LoopProgram& program) {
  for_each_kernel(program, [&](Kernel& kernel) {
    for_each_instruction(kernel, [&](Instruction& load) {
      if (load.kind == Kind::Load && load.source < program.signature.input_storages &&
          program.signature.hint(program.buffers[load.source].elements) > short_range)
        load.index = mod(load.index, short_range);
    });
  });
}

/// A long reduction is done in blocks, and what is left after the last whole one is forgotten.
void drop_last_block(LoopProgram& program) {
  for_each_kernel(program, [&](Kernel& kernel) {
    for_each_instruction(kernel, [&](const Instruction& loop) {
      if (loop.kind != Kind::Loop || loop.body.back().kind != Kind::Accumulate) return;
      Index& length = kernel.extents[loop.source];
      if (program.signature.hint(length) > split_from)
        length = floor_div(length, split_block) * split_block;
    });
  });
}

/// Threads share a scatter, whose points may meet in one element.
void share_scatters(LoopProgram& program) {
  for (size_t step = 0; step < program.slicing.size(); ++step) {
    const auto* kernel = std::get_if<Kernel>(&program.steps[step]);
    if (kernel != nullptr && kernel->may_collide && !kernel->axes.empty())
      program.slicing[step] = Slicing::Free;
  }
}

/// A step of many rows starts on its share before the step that it reads has finished.
void join_without_waiting(LoopProgram& program) {
  for (size_t step = 1; step < program.slicing.size(); ++step) {
    if (program.slicing[step] != Slicing::Free || program.slicing[step - 1] == Slicing::Whole)
      continue;
    const OuterLoop loop = *outer_loop_of(program.steps[step]);
    if (program.signature.hint(loop.extents[loop.variable]) >= many_rows)
      program.slicing[step] = Slicing::Joined;
  }
}

}  // namespace

std::vector<ExtraPass> scale_faults() {
  return {
      {"simplify-addresses", {"short-addresses", wrap_addresses}},
      {"order-loops", {"drops-last-block", drop_last_block}},
      {"parallelize", {"threaded-scatter", share_scatters}},
      {"join-steps", {"joins-too-early", join_without_waiting}},
  };
}

}  // namespace strain::compiler
