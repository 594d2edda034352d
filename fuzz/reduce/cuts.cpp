// Passes that replace what statements computed with inputs and literals of the same values.
#include <algorithm>
#include <numeric>

#include "fuzz/reduce/cleanup.h"
#include "fuzz/reduce/passes.h"
#include "graph/builtins.h"
#include "graph/edits.h"
#include "graph/operators.h"
#include "graph/walk.h"

namespace strain::reduce {
namespace {

CallArgument argument_for(Graph& graph, const Value& value, const CallResult& result, bool grad) {
  if (const auto* view = std::get_if<TensorView>(&value)) {
    TensorSpec tensor{view->dtype, view->shape};
    if (view->strides != contiguous_strides(view->shape)) tensor.strides = view->strides;
    tensor.offset = view->offset;
    tensor.seed = 0;
    tensor.grad = grad && is_inexact(view->dtype);
    set_elements(graph, tensor, packed_elements(*view, result.storages[view->storage]));
    return tensor;
  }
  if (const auto* flag = std::get_if<bool>(&value)) return Argument{*flag};
  if (const auto* integer = std::get_if<int64_t>(&value)) return Argument{*integer};
  if (const auto* real = std::get_if<double>(&value)) return Argument{*real};
  return Argument{};
}

/// Whether gradients reach each variable, as far as the text says.
std::set<std::string> differentiable_names(const Graph& graph) {
  std::set<std::string> names;
  for (const Parameter& parameter : graph.parameters) {
    if (parameter.tensor.grad) names.insert(parameter.name);
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const auto* tensor = std::get_if<TensorSpec>(&graph.calls[0].arguments[i]);
    if (tensor != nullptr && tensor->grad) names.insert(graph.inputs[i]);
  }
  for (const Statement& statement : graph.statements) {
    for_each_use(statement, [&](const Name& name, Location) {
      if (names.contains(name.text))
        names.insert(statement.results.begin(), statement.results.end());
    });
  }
  return names;
}

/// An input that is the same number, or None, in every call becomes a literal.
bool inline_input(Graph& graph, size_t position) {
  const auto* first = std::get_if<Argument>(&graph.calls[0].arguments[position]);
  const auto agrees = [&](const Call& call) {
    return call.arguments[position] == CallArgument(*first);
  };
  if (first == nullptr || !std::ranges::all_of(graph.calls, agrees)) return false;
  if (!first->is<Name>()) std::erase(graph.outputs, variable(graph.inputs[position]));
  replace_uses(graph, graph.inputs[position], Argument(*first));
  return true;
}

Edit cutting(std::vector<size_t> statements, const Context& context) {
  return [statements = std::move(statements), &context](Graph& graph) {
    return cut_out(graph, statements, context.evaluate) &&
           (!graph.outputs.empty() || std::ranges::any_of(graph.statements, has_effect));
  };
}

}  // namespace

bool cut_out(Graph& graph, const std::vector<size_t>& statements, const Evaluate& evaluate) {
  const std::set<std::string> differentiable = differentiable_names(graph);
  // The values are taken just after the last of the statements, before later writes reach them.
  Graph probe = graph;
  probe.statements.resize(statements.back() + 1);
  probe.outputs.clear();
  set_keyword(probe.options, "backward", {false});
  if (is_refused(probe)) set_keyword(probe.options, "refused", {false});

  for (auto position = statements.rbegin(); position != statements.rend(); ++position) {
    for (const std::string& result : graph.statements[*position].results)
      std::erase(graph.outputs, variable(result));
    graph.statements.erase(graph.statements.begin() + static_cast<int>(*position));
  }
  const std::set<std::string> used = used_names(graph);
  for (size_t position : statements) {
    for (const std::string& result : probe.statements[position].results) {
      if (used.contains(result)) probe.outputs.push_back(variable(result));
    }
  }
  const std::optional<std::vector<CallResult>> results = evaluate(probe);
  if (!results) return false;

  for (size_t output = 0; output < probe.outputs.size(); ++output) {
    const std::string& name = probe.outputs[output].get_if<Name>()->text;
    graph.inputs.push_back(name);
    for (size_t call = 0; call < graph.calls.size(); ++call) {
      const CallResult& result = (*results)[call];
      graph.calls[call].arguments.push_back(
          argument_for(graph, result.outputs[output], result, differentiable.contains(name)));
    }
    inline_input(graph, graph.inputs.size() - 1);
  }
  return true;
}

/// Keeps the last statement alone, then the last two, four and so on.
Edits cut_prefixes(const Graph& graph, const Context& context) {
  Edits edits;
  for (size_t kept = 1; kept + 1 < graph.statements.size(); kept *= 2) {
    std::vector<size_t> prefix(graph.statements.size() - kept);
    std::iota(prefix.begin(), prefix.end(), 0);
    edits.push_back(cutting(std::move(prefix), context));
  }
  return edits;
}

Edits cut_statements(const Graph& graph, const Context& context) {
  Edits edits;
  for (size_t position = graph.statements.size(); position-- > 0;)
    edits.push_back(cutting({position}, context));
  return edits;
}

/// Turns t(relu(x)) into relu(t(x)) and cuts the view, which then lives on in the input's strides.
Edits cut_views_early(const Graph& graph, const Context& context) {
  const auto is_of = [](const Statement& statement, Family family) {
    const Operator* row = find_operator(statement);
    return row != nullptr && row->family == family && statement.results.size() == 1 &&
           !statement.arguments.empty() && !statement_writes(statement);
  };
  Edits edits;
  for (size_t second = 0; second < graph.statements.size(); ++second) {
    const Statement& view = graph.statements[second];
    for (size_t first = 0; first < second && is_of(view, Family::View); ++first) {
      const Statement& pointwise = graph.statements[first];
      if (!is_of(pointwise, Family::Pointwise) ||
          view.arguments[0] != variable(pointwise.results[0]))
        continue;
      edits.emplace_back([=, &context](Graph& g) {
        std::swap(g.statements[first], g.statements[second]);
        std::swap(g.statements[first].results, g.statements[second].results);
        std::swap(g.statements[first].arguments[0], g.statements[second].arguments[0]);
        return cut_out(g, {first}, context.evaluate);
      });
    }
  }
  return edits;
}

/// Turns y = op(x) into y = add(z, 1), with an input z like y: a failure may need only the size or
/// the layout of what an operator gives.
Edits add_to_results(const Graph& graph, const Context& context) {
  Edits edits;
  for (size_t position = 0; position < graph.statements.size(); ++position) {
    const Statement& statement = graph.statements[position];
    if (builtin_of(statement) || has_effect(statement) || statement.op == "add") continue;
    for (size_t which = 0; which < statement.results.size(); ++which) {
      if (statement.results[which] == unused_result) continue;
      edits.emplace_back([=, &context](Graph& g) {
        std::string& result = g.statements[position].results[which];
        Statement increment{{result}, "add", "", {variable(result + "_like"), {int64_t{1}}}};
        increment.source = g.statements[position].source;
        increment.contexts = g.statements[position].contexts;
        result += "_like";
        g.statements.insert(g.statements.begin() + static_cast<int>(position) + 1, increment);
        return cut_out(g, {position}, context.evaluate);
      });
    }
  }
  return edits;
}

Edits inline_numbers(const Graph& graph, const Context&) {
  Edits edits;
  for (size_t position = 0; position < graph.inputs.size(); ++position) {
    edits.emplace_back([=](Graph& g) { return inline_input(g, position); });
  }
  return edits;
}

}  // namespace strain::reduce
