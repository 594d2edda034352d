#include "graph/edits.h"

#include <algorithm>
#include <utility>

#include "graph/inputs.h"
#include "graph/walk.h"

namespace strain {

void pin_seeds(Graph& graph) {
  std::set<std::string> filled;
  const auto pin = [&](TensorSpec& tensor, int call, int position) {
    // A seed would make a later view redraw what it covers, unless it does so already.
    const bool only_views = !tensor.storage.empty() && !filled.insert(tensor.storage).second &&
                            tensor.range.empty() && !tensor.step && !tensor.edges;
    if (!only_views && !tensor.seed) tensor.seed = default_seed(call, position);
  };
  for (int i = 0; i < std::ssize(graph.parameters); ++i) pin(graph.parameters[i].tensor, -1, i);
  for (int call = 0; call < std::ssize(graph.calls); ++call) {
    filled.clear();
    std::vector<CallArgument>& arguments = graph.calls[call].arguments;
    for (int i = 0; i < std::ssize(arguments); ++i) {
      if (auto* tensor = std::get_if<TensorSpec>(&arguments[i])) pin(*tensor, call, i);
    }
  }
}

void remove_input(Graph& graph, size_t position) {
  const CallArgument repetition = variable(graph.inputs[position]);
  for (Call& call : graph.calls) {
    CallArgument replacement = call.arguments[position];
    for (size_t i = position + 1; i < call.arguments.size(); ++i) {
      if (call.arguments[i] != repetition) continue;
      call.arguments[i] = std::exchange(replacement, variable(graph.inputs[i]));
    }
    call.arguments.erase(call.arguments.begin() + static_cast<int>(position));
  }
  graph.inputs.erase(graph.inputs.begin() + static_cast<int>(position));
}

void parameters_to_inputs(Graph& graph) {
  for (const Parameter& parameter : graph.parameters) {
    graph.inputs.push_back(parameter.name);
    for (Call& call : graph.calls) call.arguments.emplace_back(parameter.tensor);
  }
  graph.parameters.clear();
}

void drop_unused_recordings(Graph& graph) {
  decltype(graph.recordings) used;
  for_each_tensor(graph, [&](const TensorSpec& tensor) {
    if (!tensor.recording.empty()) used[tensor.recording] = graph.recordings.at(tensor.recording);
  });
  graph.recordings = std::move(used);
  if (graph.recordings.empty()) graph.recordings_file.clear();
}

Graph without_remarks(Graph graph) {
  graph.comments.clear();
  graph.expectations.clear();
  graph.rate = {};
  return graph;
}

Graph without_annotations(Graph graph) {
  for (Statement* statement : all_statements(graph.statements)) statement->source = {};
  graph.rate = {};
  return graph;
}

void replace_uses(Graph& graph, const std::string& from, const Argument& to) {
  const auto replace = [&, old = variable(from)](Argument& argument) {
    if (argument == old) argument = to;
  };
  for (Statement& statement : graph.statements) for_each_argument(statement, replace);
  std::ranges::for_each(graph.outputs, replace);
}

std::set<std::string> used_names(const Graph& graph) {
  std::set<std::string> names;
  for (const Statement& statement : graph.statements) {
    for_each_use(statement, [&](const Name& name, Location) { names.insert(name.text); });
  }
  for (const Argument& output : graph.outputs) names.insert(output.get_if<Name>()->text);
  return names;
}

}  // namespace strain
