// Drops the nodes that no result and no write-back depends on.
//
//   %1 = exp %0
//   %2 = sin %0              =>   %1 = sin %0
//   storage 1 holds %2            storage 1 holds %1
#include "compiler/passes/passes.h"

namespace strain::compiler {

void remove_dead_code(Program& program) {
  std::vector<Node>& nodes = program.nodes;
  std::vector<bool> is_live(nodes.size());
  for_each_root(program, [&](int& root) { is_live[root] = true; });
  for (size_t id = nodes.size(); id-- > 0;) {
    if (!is_live[id]) continue;
    for (int operand : nodes[id].operands) is_live[operand] = true;
  }

  std::vector<int> renamed(nodes.size());
  int kept = 0;
  for (int id = 0; id < std::ssize(nodes); ++id) {
    if (!is_live[id]) continue;
    for (int& operand : nodes[id].operands) operand = renamed[operand];
    if (kept != id) nodes[kept] = std::move(nodes[id]);
    renamed[id] = kept++;
  }
  nodes.resize(kept);
  for_each_root(program, [&](int& root) { root = renamed[root]; });
}

}  // namespace strain::compiler
