// Faults in the kernels for a GPU.
#include "compiler/cuda/module.h"
#include "compiler/faults/faults.h"
#include "compiler/ir/loops.h"

namespace strain::compiler {
namespace {

/// Erases from the first `start` after `anchor` to the end of its line, if there is one.
void erase_statement(std::string& text, std::string_view anchor, std::string_view start) {
  const size_t begin = text.find(start, text.find(anchor));
  if (begin != std::string::npos) text.erase(begin, text.find('\n', begin) - begin);
}

/// A block's reduction reads its warps' totals without waiting for them.
void drop_barrier(cuda::Module& module) {
  erase_statement(module.library, "group_reduce", "__syncthreads();");
}

/// In a grid of several blocks, the last one's spare threads run too.
void drop_bounds_check(cuda::Module& module) {
  for (cuda::Entry& entry : module.entries) {
    if (entry.blocks != 1) erase_statement(entry.text, "", "if (point >= ");
  }
}

/// Every pack is loaded whole, wherever it starts.
void drop_alignment_guard(LoopProgram& program) {
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    for_each_instruction(*kernel, [](Instruction& load) {
      load.aligned |= load.kind == Instruction::Kind::Load && load.access != Access::Scalar;
    });
  }
}

/// A scatter adds with a plain read and write, so that one of two colliding additions can be lost.
void add_without_atomics(cuda::Module& module) {
  module.library += "#define atomicAdd(address, value) (*(address) += (value))\n";
}

}  // namespace

std::vector<ExtraPass> cuda_faults() {
  return {
      {"cuda", {"missing-barrier", drop_barrier}},
      {"cuda", {"missing-bounds-check", drop_bounds_check}},
      {"pack-accesses", {"unguarded-vector-load", drop_alignment_guard}},
      {"cuda", {"plain-scatter-add", add_without_atomics}},
  };
}

}  // namespace strain::compiler
