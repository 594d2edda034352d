#include "oracle/lifetimes.h"

#include <algorithm>
#include <unordered_map>

#include "graph/operators.h"
#include "graph/walk.h"

namespace strain {
namespace {

bool may_return_its_operand(const Operator* row) {
  return row == nullptr || row->family == Family::View || row->family == Family::Cast ||
         row->family == Family::Move || row->family == Family::Pointwise ||
         row->family == Family::Interpolation;
}

bool may_disturb_operands(const Statement& statement, const Operator* row) {
  if (row == nullptr) return true;
  const Traits traits(statement.op);
  const bool reinterprets = row->family == Family::View && statement.overload == "dtype";
  return traits.has(Trait::ReadsLayout) || traits.has(Trait::UpdatesStatistics) || reinterprets;
}

}  // namespace

std::vector<std::vector<std::string>> last_uses(const Graph& graph) {
  std::unordered_map<std::string_view, size_t> last;
  for (size_t i = 0; i < graph.statements.size(); ++i) {
    for_each_use(graph.statements[i], [&](const Name& name, Location) {
      if (const auto found = last.find(name.text); found != last.end()) found->second = i;
    });
    for (const std::string& result : graph.statements[i].results) last[result] = i;
  }
  last.erase(unused_result);
  for (const Argument& output : graph.outputs) last.erase(output.get_if<Name>()->text);
  std::vector<std::vector<std::string>> dying(graph.statements.size());
  for (const auto& [name, position] : last) dying[position].emplace_back(name);
  return dying;
}

std::set<std::string> constant_inputs(const Graph& graph) {
  // Backwards: what may be written, and then whatever that may be a view of.
  std::set<std::string> written;
  const auto add = [&](const Name& name, Location) { written.insert(name.text); };
  for (auto statement = graph.statements.rbegin(); statement != graph.statements.rend();
       ++statement) {
    const Operator* row = find_operator(statement->op);
    const bool result_is_written = std::ranges::any_of(
        statement->results, [&](const std::string& name) { return written.contains(name); });
    if (statement_writes(*statement) || may_disturb_operands(*statement, row) ||
        (result_is_written && may_return_its_operand(row)))
      for_each_use(*statement, add);
  }
  std::set<std::string> constants;
  for (const Parameter& parameter : graph.parameters) constants.insert(parameter.name);
  constants.insert(graph.inputs.begin(), graph.inputs.end());
  std::erase_if(constants, [&](const std::string& name) { return written.contains(name); });
  return constants;
}

bool may_follow_from(const Graph& graph, Trait trait, const std::string& variable) {
  std::set<std::string> following;
  for (const Statement& statement : graph.statements) {
    bool follows = Traits(statement.op).has(trait) || !statement.blocks.empty();
    for_each_use(statement,
                 [&](const Name& name, Location) { follows |= following.contains(name.text); });
    if (!follows) continue;
    // Any variable may be a view of what it writes.
    if (statement_writes(statement) || !statement.blocks.empty()) return true;
    following.insert(statement.results.begin(), statement.results.end());
  }
  return following.contains(variable);
}

}  // namespace strain
