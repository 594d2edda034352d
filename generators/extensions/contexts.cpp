// Edits that change how statements run or are spelled, and leave the statements as they are.
#include <algorithm>

#include "generators/extensions/edits.h"
#include "graph/builtins.h"
#include "graph/edits.h"

namespace strain {
namespace {

void wrap_a_stretch(Editing& editing, const Statement& context) {
  std::vector<Statement>& statements = editing.graph.statements;
  const int64_t begin =
      editing.random.chance(0.4) ? 0 : editing.random.between(0, std::ssize(statements) - 1);
  const int64_t last = editing.random.between(begin, std::ssize(statements) - 1);
  for (int64_t i = begin; i <= last; ++i) statements[i].contexts.push_back(context);
}

/// As an optimizer's step does.
void update_a_leaf(Editing& editing) {
  Graph& graph = editing.graph;
  std::vector<std::string> leaves = graph.inputs;
  for (const Parameter& parameter : graph.parameters) leaves.push_back(parameter.name);
  std::erase_if(leaves, [&](const std::string& name) {
    return !editing.surveys[0].differentiable.contains(name);
  });
  if (leaves.empty()) return;
  const Statement update{.op = editing.random.pick({"mul_", "add_", "clamp_min_"}),
                         .arguments = {variable(editing.random.pick(leaves)), {0.5}},
                         .contexts = {{.op = "no_grad"}}};
  graph.statements.insert(
      graph.statements.begin() + editing.random.between(0, std::ssize(graph.statements)), update);
}

}  // namespace

bool add_grad_mode(Editing& editing) {
  if (editing.random.chance(0.3)) update_a_leaf(editing);
  wrap_a_stretch(editing, {.op = editing.random.chance(0.7) ? "no_grad" : "inference_mode"});
  return true;
}

bool add_autocast(Editing& editing) {
  Random& random = editing.random;
  const auto draw_dtype = [&] { return Argument{random.pick({DType::BF16, DType::F16})}; };
  if (random.chance(0.3)) {
    set_keyword(editing.graph.options, "autocast", draw_dtype());
  } else {
    wrap_a_stretch(editing, {.op = "autocast", .arguments = {draw_dtype()}});
  }
  if (random.chance(0.4))
    wrap_a_stretch(
        editing, {.op = "autocast", .arguments = {random.chance(0.7) ? Argument{} : draw_dtype()}});
  return true;
}

bool add_spellings(Editing& editing) {
  Graph& graph = editing.graph;
  Random& random = editing.random;
  set_keyword(graph.options, "spelling", {random.between(1, 9999)});
  for (size_t position = 0; position < graph.inputs.size(); ++position) {
    const bool is_number = std::holds_alternative<Argument>(graph.calls[0].arguments[position]);
    if (!random.chance(is_number ? 0.7 : 0.15)) continue;
    const std::string& input = graph.inputs[position];
    replace_uses(graph, input, variable(input + "_kept"));
    graph.statements.insert(
        graph.statements.begin(),
        {{input + "_kept"}, "kept", "", {variable(input), {std::string(random.pick(homes))}}});
  }
  return true;
}

}  // namespace strain
