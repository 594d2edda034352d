// Faults in the lanes and tails of vector loops.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/ir/loops.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

/// Only in the kernel that first fills a buffer. Each row's excess is overwritten by the next row,
/// so the values are right, and the last row's runs past the end of the buffer.
void unmask_tail_stores(LoopProgram& program, bool (*applies)(const Kernel&)) {
  std::vector<bool> is_filled(program.buffers.size());
  std::fill_n(is_filled.begin(), program.signature.input_storages, true);
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    for (Instruction& instruction : kernel->tail) {
      if (instruction.writes_memory() && !is_filled[instruction.source] && applies(*kernel))
        instruction.access = Access::Vector;
    }
    for_each_instruction(*kernel, [&](const Instruction& instruction) {
      if (instruction.writes_memory()) is_filled[instruction.source] = true;
    });
  }
}

/// A loop's tail stores a whole vector.
void store_whole_tails(LoopProgram& program) {
  unmask_tail_stores(program, [](const Kernel&) { return true; });
}

/// The same, but only in a reduction that has its lanes along the last of several axes.
void store_whole_tails_of_reductions(LoopProgram& program) {
  unmask_tail_stores(program, [](const Kernel& kernel) {
    return kernel.axes.size() > 1 &&
           std::ranges::count(kernel.tail, Kind::Loop, &Instruction::kind) > 0;
  });
}

template <typename Visit>
void for_each_kernel(LoopProgram& program, const Visit& visit) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step)) visit(*kernel);
  }
}

/// The idle lanes in the tail of a minimum of bytes hold zeros.
void let_zeros_into_minimum(LoopProgram& program) {
  for_each_kernel(program, [](Kernel& kernel) {
    for_each_instruction(kernel, [&](const Instruction& loop) {
      if (loop.lanes == 1 || mod(kernel.extents[loop.source], loop.lanes) == 0) return;
      const Instruction& fold = loop.body.back();
      if (fold.op != ScalarOp::Min || size_of(fold.dtype) != 1) return;
      for_each_instruction(kernel, [&](Instruction& start) {
        if (start.result == fold.operands[0]) start.constant = 0;
      });
    });
  });
}

/// Every second element of a half-precision tensor is loaded as consecutive ones.
void load_pairs_as_vector(LoopProgram& program) {
  for_each_kernel(program, [](Kernel& kernel) {
    for (Instruction& load : kernel.body) {
      if (load.kind != Kind::Load || load.access != Access::Strided || !is_half(load.dtype) ||
          slope(load.index, kernel.axes.back()) != Index(2))
        continue;
      load.index = load.index - Index::variable(kernel.axes.back());
    }
  });
}

}  // namespace

std::vector<ExtraPass> vectorizer_faults() {
  return {
      {"vectorize", {"tail-store", store_whole_tails}},
      {"vectorize", {"reduction-tail-store", store_whole_tails_of_reductions}},
      {"vectorize", {"zero-lanes-in-min", let_zeros_into_minimum}},
      {"vectorize", {"stride-two-as-vector", load_pairs_as_vector}},
  };
}

}  // namespace strain::compiler
