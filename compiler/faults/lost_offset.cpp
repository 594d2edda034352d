// An input that is not aligned is read from the start of its storage.
//
//   argument 0: f32[4] strides [1] offset 3
//   %1 = read storage 0 at i0 + 3             =>   %1 = read storage 0 at i0
//
// Only for an input that has its storage to itself, in a program that writes to no input and takes
// no index from data, so that all it can cause is wrong values.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/ir/program.h"

namespace strain::compiler {
namespace {

bool could_fail_otherwise(const Program& program) {
  return std::ranges::any_of(program.nodes, [&](const Node& node) {
    if (node.primitive == Primitive::Write) return node.source < program.signature.input_storages;
    return node.primitive == Primitive::Scatter ||
           (node.primitive == Primitive::Reindex && node.operands.size() > 1);
  });
}

}  // namespace

void drop_unaligned_offsets(Program& program) {
  if (could_fail_otherwise(program)) return;
  const Signature& signature = program.signature;
  std::vector<std::vector<const SymbolicView*>> inputs(program.storages.size());
  for (const Pattern& argument : signature.arguments) {
    if (const auto* view = std::get_if<SymbolicView>(&argument))
      inputs[view->storage].push_back(view);
  }
  for (Node& node : program.nodes) {
    if (node.primitive != Primitive::Read || inputs[node.source].size() != 1) continue;
    const Index& offset = inputs[node.source].front()->layout.offset;
    // A read of the whole storage, as for a copy that keeps the layout, has no offset to lose.
    const std::vector<int64_t> origin(node.shape.size());
    if (evaluate(node.coordinates[0] - offset, signature.hints, origin) < 0) continue;
    if (signature.hint(offset) * size_of(node.dtype) % vector_alignment != 0) {
      node.coordinates[0] = node.coordinates[0] - offset;
    }
  }
}

}  // namespace strain::compiler
