// Lays each temporary out as the memory that it is computed from, so that its kernel reads and
// writes in one order.
//
//   %1: [3, 4] = %0[i0 + 3*i1]  # fused        %1: [3, 4] = %0[i0 + 3*i1]  # fused
//   %2: [3, 4] = exp %1                   =>   %2: [3, 4] = exp %1         # strides [1, 3]
//
// Any dense layout is legal, since only the program itself sees a temporary.
#include <algorithm>
#include <numeric>

#include "compiler/passes/kernel_builder.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// How far a node's main source moves in memory along each dimension; 0 where that is not known.
using Steps = std::vector<double>;

Steps steps_of(const Program& program, const Node& node, const std::vector<Steps>& known) {
  Steps steps(node.rank());
  if (node.primitive == Primitive::Reindex) {
    const Steps& source = known[node.operands[0]];
    for (int d = 0; d < node.rank(); ++d) {
      for (size_t k = 0; k < source.size(); ++k) {
        const Index along = slope(node.coordinates[k], d).value_or(0);
        steps[d] += std::abs(static_cast<double>(program.signature.hint(along))) * source[k];
      }
    }
    return steps;
  }
  for (const int operand : node.operands) {
    const Steps& other = known[operand];
    if (other.size() == steps.size() && std::ranges::count(other, 0) < std::ranges::count(steps, 0))
      steps = other;
  }
  return steps;
}

/// Empty for row-major.
Indices strides_following(const Node& node, const Steps& steps) {
  std::vector<int> order;
  for (int d = 0; d < node.rank(); ++d) {
    if (node.shape[d] == 1) continue;
    if (steps[d] == 0) return {};
    order.push_back(d);
  }
  std::ranges::stable_sort(order, {}, [&](int d) { return -steps[d]; });
  return std::ranges::is_sorted(order) ? Indices{} : strides_in_order(node.shape, order);
}

}  // namespace

void choose_layouts(Program& program) {
  std::vector<const Indices*> given(program.nodes.size());
  for (const Storage& storage : program.storages) given[storage.node] = &storage.strides;

  std::vector<Steps> known(program.nodes.size());
  for (size_t id = 0; id < program.nodes.size(); ++id) {
    Node& node = program.nodes[id];
    known[id] = steps_of(program, node, known);
    if (node.fused || (node.operands.empty() && node.primitive != Primitive::Input)) continue;
    if (given[id] == nullptr && !node.by_library && node.primitive != Primitive::Sort)
      node.strides = strides_following(node, known[id]);

    Indices strides = node.strides.empty() ? contiguous_strides(node.shape) : node.strides;
    if (given[id] != nullptr) strides = *given[id];
    for (int d = 0; d < node.rank(); ++d)
      known[id][d] = static_cast<double>(program.signature.hint(strides[d]));
  }
}

}  // namespace strain::compiler
