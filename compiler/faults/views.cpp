// Faults in which elements a view reads, and which writes reach an input.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/index/simplify.h"
#include "compiler/ir/program.h"

namespace strain::compiler {
namespace {

bool is_view(const Node& node) {
  return node.primitive == Primitive::Reindex && node.operands.size() == 1;
}

/// An input that is not aligned is read from the start of its storage. Only if it has its storage
/// to itself, in a program that writes to no input and takes no index from data, so that all it can
/// cause is wrong values.
void drop_unaligned_offsets(Program& program) {
  const auto is_indirect = [](const Node& node) {
    return node.primitive == Primitive::Scatter ||
           (node.primitive == Primitive::Reindex && !is_view(node));
  };
  if (!program.write_backs.empty() || std::ranges::any_of(program.nodes, is_indirect)) return;
  const Signature& signature = program.signature;
  std::vector<std::vector<const SymbolicView*>> inputs(signature.input_storages);
  for (const Pattern& argument : signature.arguments) {
    if (const auto* view = std::get_if<SymbolicView>(&argument))
      inputs[view->storage].push_back(view);
  }
  for (Node& node : program.nodes) {
    if (!is_view(node) || node.is_empty()) continue;
    const Node& source = program.nodes[node.operands[0]];
    if (source.primitive != Primitive::Input || inputs[source.source].size() != 1) continue;
    const Index& offset = inputs[source.source].front()->layout.offset;
    if (signature.hint(offset) * size_of(node.dtype) % vector_alignment != 0 &&
        proves_nonnegative(node.coordinates[0] - offset, node.shape))
      node.coordinates[0] = node.coordinates[0] - offset;
  }
}

/// Two views of a computed tensor, of three or more dimensions, count as equal though they start
/// at different elements.
void share_shifted_views(Program& program) {
  const auto is_shifted = [](const Index& a, const Index& b) { return (a - b).is_constant(); };
  replace_nodes(program, [&](int id) -> std::optional<int> {
    const Node& node = program.nodes[id];
    if (!is_view(node) || node.rank() < 3 ||
        program.nodes[node.operands[0]].primitive == Primitive::Input)
      return std::nullopt;
    for (int earlier = 0; earlier < id; ++earlier) {
      const Node& other = program.nodes[earlier];
      if (is_view(other) && other.operands == node.operands && other.shape == node.shape &&
          std::ranges::equal(other.coordinates, node.coordinates, is_shifted))
        return earlier;
    }
    return std::nullopt;
  });
}

/// Of two writes in a row to different parts of an input, the first counts as overwritten.
void drop_earlier_write_back(Program& program) {
  std::vector<WriteBack>& writes = program.write_backs;
  const auto first = std::ranges::adjacent_find(writes, {}, &WriteBack::storage);
  if (first != writes.end()) writes.erase(first);
}

}  // namespace

std::vector<ExtraPass> view_faults() {
  return {
      {"simplify-views", {"lost-offset", drop_unaligned_offsets}},
      {"share-subexpressions", {"shares-shifted-views", share_shifted_views}},
      {"remove-dead-code", {"drops-first-write", drop_earlier_write_back}},
  };
}

}  // namespace strain::compiler
