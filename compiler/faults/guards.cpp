// Faults in what a compiled version is guarded on. The call that compiles it is always right.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

/// A clamp compiles its run-time float in, with no guard.
void keep_stale_float(OperatorCall& call) {
  if (!call.statement.op.starts_with("clamp")) return;
  for (auto& [name, operand] : call.arguments) {
    if (const auto* real = operand.get_if<Real>()) operand = real->value;
  }
}

/// Drops the guards by which a decomposition has pinned a run-time size to its value.
void forget_fixed_sizes(Program& program) {
  Signature& signature = program.signature;
  std::erase_if(signature.guards, [&](const Guard& guard) {
    const Index rest = guard.value - guard.value.constant();
    const Atom* atom = rest.as_atom();
    return guard.relation == Guard::Relation::Zero && atom != nullptr &&
           atom->kind == Atom::Kind::Symbol &&
           signature.symbols[atom->id].source.field == Source::Field::Size;
  });
}

/// A program with a reduction also takes a first size of 0 or 1, which it was not compiled for.
void admit_empty_tensors(Program& program) {
  if (std::ranges::count(program.nodes, Primitive::Reduce, &Node::primitive) == 0) return;
  for (Symbol& symbol : program.signature.symbols) {
    if (symbol.source.field == Source::Field::Size && symbol.source.dimension == 0)
      symbol.minimum = 0;
  }
}

/// A returned view of an input keeps the offset of the call that it was compiled for.
void keep_stale_offset(Program& program) {
  Signature& signature = program.signature;
  const auto at_hint = [&](const Atom& atom) -> std::optional<Index> {
    if (atom.kind != Atom::Kind::Symbol ||
        signature.symbols[atom.id].source.field != Source::Field::Offset)
      return std::nullopt;
    return signature.hints[atom.id];
  };
  for (Pattern& output : signature.outputs) {
    auto* view = std::get_if<SymbolicView>(&output);
    if (view != nullptr && view->storage < signature.input_storages)
      view->layout.offset = rewrite(view->layout.offset, at_hint);
  }
}

}  // namespace

std::vector<ExtraPass> guard_faults() {
  return {
      {"decompose", {"stale-float", keep_stale_float}},
      {"decompose", {"missing-size-guard", forget_fixed_sizes}},
      {"decompose", {"missing-empty-guard", admit_empty_tensors}},
      {"decompose", {"stale-offset", keep_stale_offset}},
  };
}

}  // namespace strain::compiler
