// Passes that make a statement plainer. Where any operator of a family shows a bug, they arrive at
// the same one, which is what lets a campaign see two findings as one.
#include <algorithm>
#include <span>

#include "fuzz/reduce/passes.h"
#include "graph/builtins.h"
#include "graph/operators.h"
#include "graph/walk.h"

namespace strain::reduce {
namespace {

/// An edit of one statement, whose overload must then be resolved anew.
Edit changing(size_t position, std::function<void(Statement&)> change) {
  return [position, change = std::move(change)](Graph& graph) {
    Statement& statement = *all_statements(graph.statements)[position];
    change(statement);
    statement.overload.clear();
    return true;
  };
}

void add_list_removals(Edits& edits, size_t position, size_t argument, const Argument::List& list) {
  for (int item = 0; list.size() > 1 && item < std::ssize(list); ++item) {
    if (!list[item].is<Name>()) continue;
    edits.push_back(changing(position, [=](Statement& s) {
      auto& items = std::get<Argument::List>(s.arguments[argument].value);
      items.erase(items.begin() + item);
    }));
  }
}

/// ATen has a `copy` and a `fill`, but nobody writes them.
bool has_plain_form(const Statement& statement) {
  const Operator* row = find_operator(statement.op);
  return without_in_place_suffix(statement.op) != statement.op &&
         (row == nullptr || row->name != statement.op);
}

std::vector<Argument> variables_among(const std::vector<Argument>& arguments) {
  std::vector<Argument> variables;
  std::ranges::copy_if(arguments, std::back_inserter(variables), &Argument::is<Name>);
  return variables;
}

/// Plainer statements of the same family, the plainest first.
std::vector<Statement> stand_ins(const Statement& statement, Family family) {
  const std::vector<Argument> operands = variables_among(statement.arguments);
  if (operands.empty() || statement.results.size() > 1) return {};
  const bool in_place = without_in_place_suffix(statement.op) != statement.op;
  const auto call = [&](const std::string& op, std::vector<Argument> arguments) {
    Statement replacement{statement.results, in_place ? op + "_" : op, "", std::move(arguments)};
    if (const Argument* out = find_keyword(statement.keywords, "out"))
      replacement.keywords = {{"out", *out}};
    return replacement;
  };
  const Argument& self = operands[0];
  if (family == Family::View) return {call("alias", {self})};
  std::vector<Statement> all;
  for (const Argument& operand : std::span(operands).first(in_place ? 1 : operands.size()))
    all.push_back(call("add", {operand, {int64_t{1}}}));
  if (family == Family::Pointwise || in_place) {
    for (size_t i = 1; i < operands.size(); ++i) all.push_back(call("add", {self, operands[i]}));
  } else if (family == Family::Reduction || family == Family::Softmax || family == Family::Norm) {
    all.push_back(call("sum", {self}));
    for (int64_t dim = -1; dim < 3; ++dim) all.push_back(call("sum", {self, integer_list({dim})}));
    all.push_back(call("mean", {self, integer_list({-1})}));
  } else if (family == Family::Matmul && operands.size() >= 2) {
    all.push_back(call("matmul", {operands.end() - 2, operands.end()}));
  }
  return all;
}

}  // namespace

Edits simplify_arguments(const Graph& graph, const Context&) {
  Edits edits;
  const std::vector<const Statement*> all = all_statements(graph.statements);
  for (size_t position = 0; position < all.size(); ++position) {
    const Statement& statement = *all[position];
    if (builtin_of(statement)) continue;
    if (has_plain_form(statement))
      edits.push_back(changing(position, [](Statement& s) { s.op.pop_back(); }));
    for (int keyword = 0; keyword < std::ssize(statement.keywords); ++keyword) {
      edits.push_back(changing(
          position, [=](Statement& s) { s.keywords.erase(s.keywords.begin() + keyword); }));
    }
    for (size_t count = 1; count < statement.arguments.size(); ++count) {
      edits.push_back(changing(position, [=](Statement& s) { s.arguments.resize(count); }));
    }
    for (size_t argument = 0; argument < statement.arguments.size(); ++argument) {
      if (const auto* list = statement.arguments[argument].get_if<Argument::List>()) {
        add_list_removals(edits, position, argument, *list);
      } else if (argument > 0 && statement.arguments[argument].is<Name>()) {
        edits.push_back(changing(position, [=](Statement& s) { s.arguments[argument] = {}; }));
      }
    }
  }
  return edits;
}

Edits simplify_operators(const Graph& graph, const Context&) {
  Edits edits;
  const std::vector<const Statement*> all = all_statements(graph.statements);
  for (size_t position = 0; position < all.size(); ++position) {
    const Statement& statement = *all[position];
    const Operator* row = find_operator(statement);
    if (row == nullptr || row->family == Family::Random) continue;
    for (const Statement& replacement : stand_ins(statement, row->family)) {
      // Only those plainer than the statement itself, or the pass would go round in circles.
      if (replacement.op == statement.op && replacement.arguments == statement.arguments) break;
      edits.push_back(changing(position, [=](Statement& s) {
        s.op = replacement.op;
        s.arguments = replacement.arguments;
        s.keywords = replacement.keywords;
      }));
    }
  }
  return edits;
}

}  // namespace strain::reduce
