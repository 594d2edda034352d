// Passes that remove calls, outputs, statements and options.
#include <algorithm>

#include "fuzz/reduce/cleanup.h"
#include "fuzz/reduce/passes.h"
#include "graph/builtins.h"
#include "graph/edits.h"
#include "graph/walk.h"

namespace strain::reduce {
namespace {

/// Edits that remove each item of a list in turn.
template <typename Item>
void add_removals(Edits& edits, const Graph& graph, std::vector<Item> Graph::* list) {
  for (int i = 0; i < std::ssize(graph.*list); ++i) {
    edits.emplace_back([=](Graph& g) {
      (g.*list).erase((g.*list).begin() + i);
      return true;
    });
  }
}

/// Edits that keep one item of a list alone, then those that remove one.
template <typename Item>
void add_thinnings(Edits& edits, const Graph& graph, std::vector<Item> Graph::* list) {
  if ((graph.*list).size() < 2) return;
  for (const Item& item : graph.*list) {
    edits.emplace_back([=](Graph& g) {
      g.*list = {item};
      return true;
    });
  }
  add_removals(edits, graph, list);
}

bool bypass(Graph& graph, size_t index, const std::string& operand) {
  const Statement statement = *all_statements(graph.statements)[index];
  replace_statement(graph.statements, index, {});
  for (const std::string& result : statement.results)
    replace_uses(graph, result, variable(operand));
  return true;
}

}  // namespace

Edits drop_calls(const Graph& graph, const Context&) {
  Edits edits;
  add_thinnings(edits, graph, &Graph::calls);
  return edits;
}

Edits keep_suspect(const Graph& graph, const Context& context) {
  Edits edits;
  const Argument suspect = variable(context.suspect);
  if (graph.outputs.size() > 1 && std::ranges::count(graph.outputs, suspect) != 0) {
    edits.emplace_back([=](Graph& g) {
      g.outputs = {suspect};
      return true;
    });
  }
  if (!graph.outputs.empty() && std::ranges::any_of(graph.statements, has_effect)) {
    edits.emplace_back([](Graph& g) {
      g.outputs.clear();
      return true;
    });
  }
  return edits;
}

Edits drop_outputs(const Graph& graph, const Context&) {
  Edits edits;
  add_thinnings(edits, graph, &Graph::outputs);
  return edits;
}

/// Ends the graph at half its length, then three quarters, and so on up to its last statement.
Edits return_earlier(const Graph& graph, const Context&) {
  Edits edits;
  const size_t count = graph.statements.size();
  for (size_t dropped = count / 2; dropped > 0; dropped /= 2) {
    edits.emplace_back([=](Graph& g) {
      for (size_t i = count - dropped; i < count; ++i) {
        for (const std::string& result : g.statements[i].results)
          std::erase(g.outputs, variable(result));
      }
      g.statements.resize(count - dropped);
      return_unread_values(g);
      return true;
    });
  }
  return edits;
}

/// Lets a statement's readers read one of its operands instead.
Edits bypass_statements(const Graph& graph, const Context&) {
  Edits edits;
  const std::vector<const Statement*> all = all_statements(graph.statements);
  for (size_t position = all.size(); position-- > 0;) {
    const Statement& statement = *all[position];
    std::vector<std::string> operands;
    for_each_use(statement, [&](const Name& name, Location) {
      if (std::ranges::count(operands, name.text) == 0) operands.push_back(name.text);
    });
    if (builtin_of(statement) == Builtin::GraphBreak) operands = {""};
    if (builtin_of(statement) == Builtin::Size) operands.clear();
    for (const std::string& operand : operands) {
      edits.emplace_back([=](Graph& g) { return bypass(g, position, operand); });
    }
  }
  return edits;
}

Edits drop_options(const Graph& graph, const Context&) {
  Edits edits;
  add_removals(edits, graph, &Graph::options);
  return edits;
}

}  // namespace strain::reduce
