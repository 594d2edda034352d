#include "generators/mutation/input_edits.h"

#include <algorithm>
#include <span>

#include "generators/operands.h"
#include "generators/variations.h"

namespace strain {
namespace {

std::vector<TensorSpec*> drawn_tensors(Call& call) {
  std::vector<TensorSpec*> tensors;
  for (const size_t position : drawn_positions(call))
    tensors.push_back(&std::get<TensorSpec>(call.arguments[position]));
  return tensors;
}

/// All of them, or one alone, so that calls come to differ.
std::span<Call> some_calls(Graph& graph, Random& random) {
  if (random.chance(0.5)) return graph.calls;
  return std::span(graph.calls).subspan(random.between(0, std::ssize(graph.calls) - 1), 1);
}

int64_t other_length(int64_t length, const Palette& palette, Random& random) {
  if (palette.has(Feature::Empty) && random.chance(0.3)) return 0;
  const int64_t near_a_width = (int64_t{8} << random.between(0, 4)) + random.between(-1, 1);
  return random.pick<int64_t>({1, 2, random.between(2, 7), length + 1,
                               std::max<int64_t>(length - 1, 1), 2 * length, near_a_width});
}

void resize(std::span<Call> calls, const Palette& palette, Random& random) {
  std::vector<int64_t> lengths;
  for (const TensorSpec* tensor : drawn_tensors(calls.front()))
    lengths.insert(lengths.end(), tensor->shape.begin(), tensor->shape.end());
  if (lengths.empty()) return;
  // Equal lengths usually have to stay equal.
  const int64_t from = random.pick(lengths);
  const int64_t to = other_length(from, palette, random);
  const Random layout(random.next());
  for (Call& call : calls) {
    for (TensorSpec* tensor : drawn_tensors(call)) {
      if (std::ranges::count(tensor->shape, from) == 0) continue;
      std::ranges::replace(tensor->shape, from, to);
      if (tensor->strides) tensor->strides = draw_strides(tensor->shape, layout);
    }
  }
}

void change_numbers(Call& call, Random& random) {
  for (CallArgument& argument : call.arguments) {
    if (auto* tensor = std::get_if<TensorSpec>(&argument)) {
      if (tensor->seed) tensor->seed = random.between(0, 999);
      continue;
    }
    auto& number = std::get<Argument>(argument).value;
    if (auto* real = std::get_if<double>(&number)) *real = random.pick({-1.5, 0.0, 0.5, 1.0, 3.0});
    if (auto* integer = std::get_if<int64_t>(&number)) *integer = random.between(-2, 7);
  }
}

}  // namespace

void resize_inputs(Graph& graph, const Palette& palette, Random& random) {
  resize(palette.has(Feature::Dynamic) ? some_calls(graph, random) : graph.calls, palette, random);
}

void retype_inputs(Graph& graph, const Palette& palette, Random& random) {
  const std::vector<TensorSpec*> tensors = drawn_tensors(graph.calls.front());
  const DType to = random.pick(basic_dtypes);
  if (tensors.empty() || !palette.allows(to)) return;
  const DType from = random.pick(tensors)->dtype;
  for (Call& call : graph.calls) {
    for (TensorSpec* tensor : drawn_tensors(call)) {
      if (tensor->dtype != from) continue;
      tensor->dtype = to;
      if (is_floating(from) && is_floating(to)) continue;
      tensor->range.clear();
      tensor->step.reset();
      tensor->grad = false;
      tensor->edges &= to != DType::Bool;
    }
  }
}

void relayout_input(Graph& graph, const Palette& palette, Random& random) {
  if (graph.inputs.empty()) return;
  const int64_t position = random.between(0, std::ssize(graph.inputs) - 1);
  const int64_t offset = random.pick({0, 1, 2, 3, 4, 8, 16, 17});
  const Random layout(random.next());
  const bool moves = palette.has(Feature::Offsets) && random.chance(0.6);
  for (Call& call : some_calls(graph, random)) {
    auto* tensor = std::get_if<TensorSpec>(&call.arguments[position]);
    if (tensor == nullptr || !tensor->values.empty()) continue;
    if (moves) {
      tensor->offset = offset;
    } else if (palette.has(Feature::Layouts)) {
      tensor->strides = draw_strides(tensor->shape, layout);
    } else {
      tensor->strides.reset();
      tensor->storage.clear();
    }
  }
}

void change_calls(Graph& graph, const Palette& palette, Random& random) {
  std::vector<Call>& calls = graph.calls;
  const int64_t which = random.between(0, std::ssize(calls) - 1);
  if (calls.size() > 1 && random.chance(0.3)) {
    calls.erase(calls.begin() + which);
    return;
  }
  if (palette.has(Feature::Calls) && calls.size() < max_grown_calls) calls.push_back(calls[which]);
  change_numbers(calls.back(), random);
  if (palette.has(Feature::Dynamic)) resize(std::span(calls).last(1), palette, random);
}

}  // namespace strain
