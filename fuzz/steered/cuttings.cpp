#include "fuzz/steered/cuttings.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "fuzz/reduce/cleanup.h"
#include "graph/edits.h"
#include "graph/printer.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int most_operators_of_a_whole = 24;
constexpr size_t stretch_length = 8;
constexpr size_t most_calls = 3;
constexpr int64_t small_elements = 4096;
constexpr int64_t least_divided_length = 16;

CallArgument argument_like(const Survey& survey, const std::string& name) {
  const Value& value = survey.values.at(name);
  if (const auto* flag = std::get_if<bool>(&value)) return Argument{*flag};
  if (const auto* integer = std::get_if<int64_t>(&value)) return Argument{*integer};
  if (const auto* real = std::get_if<double>(&value)) return Argument{*real};
  const auto* view = std::get_if<TensorView>(&value);
  if (view == nullptr) return Argument{};
  TensorSpec tensor{view->dtype, view->shape};
  if (view->strides != contiguous_strides(view->shape)) tensor.strides = view->strides;
  tensor.grad = survey.differentiable.contains(name);
  // An integer may be an index, and a vector a variance.
  if (is_integer(view->dtype)) tensor.range = {{int64_t{0}}, {int64_t{1}}};
  if (is_inexact(view->dtype)) tensor.range = {{view->shape.size() == 1 ? 0.5 : -1.0}, {1.0}};
  return tensor;
}

Graph cut(const Graph& graph, std::span<const Statement> stretch, std::span<const Survey> surveys) {
  Graph piece{.options = graph.options, .statements = {stretch.begin(), stretch.end()}};
  piece.calls.resize(surveys.size());
  std::set<std::string> defined;
  const auto define = [&](const Name& used, Location) {
    if (!defined.insert(used.text).second) return;
    const auto parameter = std::ranges::find(graph.parameters, used.text, &Parameter::name);
    if (parameter != graph.parameters.end()) {
      piece.parameters.push_back(
          {used.text, parameter->kind, std::get<TensorSpec>(argument_like(surveys[0], used.text))});
      return;
    }
    piece.inputs.push_back(used.text);
    for (size_t call = 0; call < surveys.size(); ++call)
      piece.calls[call].arguments.push_back(argument_like(surveys[call], used.text));
  };
  for (const Statement& statement : stretch) {
    for_each_use(statement, define);
    defined.insert(statement.results.begin(), statement.results.end());
  }
  reduce::return_unread_values(piece);
  reduce::rename_variables(piece);
  return without_annotations(std::move(piece));
}

void for_each_length(Graph& graph, const std::function<void(int64_t&)>& visit) {
  for_each_tensor(graph, [&](TensorSpec& tensor) { std::ranges::for_each(tensor.shape, visit); });
  for (Statement& statement : graph.statements) {
    for_each_argument(statement, [&](Argument& argument) {
      if (auto* integer = std::get_if<int64_t>(&argument.value)) visit(*integer);
    });
  }
}

/// Dense, with its dimensions in the order that they had in memory.
void close_gaps(TensorSpec& tensor) {
  std::vector<size_t> order(tensor.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  Shape& strides = *tensor.strides;
  std::ranges::stable_sort(order, {}, [&](size_t d) { return strides[d]; });
  int64_t next = 1;
  for (const size_t d : order) {
    if (strides[d] != 0)
      strides[d] = std::exchange(next, next * std::max<int64_t>(tensor.shape[d], 1));
  }
}

/// Halves the longest length, with one that divides it, such as a head's width, and all their
/// multiples. False when none is long enough.
bool halve_longest(Graph& graph) {
  int64_t longest = 0;
  for_each_tensor(graph, [&](const TensorSpec& tensor) {
    for (const int64_t length : tensor.shape) longest = std::max(longest, length);
  });
  if (longest < least_divided_length) return false;
  std::set<int64_t> divisors;
  for_each_length(graph, [&](const int64_t& length) {
    if (length > 1 && longest % length == 0) divisors.insert(length);
  });
  int64_t base = *divisors.lower_bound(least_divided_length);
  // A length that is split in two, as into heads, shrinks with its longer part.
  const auto part = std::ranges::find_if(divisors, [&](int64_t length) {
    return length * length > base && base % length == 0 && divisors.contains(base / length);
  });
  if (part != divisors.end()) base = *part;
  for_each_length(graph, [&](int64_t& length) {
    if (length > 0 && length % base == 0) length = length / base * (base / 2);
  });
  return true;
}

}  // namespace

int64_t most_elements(Graph graph) {
  int64_t most = 0;
  for_each_tensor(
      graph, [&](const TensorSpec& tensor) { most = std::max(most, element_count(tensor.shape)); });
  return most;
}

std::vector<Graph> cuttings_of(Reference& reference, const Graph& graph) {
  if (operator_count(graph) <= most_operators_of_a_whole && graph.recordings.empty())
    return {without_annotations(without_remarks(graph))};
  const std::optional<std::vector<Survey>> surveys = reference.survey({graph, make_inputs(graph)});
  if (!surveys) return {};
  std::vector<Graph> pieces;
  std::set<std::string> seen;
  // They overlap, or no piece would hold what is fused across a cut.
  for (size_t start = 0; start < graph.statements.size(); start += stretch_length / 2) {
    const auto rest = std::span(graph.statements).subspan(start);
    Graph piece = cut(graph, rest.first(std::min(rest.size(), stretch_length)),
                      std::span(*surveys).first(std::min(surveys->size(), most_calls)));
    if (seen.insert(print_graph(piece)).second) pieces.push_back(std::move(piece));
    if (rest.size() <= stretch_length) break;
  }
  return pieces;
}

Graph shrunk(Graph graph) {
  if (most_elements(graph) <= small_elements) return graph;
  while (most_elements(graph) > small_elements && halve_longest(graph)) {
  }
  for_each_tensor(graph, [](TensorSpec& tensor) {
    if (tensor.strides) close_gaps(tensor);
    if (std::ssize(tensor.values) != element_count(tensor.shape)) tensor.values.clear();
  });
  return graph;
}

}  // namespace strain
