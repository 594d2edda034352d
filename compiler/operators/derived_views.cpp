// Views that are other views under another name, and the `_copy` forms of views.
#include <algorithm>

#include "compiler/errors.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

Decomposition shaped_as_other(std::string_view view) {
  return [view](const Operation& op) -> Results {
    return call(op, view, {op["self"], op.tensor("other").shape()});
  };
}

Results broadcast_tensors(const Operation& op) {
  std::vector<Tensor> tensors = op.tensors("tensors");
  Indices shape;
  for (const Tensor& tensor : tensors) shape = broadcast_shapes(op.assume, shape, tensor.shape());
  for (Tensor& tensor : tensors) {
    if (!op.assume.equal(tensor.shape(), shape)) tensor = call(op, "expand", {tensor, shape});
  }
  return tensors;
}

Results ravel(const Operation& op) {
  return call(op, "view", {call(op, "contiguous", {op["self"]}), -1});
}

Results unflatten(const Operation& op) {
  Indices shape = op.self().shape();
  require(!shape.empty(), "a dimension is out of range");
  const int dimension = op.dimension("dim", op.self().rank());
  Indices sizes = op.indices("sizes");
  for (Index& size : sizes) {
    if (!op.assume.equal(size, -1)) continue;
    size = 1;
    size = floor_div(shape[dimension], product(sizes));
  }
  shape.insert(shape.erase(shape.begin() + dimension), sizes.begin(), sizes.end());
  return call(op, "view", {op["self"], shape});
}

Results movedim(const Operation& op) {
  const int rank = op.self().rank();
  if (rank == 0) return call(op, "alias", {op["self"]});
  const std::vector<int> sources = op.dimensions("source", rank);
  const std::vector<int> destinations = op.dimensions("destination", rank);
  require(sources.size() == destinations.size(), "lists differ in length");
  Indices order(rank, -1);
  for (size_t i = 0; i < sources.size(); ++i) order[destinations[i]] = sources[i];
  int unmoved = 0;
  for (Index& source : order) {
    if (source != -1) continue;
    while (std::ranges::count(sources, unmoved) > 0) ++unmoved;
    source = unmoved++;
  }
  return call(op, "permute", {op["self"], order});
}

Results matrix_transpose(const Operation& op) {
  return call(op, "transpose", {op["self"], op.self().rank() == 0 ? 0 : -2, -1});
}

Results reverse_dimensions(const Operation& op) {
  Layout layout = op.self().layout;
  std::ranges::reverse(layout.shape);
  std::ranges::reverse(layout.strides);
  return op.self().with(std::move(layout));
}

Results tensor_split(const Operation& op) {
  require(op.self().rank() > 0, "a dimension is out of range");
  const int dimension = op.dimension("dim", op.self().rank());
  const Index& total = op.self().shape()[dimension];
  Indices ends = op.indices("indices");
  const int64_t sections = op.integer("sections");
  for (int64_t i = 1; i < sections; ++i) {
    const Index longer = mod(total, sections);
    ends.push_back(floor_div(total, sections) * i + (op.assume.less(longer, i) ? longer : i));
  }
  ends.push_back(total);
  std::vector<Tensor> parts;
  Index start = 0;
  for (const Index& end : ends) {
    parts.push_back(call(op, "slice", {op["self"], dimension, start, end}));
    start = end;
  }
  return parts;
}

Decomposition copying(Decomposition view) {
  return [view = std::move(view)](const Operation& op) -> Results {
    if (op["out"].is<Operand::List>()) throw Unsupported("out= of a list");
    Results results = view(op);
    for (Tensor& tensor : results.tensors) tensor = op.trace.define(op.trace.read(tensor));
    return results;
  };
}

/// Unlike `view`, it takes any strides.
Results view_copy(const Operation& op) { return call(op, "reshape", {op["self"], op["size"]}); }

}  // namespace

std::vector<Operator> derived_view_operators() {
  std::vector<Operator> rows = {
      {"view_as", "default", "self other", shaped_as_other("view")},
      {"reshape_as", "default", "self other", shaped_as_other("reshape")},
      {"expand_as", "default", "self other", shaped_as_other("expand")},
      {"broadcast_tensors", "default", "tensors", broadcast_tensors},
      {"ravel", "default", "self", ravel},
      {"unflatten", "int", "self dim sizes", unflatten},
      {"movedim", "int intlist", "self source destination", movedim},
      {"mT", "default", "self", matrix_transpose},
      {"numpy_T", "default", "self", reverse_dimensions},
      {"tensor_split", "sections", "self sections dim", tensor_split},
      {"tensor_split", "indices", "self indices dim", tensor_split},
      {"view_copy", "default", "self size", copying(view_copy)},
  };
  const std::vector<Operator> views = view_operators();
  for (const std::string_view name :
       words_of("alias_copy as_strided_copy detach_copy diagonal_copy expand_copy narrow_copy "
                "permute_copy select_copy slice_copy split_copy split_with_sizes_copy squeeze_copy "
                "t_copy transpose_copy unbind_copy unfold_copy unsqueeze_copy view_copy")) {
    for (const Operator& view : views) {
      if (view.name != name.substr(0, name.rfind('_'))) continue;
      rows.push_back({name, view.overloads, view.parameters, copying(view.decompose)});
    }
  }
  return rows;
}

}  // namespace strain::compiler
