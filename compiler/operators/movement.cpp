// Operators that copy elements to places known from the shapes alone.
#include <algorithm>
#include <span>

#include "compiler/errors.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

/// The parts are of one dtype, and none is empty.
Expr joined(std::span<const Expr> parts, int dimension) {
  if (parts.size() == 1) return parts.front();
  const Expr front = joined(parts.first(parts.size() / 2), dimension);
  const Expr back = joined(parts.subspan(parts.size() / 2), dimension);
  const Index seam = front.size(dimension);
  const Index total = seam + back.size(dimension);
  const Expr first = placed(front, dimension, 0, total);
  const Expr in_front =
      is_negative(front.program(), first.shape(), Index::variable(dimension) - seam);
  return select(in_front, first, placed(back, dimension, seam, total));
}

/// An old convention lets a tensor of shape [0] be joined to any other.
bool is_placeholder(const Tensor& tensor) { return tensor.shape() == Indices{0}; }

Tensor concatenated(const Operation& op, const std::vector<Tensor>& tensors, int dimension) {
  const DType dtype = result_type({tensors.begin(), tensors.end()});
  MemoryFormat format = suggested_format(op.assume, tensors.front().layout);
  std::optional<Indices> shape;
  std::vector<Expr> parts;
  for (const Tensor& tensor : tensors) {
    if (suggested_format(op.assume, tensor.layout) != format) format = MemoryFormat::Contiguous;
    if (!tensor.layout.is_empty()) parts.push_back(cast(op.trace.read(tensor), dtype));
    if (is_placeholder(tensor)) continue;
    Indices grown = tensor.shape();
    require(dimension < tensor.rank(), "a dimension is out of range");
    if (shape) {
      (*shape)[dimension] = grown[dimension] = (*shape)[dimension] + grown[dimension];
      require(op.assume.equal(*shape, grown), "joined tensors differ in shape");
    }
    shape = std::move(grown);
  }
  const Expr value = parts.empty()
                         ? constant(op.trace.program, dtype, false, shape.value_or(Indices{0}))
                         : joined(parts, dimension);
  return op.trace.define(value, strides_in(format, value.shape()));
}

Results cat(const Operation& op) {
  const std::vector<Tensor> tensors = op.tensors("tensors");
  require(!tensors.empty(), "nothing to join");
  const auto first = std::ranges::find_if_not(tensors, is_placeholder);
  return concatenated(op, tensors, first == tensors.end() ? 0 : op.dimension("dim", first->rank()));
}

Results stack(const Operation& op) {
  std::vector<Tensor> tensors = op.tensors("tensors");
  require(!tensors.empty(), "nothing to join");
  Indices shape = tensors.front().shape();
  const int dimension = op.dimension("dim", static_cast<int>(shape.size()) + 1);
  for (const Tensor& tensor : tensors) {
    require(op.assume.equal(tensor.shape(), shape), "stacked tensors differ in shape");
  }
  if (dimension < std::ssize(shape)) {
    shape.insert(shape.begin() + dimension, std::ssize(tensors));
    return reshaped(op.trace, concatenated(op, tensors, dimension), shape);
  }
  for (Tensor& tensor : tensors) tensor = unsqueezed(tensor, dimension);
  return concatenated(op, tensors, dimension);
}

Results flip(const Operation& op) {
  const Tensor& self = op.self();
  Indices coordinates = variables(self.rank());
  for (int d : op.dimensions("dims", self.rank())) {
    if (self.rank() > 0) coordinates[d] = self.shape()[d] - 1 - coordinates[d];
  }
  return op.trace.define(reindex(op.read("self"), self.shape(), std::move(coordinates)),
                         strides_like(op.assume, self.layout));
}

Tensor rolled(const Operation& op, const Tensor& tensor, int dimension, const Index& shift) {
  const Expr x = op.trace.read(tensor);
  if (x.is_empty()) return op.trace.define(x, strides_like(op.assume, tensor.layout));
  const Index& size = tensor.shape()[dimension];
  Indices coordinates = variables(tensor.rank());
  coordinates[dimension] = mod(coordinates[dimension] - shift, size);
  // Eager joins the two parts, and so takes their memory format.
  const auto format_of_part = [&](const Index& length) {
    return suggested_format(op.assume, narrowed(op.assume, tensor, dimension, 0, length).layout);
  };
  const Index cut = mod(-shift, size);
  MemoryFormat format = MemoryFormat::Contiguous;
  if (tensor.rank() >= 4 && format_of_part(cut) == format_of_part(size - cut)) {
    format = format_of_part(cut);
  }
  return op.trace.define(reindex(x, tensor.shape(), std::move(coordinates)),
                         strides_in(format, tensor.shape()));
}

Results roll(const Operation& op) {
  Tensor tensor = op.self();
  const Indices shifts = op.indices("shifts");
  const std::vector<int> dimensions = op.dimensions("dims", tensor.rank());
  if (dimensions.empty()) {
    const Tensor flat = op.trace.define(reshape(op.read("self"), {product(tensor.shape())}));
    return reshaped(op.trace, rolled(op, flat, 0, shifts.at(0)), tensor.shape());
  }
  require(tensor.rank() > 0 && shifts.size() == dimensions.size(), "shifts do not fit dimensions");
  for (size_t i = 0; i < shifts.size(); ++i) tensor = rolled(op, tensor, dimensions[i], shifts[i]);
  return tensor;
}

Results repeat(const Operation& op) {
  const Tensor& self = op.self();
  Indices shape = op.indices("repeats");
  const int added = static_cast<int>(shape.size()) - self.rank();
  require(added >= 0, "too few repeats");
  Indices coordinates(self.rank());
  for (int d = 0; d < self.rank(); ++d) {
    const Index& size = self.shape()[d];
    if (size != 0) coordinates[d] = mod(Index::variable(added + d), size);
    shape[added + d] = shape[added + d] * size;
  }
  for (Index& size : shape) size = op.assume.settle(size);
  return op.trace.define(reindex(op.read("self"), std::move(shape), std::move(coordinates)));
}

/// `side` is 1 to keep the upper triangle and -1 for the lower.
Decomposition triangle(int side) {
  return [side](const Operation& op) -> Results {
    const Expr x = op.read("self");
    require(x.rank() >= 2, "a triangle needs two dimensions");
    const Index above = Index::variable(x.rank() - 1) - Index::variable(x.rank() - 2);
    const Expr is_cut = is_negative(x.program(), x.shape(), (above - op.index("diagonal")) * side);
    return op.trace.define(select(is_cut, x.constant(0), x));
  };
}

/// A copy that keeps the strides and the offset, gaps and all, unless a dimension is expanded.
Tensor copy_with_layout(const Operation& op) {
  const Layout& layout = op.self().layout;
  bool is_expanded = false;
  for (int d = 0; d < layout.rank(); ++d) {
    is_expanded |= layout.shape[d] != 1 && op.assume.equal(layout.strides[d], 0);
  }
  if (!layout.is_empty() && (is_expanded || (layout.offset == 0 && is_dense(op.assume, layout)))) {
    return op.trace.define(op.read("self"), strides_like(op.assume, layout));
  }
  return op.trace.copy_storage(op.self());
}

Decomposition replace_part(Tensor (*part)(const Operation&, const Tensor&)) {
  return [part](const Operation& op) -> Results {
    const Tensor copy = copy_with_layout(op);
    op.trace.write(part(op, copy), op.read("src"));
    return copy;
  };
}

}  // namespace

std::vector<Operator> movement_operators() {
  return {
      {"cat", "default", "tensors dim", cat},
      {"stack", "default", "tensors dim", stack},
      {"flip", "default", "self dims", flip},
      {"roll", "default", "self shifts dims", roll},
      {"repeat", "default", "self repeats", repeat},
      {"tril", "default", "self diagonal", triangle(-1), InPlace::WritesElements},
      {"triu", "default", "self diagonal", triangle(1), InPlace::WritesElements},
      {"slice_scatter", "default", "self src dim start end step", replace_part(sliced)},
      {"select_scatter", "default", "self src dim index", replace_part(selected)},
      {"diagonal_scatter", "default", "self src offset dim1 dim2", replace_part(diagonal_of)},
      {"as_strided_scatter", "default", "self src size stride storage_offset",
       replace_part(restrided)},
  };
}

}  // namespace strain::compiler
