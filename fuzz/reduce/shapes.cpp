// Passes that make tensors smaller. Equal lengths usually have to stay equal, so a length is
// changed wherever it stands, in the statements too.
#include <algorithm>
#include <numeric>
#include <set>

#include "fuzz/reduce/cleanup.h"
#include "fuzz/reduce/passes.h"
#include "graph/walk.h"

namespace strain::reduce {
namespace {

/// Below it, a few elements more or less make a graph no harder to read.
constexpr int64_t least_threshold = 64;

/// Dense strides for `shape` that order the dimensions as `old` does, and keep its zeros.
Shape strides_like(const Shape& old, const Shape& shape) {
  std::vector<size_t> innermost_first(shape.size());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  std::ranges::stable_sort(innermost_first, {}, [&](size_t d) { return old[d]; });
  Shape strides(shape.size());
  int64_t next = 0;
  for (size_t d : innermost_first) {
    if (old[d] == 0) continue;
    if (next == 0) next = std::min<int64_t>(old[d], 2);
    strides[d] = next;
    next *= std::max<int64_t>(shape[d], 1);
  }
  return strides;
}

/// Keeps the corner of the tensor that has the new shape.
void crop(Graph& graph, TensorSpec& tensor, const Shape& shape) {
  if (shape == tensor.shape) return;
  if (element_count(tensor.shape) == 0) tensor.recording.clear();
  const Buffer elements = listed_elements(graph, tensor);
  const TensorView corner{tensor.dtype, shape, contiguous_strides(tensor.shape)};
  tensor.shape = shape;
  if (tensor.strides) tensor.strides = strides_like(*tensor.strides, shape);
  if (!elements.empty()) set_elements(graph, tensor, packed_elements(corner, elements));
}

/// Indices into a dimension of length `from` must now stay below `to`.
void confine_indices(TensorSpec& tensor, int64_t from, int64_t to) {
  if (tensor.dtype != DType::I64) return;
  if (!tensor.range.empty() && tensor.range[1] == Argument{from - 1}) tensor.range[1] = {to - 1};
  for (Argument& value : tensor.values) {
    const auto* index = value.get_if<int64_t>();
    if (index != nullptr && *index >= to && *index < from) value = {*index % to};
  }
}

bool replace_length(Graph& graph, int64_t from, int64_t to, bool in_statements) {
  for_each_tensor(graph, [&](TensorSpec& tensor) {
    Shape shape = tensor.shape;
    std::ranges::replace(shape, from, to);
    crop(graph, tensor, shape);
    confine_indices(tensor, from, to);
  });
  if (!in_statements) return true;
  for (Statement& statement : graph.statements) {
    for_each_argument(statement, [&](Argument& argument) {
      if (argument == Argument{from}) argument = {to};
    });
  }
  return true;
}

/// The boldest first. Just past a power of two, a vector loop still has both a body and a tail.
std::vector<int64_t> smaller_lengths(int64_t length) {
  // An empty tensor is a special case, so it should stay only where the failure needs it.
  if (length == 0) return {2};
  std::vector<int64_t> lengths;
  for (const int64_t smaller :
       {int64_t{1}, int64_t{2}, int64_t{3}, int64_t{9}, int64_t{17}, length / 2}) {
    if (smaller > 0 && smaller < length && std::ranges::count(lengths, smaller) == 0)
      lengths.push_back(smaller);
  }
  // A failure that needs a size has a threshold, which ever smaller steps close in on.
  for (int64_t step = length / 4; length > least_threshold && step > 0; step /= 2)
    lengths.push_back(length - step);
  return lengths;
}

std::vector<TensorSpec*> tensors_of(Graph& graph) {
  std::vector<TensorSpec*> tensors;
  for_each_tensor(graph, [&](TensorSpec& tensor) { tensors.push_back(&tensor); });
  return tensors;
}

/// Removes the dimension `from_end` places before the end, from every tensor where it has length 1.
bool squeeze_all(Graph& graph, int from_end) {
  for (TensorSpec* tensor : tensors_of(graph)) {
    const auto dim = std::ssize(tensor->shape) - from_end;
    if (dim < 0 || tensor->shape[dim] != 1) continue;
    tensor->shape.erase(tensor->shape.begin() + dim);
    if (tensor->strides) tensor->strides->erase(tensor->strides->begin() + dim);
  }
  return true;
}

}  // namespace

Edits shrink_lengths(const Graph& graph, const Context&) {
  Graph copy = graph;
  const std::vector<TensorSpec*> tensors = tensors_of(copy);
  std::multiset<int64_t, std::greater<>> lengths;
  for (const TensorSpec* tensor : tensors)
    lengths.insert(tensor->shape.begin(), tensor->shape.end());

  Edits edits;
  for (auto length = lengths.begin(); length != lengths.end();
       length = lengths.upper_bound(*length)) {
    for (const int64_t smaller : smaller_lengths(*length)) {
      for (const bool in_statements : {false, true}) {
        edits.emplace_back([=, from = *length](Graph& g) {
          return replace_length(g, from, smaller, in_statements);
        });
      }
    }
  }
  // Lengths that are equal by chance.
  for (size_t which = 0; which < tensors.size(); ++which) {
    for (size_t dim = 0; dim < tensors[which]->shape.size(); ++dim) {
      Shape shape = tensors[which]->shape;
      if (shape[dim] < 2 || lengths.count(shape[dim]) < 2) continue;
      shape[dim] = 1;
      edits.emplace_back([=](Graph& g) {
        crop(g, *tensors_of(g)[which], shape);
        return true;
      });
    }
  }
  return edits;
}

Edits drop_dimensions(const Graph& graph, const Context&) {
  Graph copy = graph;
  int rank = 0;
  for (const TensorSpec* tensor : tensors_of(copy))
    rank = std::max(rank, static_cast<int>(tensor->shape.size()));
  Edits edits;
  // One dimension stays: a 0-d tensor follows rules of its own.
  for (int from_end = rank; from_end > 0 && rank > 1; --from_end) {
    edits.emplace_back([=](Graph& g) { return squeeze_all(g, from_end); });
  }
  return edits;
}

}  // namespace strain::reduce
