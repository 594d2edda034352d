// Faults in what is fused across a write.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/program.h"

namespace strain::compiler {
namespace {

bool runs_backwards(const Node& view) {
  return std::ranges::any_of(view.coordinates, [](const Index& coordinate) {
    return std::ranges::any_of(coordinate.terms(), [](const Term& term) {
      return term.coefficient < 0 && term.factors->back().kind == Atom::Kind::Variable;
    });
  });
}

/// A flip that is fused into its user reads a tensor as it was before a scatter.
void read_before_scatter(Program& program) {
  for (Node& node : program.nodes) {
    if (!node.fused || node.primitive != Primitive::Reindex || !runs_backwards(node)) continue;
    const Node& source = program.nodes[node.operands[0]];
    if (source.primitive == Primitive::Scatter) node.operands[0] = source.operands[0];
  }
}

/// An input's new values are computed while it is overwritten, and not before. That only shows
/// where they depend on its other elements.
void compute_during_write_back(LoopProgram& program) {
  if (program.steps.size() < 2) return;
  auto* compute = std::get_if<Kernel>(&program.steps[program.steps.size() - 2]);
  const auto* copy = std::get_if<Kernel>(&program.steps.back());
  if (compute == nullptr || copy == nullptr || copy->body.size() != 2 ||
      compute->extents != copy->extents || compute->axes != copy->axes)
    return;
  const Instruction& load = copy->body.front();
  const Instruction& write_back = copy->body.back();
  Instruction& store = compute->body.back();
  if (store.kind != Instruction::Kind::Store || load.kind != Instruction::Kind::Load ||
      store.source != load.source || store.index != load.index || compute->may_collide ||
      program.buffers[store.source].role != Buffer::Role::Temporary ||
      program.buffers[write_back.source].role != Buffer::Role::Input)
    return;
  store.source = write_back.source;
  store.index = write_back.index;
  program.steps.pop_back();
}

}  // namespace

std::vector<ExtraPass> fusion_faults() {
  return {
      {"fuse", {"flip-before-scatter", read_before_scatter}},
      {"simplify-addresses", {"fuses-write-back", compute_during_write_back}},
  };
}

}  // namespace strain::compiler
