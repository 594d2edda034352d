// Common subexpression elimination.
//
//   %1 = exp %0
//   %2 = exp %0        =>   %1 = exp %0
//   %3 = add %1 %2          %3 = add %1 %1
//
// Two results that become one node still get a storage each, from lowering.
#include <unordered_set>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

size_t hash_of_node(const Node& node) {
  auto hash = static_cast<size_t>(node.primitive);
  const auto mix = [&](size_t value) { hash = hash * 0x100000001b3 + value; };
  mix(static_cast<size_t>(node.op));
  mix(static_cast<size_t>(node.dtype));
  mix(node.constant);
  mix(node.source);
  for (int operand : node.operands) mix(operand);
  for (const Index& size : node.shape) mix(hash_of(size));
  for (const Index& coordinate : node.coordinates) mix(hash_of(coordinate));
  return hash;
}

}  // namespace

void share_subexpressions(Program& program) {
  const auto hash = [&](int id) { return hash_of_node(program.nodes[id]); };
  const auto equal = [&](int a, int b) { return program.nodes[a] == program.nodes[b]; };
  std::unordered_set<int, decltype(hash), decltype(equal)> seen(program.nodes.size(), hash, equal);
  replace_nodes(program, [&](int id) { return *seen.insert(id).first; });
}

}  // namespace strain::compiler
