// Edits that make eager refuse a graph's last statement.
#include <algorithm>

#include "generators/extensions/edits.h"
#include "graph/operators.h"
#include "graph/walk.h"

namespace strain {
namespace {

/// An index, a window or a length.
bool change_an_integer(Statement& statement, Random& random) {
  std::vector<int64_t*> integers;
  for_each_argument(statement, [&](Argument& argument) {
    if (auto* integer = std::get_if<int64_t>(&argument.value)) integers.push_back(integer);
  });
  if (integers.empty()) return false;
  int64_t& chosen = *random.pick(integers);
  if (chosen > 1000 || chosen < -1000) return false;
  chosen = random.pick<int64_t>({chosen + 1, 2 * chosen + 3, chosen + 40, -chosen - 40, 0, -1});
  return true;
}

/// Gives the statement a new input in place of one operand, and nearly like it.
bool change_an_operand(Editing& editing, Statement& statement) {
  Random& random = editing.random;
  std::vector<Name*> uses;
  for_each_use(statement, [&](Name& name) {
    if (std::holds_alternative<TensorView>(editing.surveys[0].values.at(name.text)))
      uses.push_back(&name);
  });
  if (uses.empty()) return false;
  const auto view_of = [&](const Name* use) {
    return std::get<TensorView>(editing.surveys[0].values.at(use->text));
  };
  Name* use = random.pick(uses);
  TensorSpec tensor{view_of(use).dtype, view_of(use).shape};
  const int64_t dim = random.between(0, std::max<int64_t>(std::ssize(tensor.shape) - 1, 0));
  if (tensor.dtype == DType::I64 && uses.size() > 1 && random.chance(0.7)) {
    const Shape indexed = view_of(uses.front()).shape;
    const int64_t length = indexed.empty() ? 1 : random.pick(indexed);
    const int64_t index = random.pick({length, length + 9, int64_t{-1}, -length - 1});
    tensor.range = {{std::min<int64_t>(index, 0)}, {std::max<int64_t>(index, 0)}};
  } else if (statement_writes(statement) && !tensor.shape.empty() && random.chance(0.5)) {
    tensor.strides = contiguous_strides(tensor.shape);
    (*tensor.strides)[dim] = 0;
  } else if (tensor.shape.empty() || random.chance(0.5)) {
    tensor.dtype = random.pick(basic_dtypes);
    tensor.range = {{int64_t{0}}, {int64_t{1}}};
  } else {
    tensor.shape[dim] = random.pick<int64_t>({tensor.shape[dim] + 1, 1, 0, tensor.shape[dim] / 2});
    if (tensor.dtype == DType::I64) tensor.range = {{int64_t{0}}, {int64_t{0}}};
  }
  use->text = editing.graph.inputs.emplace_back("wrong");
  editing.graph.calls[0].arguments.emplace_back(std::move(tensor));
  return true;
}

/// An in-place operator reads what it writes, shifted by one element.
bool overlap_a_write(Graph& graph, Statement& statement, const Survey& survey) {
  std::vector<Name*> uses;
  for_each_use(statement, [&](Name& name) { uses.push_back(&name); });
  const auto* view =
      uses.size() < 2 ? nullptr : std::get_if<TensorView>(&survey.values.at(uses[0]->text));
  if (view == nullptr || !statement_writes(statement)) return false;
  for (int64_t i = 0; i < 2; ++i) {
    uses[i]->text = graph.inputs.emplace_back(i == 0 ? "written" : "shifted");
    graph.calls[0].arguments.emplace_back(
        TensorSpec{view->dtype, view->shape, std::nullopt, i, "overlap"});
  }
  return true;
}

}  // namespace

bool add_mistake(Editing& editing) {
  Graph& graph = editing.graph;
  Random& random = editing.random;
  graph.calls.resize(1);
  graph.statements.resize(random.between(1, std::ssize(graph.statements)));
  Statement& last = graph.statements.back();
  if (find_operator(last) == nullptr) return false;
  // A compiler may skip what nothing reads.
  graph.outputs.clear();
  for (const std::string& name : last.results) {
    if (name != unused_result) graph.outputs.push_back(variable(name));
  }
  set_keyword(graph.options, "refused", {true});
  const bool is_changed =
      (random.chance(0.3) && overlap_a_write(graph, last, editing.surveys[0])) ||
      (random.chance(0.4) && change_an_integer(last, random)) || change_an_operand(editing, last);
  return is_changed && !graph.outputs.empty();
}

}  // namespace strain
