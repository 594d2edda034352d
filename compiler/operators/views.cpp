// Operators that give another layout on the same storage, and so emit no primitives.
#include "compiler/operators/views.h"

#include <algorithm>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

void remove_dimension(Layout& layout, int dimension) {
  layout.shape.erase(layout.shape.begin() + dimension);
  layout.strides.erase(layout.strides.begin() + dimension);
}

/// A dimension that must exist, which it does not in a tensor without any.
int existing_dimension(const Operation& op, const Tensor& tensor, std::string_view name = "dim",
                       int otherwise = 0) {
  require(tensor.rank() > 0, "a dimension is out of range");
  return op.dimension(name, tensor.rank(), otherwise);
}

/// The shape that an argument asks for, with its -1 worked out.
Indices requested_shape(const Operation& op, std::string_view name) {
  Indices shape = op.indices(name);
  Index* inferred = nullptr;
  Index known = 1;
  for (Index& size : shape) {
    if (op.assume.equal(size, -1)) {
      inferred = &size;
    } else {
      size = op.assume.settle(size);
      known = known * size;
    }
  }
  const Index elements = product(op.self().shape());
  if (inferred != nullptr) *inferred = op.assume.settle(floor_div(elements, known));
  require(op.assume.equal(product(shape), elements), "a shape has another number of elements");
  return shape;
}

Results view(const Operation& op) {
  const Tensor& self = op.self();
  Indices shape = requested_shape(op, "size");
  std::optional<Indices> strides = view_strides(op.assume, self.layout, shape);
  require(strides.has_value(), "a view does not fit its tensor's strides");
  return self.with({std::move(shape), std::move(*strides), self.layout.offset});
}

/// The same bytes as elements of another dtype. The last dimension takes up any change of size.
Results view_as_dtype(const Operation& op) {
  Tensor result = op.self().with(op.self().layout);
  result.dtype = op.dtype(result.dtype);
  const int64_t from = size_of(op.self().dtype);
  const int64_t to = size_of(result.dtype);
  if (from == to) return result;

  Layout& layout = result.layout;
  require(layout.rank() > 0 && op.assume.equal(layout.strides.back(), 1),
          "a view does not fit its tensor's strides");
  const auto rescale = [&](Index& count) {
    require(op.assume.equal(mod(count * from, to), 0), "a view does not fit its tensor's strides");
    count = floor_div(count * from, to);
  };
  for (int d = 0; d + 1 < layout.rank(); ++d) rescale(layout.strides[d]);
  rescale(layout.offset);
  rescale(layout.shape.back());
  layout.shape.back() = op.assume.settle(layout.shape.back());
  return result;
}

Results reshape_tensor(const Operation& op) {
  return reshaped(op.trace, op.self(), requested_shape(op, "shape"));
}

Results flatten(const Operation& op) {
  const Tensor& self = op.self();
  if (self.rank() == 0) return reshaped(op.trace, self, {1});
  const int first = op.dimension("start_dim", self.rank(), 0);
  const int last = op.dimension("end_dim", self.rank(), -1);
  require(first <= last, "a dimension is out of range");
  if (first == last) return self;
  Indices shape = self.shape();
  for (int d = first + 1; d <= last; ++d) shape[first] = shape[first] * shape[d];
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshaped(op.trace, self, shape);
}

Tensor swapped(const Tensor& tensor, int first, int second) {
  Layout layout = tensor.layout;
  if (first != second) {
    std::swap(layout.shape[first], layout.shape[second]);
    std::swap(layout.strides[first], layout.strides[second]);
  }
  return tensor.with(std::move(layout));
}

Results transpose_tensor(const Operation& op) {
  const int rank = op.self().rank();
  return swapped(op.self(), op.dimension("dim0", rank), op.dimension("dim1", rank));
}

Results t(const Operation& op) { return swapped(op.self(), 0, op.self().rank() == 2 ? 1 : 0); }

Results alias(const Operation& op) { return op.self().with(op.self().layout); }

Results permute(const Operation& op) {
  const Layout& from = op.self().layout;
  const std::vector<int> order = op.dimensions("dims", from.rank());
  require(order.size() == from.shape.size(), "a permutation has the wrong length");
  Layout layout{.offset = from.offset};
  for (int d : order) {
    layout.shape.push_back(from.shape[d]);
    layout.strides.push_back(from.strides[d]);
  }
  return op.self().with(std::move(layout));
}

Results expand(const Operation& op) {
  const Layout& from = op.self().layout;
  const Indices sizes = op.indices("size");
  Layout layout{sizes, Indices(sizes.size()), from.offset};
  const int added = layout.rank() - from.rank();
  require(added >= 0, "a tensor is expanded to fewer dimensions");
  for (int d = layout.rank() - 1; d >= 0; --d) {
    const Index size = d >= added ? from.shape[d - added] : 1;
    const bool is_kept = op.assume.equal(sizes[d], -1) || op.assume.equal(sizes[d], size);
    require(is_kept || size == 1, "a dimension longer than 1 is expanded");
    layout.shape[d] = is_kept ? size : op.assume.settle(sizes[d]);
    if (!is_kept || from.rank() == 0) continue;
    layout.strides[d] =
        d >= added ? from.strides[d - added] : layout.shape[d + 1] * layout.strides[d + 1];
  }
  return op.self().with(std::move(layout));
}

Results squeeze(const Operation& op) {
  Layout layout = op.self().layout;
  const std::vector<int> named = op.dimensions("dim", layout.rank());
  for (int d = layout.rank() - 1; d >= 0; --d) {
    const bool is_meant = !op.has("dim") || std::ranges::count(named, d) > 0;
    if (is_meant && layout.shape[d] == 1) remove_dimension(layout, d);
  }
  return op.self().with(std::move(layout));
}

Results unsqueeze(const Operation& op) {
  return unsqueezed(op.self(), op.dimension("dim", op.self().rank() + 1));
}

Results narrow(const Operation& op) {
  const int dimension = existing_dimension(op, op.self());
  Index start = op.index("start");
  if (op.assume.less(start, 0)) start = start + op.self().shape()[dimension];
  return narrowed(op.assume, op.self(), dimension, start, op.index("length"));
}

Results unfold(const Operation& op) {
  Layout layout = op.self().layout;
  const Index size = op.assume.settle(op.index("size"));
  const int64_t step = op.integer("step");
  if (layout.rank() == 0) return op.self().with({{size}, {1}, layout.offset});
  const int d = op.dimension("dimension", layout.rank());
  require(!op.assume.less(layout.shape[d], size), "a window is longer than its dimension");
  layout.shape.push_back(size);
  layout.strides.push_back(Index(layout.strides[d]));
  layout.shape[d] = op.assume.settle(floor_div(layout.shape[d] - size, step) + 1);
  layout.strides[d] = layout.strides[d] * step;
  return op.self().with(std::move(layout));
}

std::vector<Tensor> pieces(const Operation& op, int dimension, const Indices& lengths) {
  std::vector<Tensor> parts;
  Index start = 0;
  for (const Index& length : lengths) {
    parts.push_back(narrowed(op.assume, op.self(), dimension, start, length));
    start = start + length;
  }
  return parts;
}

/// The lengths of as many pieces of `length` as `total` needs, the last taking what is left.
Indices even_lengths(Assumptions& assume, const Index& total, const Index& length) {
  if (total == 0) return {0};
  require(assume.less(0, length), "a piece has no length");
  Indices lengths(assume.fix(floor_div(total + length - 1, length)), length);
  lengths.back() = total - length * (std::ssize(lengths) - 1);
  return lengths;
}

Results split(const Operation& op) {
  const int dimension = existing_dimension(op, op.self());
  if (op.has("split_sizes")) return pieces(op, dimension, op.indices("split_sizes"));
  if (!op["split_size"].is<Index>()) return pieces(op, dimension, op.indices("split_size"));
  const Index& total = op.self().shape()[dimension];
  return pieces(op, dimension, even_lengths(op.assume, total, op.index("split_size")));
}

Results chunk(const Operation& op) {
  const int dimension = existing_dimension(op, op.self());
  const Index& total = op.self().shape()[dimension];
  const int64_t chunks = op.integer("chunks");
  const Index length = floor_div(total + chunks - 1, chunks);
  if (total == 0) return pieces(op, dimension, Indices(chunks));
  return pieces(op, dimension, even_lengths(op.assume, total, length));
}

Results unbind(const Operation& op) {
  const int dimension = existing_dimension(op, op.self());
  const int64_t count = op.assume.fix(op.self().shape()[dimension]);
  std::vector<Tensor> parts = pieces(op, dimension, Indices(count, 1));
  for (Tensor& part : parts) remove_dimension(part.layout, dimension);
  return parts;
}

}  // namespace

Tensor narrowed(Assumptions& assume, const Tensor& tensor, int dimension, const Index& start,
                const Index& length) {
  Layout layout = tensor.layout;
  require(!assume.less(start, 0) && !assume.less(layout.shape[dimension], start + length),
          "a range lies outside its dimension");
  layout.shape[dimension] = assume.settle(length);
  layout.offset = layout.offset + start * layout.strides[dimension];
  return tensor.with(std::move(layout));
}

Tensor unsqueezed(const Tensor& tensor, int dimension) {
  Layout layout = tensor.layout;
  const Index stride =
      dimension < layout.rank() ? layout.shape[dimension] * layout.strides[dimension] : 1;
  layout.shape.insert(layout.shape.begin() + dimension, 1);
  layout.strides.insert(layout.strides.begin() + dimension, stride);
  return tensor.with(std::move(layout));
}

Tensor reshaped(Trace& trace, const Tensor& tensor, const Indices& shape) {
  if (std::optional<Indices> strides = view_strides(trace.assume, tensor.layout, shape)) {
    return tensor.with({shape, std::move(*strides), tensor.layout.offset});
  }
  return trace.define(trace.read(tensor)).with({shape, contiguous_strides(shape), 0});
}

Tensor sliced(const Operation& op, const Tensor& tensor) {
  const int dimension = existing_dimension(op, tensor);
  const Index& size = tensor.shape()[dimension];
  const auto clamped = [&](Index bound, const Index& low) {
    // Far beyond any size, and far enough from the limits for guards not to wrap.
    constexpr int64_t far = int64_t{1} << 60;
    if (bound.is_constant()) bound = std::clamp(bound.constant(), -far, far);
    if (op.assume.less(bound, 0)) bound = bound + size;
    if (op.assume.less(bound, low)) return low;
    return op.assume.less(size, bound) ? size : bound;
  };
  const Index start = clamped(op.index("start", 0), 0);
  const Index end = clamped(op.index("end", size), start);
  const int64_t step = op.integer("step", 1);
  Tensor part = narrowed(op.assume, tensor, dimension, start, floor_div(end - start - 1, step) + 1);
  part.layout.strides[dimension] = part.layout.strides[dimension] * step;
  return part;
}

Tensor selected(const Operation& op, const Tensor& tensor) {
  const int dimension = existing_dimension(op, tensor);
  Index index = op.index("index");
  if (op.assume.less(index, 0)) index = index + tensor.shape()[dimension];
  Tensor part = narrowed(op.assume, tensor, dimension, index, 1);
  remove_dimension(part.layout, dimension);
  return part;
}

Tensor diagonal_of(const Operation& op, const Tensor& tensor) {
  Layout layout = tensor.layout;
  int rows = existing_dimension(op, tensor, "dim1", 0);
  int columns = existing_dimension(op, tensor, "dim2", 1);
  require(rows != columns, "a diagonal needs two dimensions");
  Index offset = op.index("offset");
  if (op.assume.less(offset, 0)) {
    std::swap(rows, columns);
    offset = -offset;
  }
  Index length = layout.shape[columns] - offset;
  if (op.assume.less(layout.shape[rows], length)) length = layout.shape[rows];
  length = op.assume.less(length, 0) ? 0 : op.assume.settle(length);
  if (length != 0) layout.offset = layout.offset + offset * layout.strides[columns];
  layout.shape.push_back(length);
  layout.strides.push_back(layout.strides[rows] + layout.strides[columns]);
  remove_dimension(layout, std::max(rows, columns));
  remove_dimension(layout, std::min(rows, columns));
  return tensor.with(std::move(layout));
}

Tensor restrided(const Operation& op, const Tensor& tensor) {
  const Layout layout{op.shape("size"), op.indices("stride"),
                      op.index("storage_offset", tensor.layout.offset)};
  require(layout.strides.size() == layout.shape.size(), "lists differ in length");
  if (op.assume.less(op.trace.storage_bytes(tensor), layout.extent() * size_of(tensor.dtype))) {
    throw Unsupported("as_strided beyond the last element of the inputs");
  }
  return tensor.with(layout);
}

std::vector<Operator> view_operators() {
  constexpr InPlace in_place = InPlace::TakesLayout;
  const auto of_self = [](Tensor (*part)(const Operation&, const Tensor&)) {
    return [part](const Operation& op) -> Results { return part(op, op.self()); };
  };
  return {
      {"view", "default", "self size", view},
      {"view", "dtype", "self dtype", view_as_dtype},
      {"_unsafe_view", "default", "self size", view},
      {"reshape", "default", "self shape", reshape_tensor},
      {"flatten", "using_ints", "self start_dim end_dim", flatten},
      {"transpose", "int default", "self dim0 dim1", transpose_tensor, in_place},
      {"t", "default", "self", t, in_place},
      {"permute", "default", "self dims", permute},
      {"expand", "default", "self size implicit", expand},
      {"squeeze", "default dim dims", "self dim", squeeze, in_place},
      {"unsqueeze", "default", "self dim", unsqueeze, in_place},
      {"slice", "Tensor", "self dim start end step", of_self(sliced)},
      {"select", "int", "self dim index", of_self(selected)},
      {"narrow", "default", "self dim start length", narrow},
      {"diagonal", "default", "self offset dim1 dim2", of_self(diagonal_of)},
      {"as_strided", "default", "self size stride storage_offset", of_self(restrided), in_place},
      {"unfold", "default", "self dimension size step", unfold},
      {"alias", "default", "self", alias},
      {"detach", "default", "self", alias, in_place},
      {"split", "Tensor sizes", "self split_size dim", split},
      {"split", "default", "self split_sizes dim", split},
      {"split_with_sizes", "default", "self split_sizes dim", split},
      {"chunk", "default", "self chunks dim", chunk},
      {"unbind", "int", "self dim", unbind},
  };
}

}  // namespace strain::compiler
