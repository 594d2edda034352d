// Orders a reducing kernel's loops by what its loads cost, the smallest stride innermost. Lowering
// has ordered the axes for the store, which runs far less often.
//
//   kernel 0 over i0 < 4, i1 < 8:            kernel 0 over i1 < 8, i0 < 4:
//     for i2 < 16:                      =>     for i2 < 16:
//       r1 = load b0[i0 + 4*i1 + 32*i2]          r1 = load b0[i0 + 4*i1 + 32*i2]
//
// Axes have no order, and neither have the nested loops of one reduction.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

/// For each variable, the distance that one step of it moves all loads inside loops.
void add_distances(const Block& block, bool is_in_loop, const Signature& signature,
                   std::vector<int64_t>& distances) {
  for (const Instruction& instruction : block) {
    add_distances(instruction.body, true, signature, distances);
    if (!is_in_loop || instruction.kind != Kind::Load) continue;
    for (int variable = 0; variable < std::ssize(distances); ++variable) {
      distances[variable] +=
          std::abs(signature.hint(slope(instruction.index, variable).value_or(1)));
    }
  }
}

void sort_variables(std::vector<int>& variables, const std::vector<int64_t>& distances) {
  // One that no load follows is a broadcast, and stays outside.
  std::ranges::stable_sort(variables, {}, [&](int variable) {
    return std::pair(distances[variable] != 0, -distances[variable]);
  });
}

void order_nests(Block& block, const std::vector<int64_t>& distances) {
  for (Instruction& outermost : block) {
    if (outermost.kind != Kind::Loop) continue;
    std::vector<Instruction*> nest = {&outermost};
    while (nest.back()->body.size() == 1 && nest.back()->body[0].kind == Kind::Loop)
      nest.push_back(nest.back()->body.data());
    std::vector<int> counters(nest.size());
    std::ranges::transform(nest, counters.begin(), &Instruction::source);
    sort_variables(counters, distances);
    for (size_t i = 0; i < nest.size(); ++i) nest[i]->source = counters[i];
    order_nests(nest.back()->body, distances);
  }
}

}  // namespace

void order_loops(LoopProgram& program) {
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr || kernel->may_collide) continue;
    std::vector<int64_t> distances(kernel->extents.size());
    add_distances(kernel->body, false, program.signature, distances);
    sort_variables(kernel->axes, distances);
    order_nests(kernel->body, distances);
  }
}

}  // namespace strain::compiler
