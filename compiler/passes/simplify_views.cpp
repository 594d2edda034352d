// Composes chains of views, simplifies their coordinates, and drops those that move nothing.
//
//   %1: [3, 4] = %0[4*i0 + i1]
//   %2: [4, 3] = %1[i1, i0]                 =>   %3: [12] = %0[4*(i0 % 3) + (i0 // 3)]
//   %3: [12]   = %2[i0 // 3, i0 % 3]
#include <algorithm>

#include "compiler/index/simplify.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// Composing can multiply the size of coordinates at each link of a chain.
constexpr int max_complexity = 48;

bool is_view(const Node& node) {
  return node.primitive == Primitive::Reindex && node.operands.size() == 1;
}

void compose(Node& outer, const Node& inner) {
  Indices composed;
  composed.reserve(inner.coordinates.size());
  for (const Index& coordinate : inner.coordinates) {
    composed.push_back(simplify(substitute(coordinate, outer.coordinates), outer.shape));
    if (complexity(composed.back()) > max_complexity) return;
  }
  outer.coordinates = std::move(composed);
  outer.operands = inner.operands;
}

bool moves_nothing(const Node& view, const Node& source) {
  if (view.shape != source.shape) return false;
  for (int d = 0; d < view.rank(); ++d) {
    if (view.shape[d] != 1 && view.coordinates[d] != Index::variable(d)) return false;
  }
  return true;
}

}  // namespace

void simplify_views(Program& program) {
  replace_nodes(program, [&](int id) -> std::optional<int> {
    Node& node = program.nodes[id];
    const Indices& domain = program.domain_of(node);
    if (std::ranges::count(domain, Index(0)) > 0) return std::nullopt;
    for (Index& coordinate : node.coordinates) coordinate = simplify(coordinate, domain);
    if (!is_view(node)) return std::nullopt;
    if (const Node& inner = program.nodes[node.operands[0]]; is_view(inner)) compose(node, inner);
    if (moves_nothing(node, program.nodes[node.operands[0]])) return node.operands[0];
    return std::nullopt;
  });
}

}  // namespace strain::compiler
