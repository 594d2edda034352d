// Advanced indexing, as in `x[:, i, j]`, and the operators that index a tensor as if it were flat.
#include <algorithm>

#include "compiler/errors.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

/// A negative index counts from the end.
Expr wrapped(Trace& trace, Expr index, const Index& size) {
  const Expr word = cast(index, DType::I64);
  return select(word < 0, word + trace.read(size), word);
}

/// A tensor with the operation's "indices". The indexed dimensions are made neighbours, which as in
/// eager moves them to the front if they are not, and are then addressed as one.
class Subscript {
 public:
  Subscript(const Operation& op, const Tensor& tensor) : op_(op), view_(tensor) {
    const auto* items = op["indices"].get_if<Operand::List>();
    require(items != nullptr && std::ssize(*items) <= tensor.rank(), "there are too many indices");
    Indices order;
    Indices others;
    for (int d = 0; d < tensor.rank(); ++d) {
      const Tensor* index = d < std::ssize(*items) ? (*items)[d].get_if<Tensor>() : nullptr;
      (index != nullptr ? order : others).emplace_back(d);
      if (index == nullptr) continue;
      if (size_of(index->dtype) == 1) throw Unsupported("a mask as an index");
      indices_.push_back(*index);
      block_ = broadcast_shapes(op.assume, block_, index->shape());
    }
    if (order.empty()) throw Unsupported("a list of indices without a tensor");
    if (order.back() - order.front() == std::ssize(order) - 1) {
      first_ = static_cast<int>(order.front().constant());
    } else {
      order.insert(order.end(), others.begin(), others.end());
      view_ = call(op, "permute", {tensor, order});
    }
    shape_ = replacing_indexed(view_.shape(), block_);
  }

  Tensor read() const {
    return op_.trace.define(gather(merged(), coordinates(), first_, flat_index()), strides());
  }

  void write(Expr values, bool accumulates) const {
    const DType dtype = accumulates ? compute_dtype(view_.dtype) : view_.dtype;
    // Leading dimensions of size 1 may be surplus.
    while (values.rank() > std::ssize(shape_) && values.size(0) == 1) {
      const Indices shape = values.shape();
      values = reshape(values, {shape.begin() + 1, shape.end()});
    }
    const Expr result = scatter(
        cast(merged(), dtype), stretched(op_.assume, cast(values, dtype), shape_), coordinates(),
        first_, flat_index(), accumulates ? std::optional(ScalarOp::Add) : std::nullopt);
    op_.trace.write(view_, reshape(result, view_.shape()));
  }

 private:
  Indices replacing_indexed(Indices items, const Indices& replacement) const {
    const auto first = items.begin() + first_;
    items.insert(items.erase(first, first + std::ssize(indices_)), replacement.begin(),
                 replacement.end());
    return items;
  }

  Expr merged() const {
    Expr x = op_.trace.read(view_);
    for (size_t i = 1; i < indices_.size(); ++i) x = merge_dimensions(x, first_);
    return x;
  }

  /// Where each element of the result lies in `merged`, apart from the indexed dimension.
  Indices coordinates() const {
    Indices all = variables(shape_.size());
    const auto first = all.begin() + first_;
    all.insert(all.erase(first, first + std::ssize(block_)), 0);
    return all;
  }

  Expr flat_index() const {
    std::optional<Expr> flat;
    for (size_t i = 0; i < indices_.size(); ++i) {
      const Index& size = view_.shape()[first_ + i];
      const Expr part = broadcast(wrapped(op_.trace, op_.trace.read(indices_[i]), size), block_);
      if (!flat) {
        flat = part;
        continue;
      }
      // A part that is out of range must not pass for an element of the next row.
      const Expr length = op_.trace.read(size);
      flat = select((part < 0) | (part >= length), part.constant(-1), *flat * length + part);
    }
    Indices at;
    for (int axis : axes_between(first_, first_ + static_cast<int>(block_.size()))) {
      at.push_back(Index::variable(axis));
    }
    return reindex(flat.value(), shape_, at);
  }

  /// Eager iterates over the tensor, standing still along the indexed dimensions, and the indices.
  Indices strides() const {
    std::vector<Layout> operands = {
        {shape_, replacing_indexed(view_.layout.strides, Indices(block_.size())), 0}};
    const Indices aligned = replacing_indexed(Indices(view_.rank(), 1), block_);
    for (const Tensor& index : indices_) {
      const Tensor expanded =
          call(op_, "expand", {call(op_, "to.dtype", {index, DType::I64}), block_});
      operands.push_back(reshaped(op_.trace, expanded, aligned).layout);
    }
    return elementwise_strides(op_.assume, shape_, operands);
  }

  const Operation& op_;
  Tensor view_;
  std::vector<Tensor> indices_;
  /// The first indexed dimension of `view_`.
  int first_ = 0;
  /// The shape that the indices broadcast to, and that of the result.
  Indices block_;
  Indices shape_;
};

Results index(const Operation& op) { return Subscript(op, op.self()).read(); }

/// The mask of `x[mask] = number`, with the rank of `x`.
std::optional<Tensor> lone_mask(const Operation& op) {
  const auto* items = op["indices"].get_if<Operand::List>();
  if (items == nullptr || items->empty() || product(op.tensor("values").shape()) != 1) return {};
  const auto* last = items->back().get_if<Tensor>();
  const auto is_tensor = [](const Operand& item) { return item.is<Tensor>(); };
  if (last == nullptr || last->dtype != DType::Bool ||
      std::ranges::count_if(*items, is_tensor) > 1) {
    return {};
  }
  Tensor mask = *last;
  while (mask.rank() + std::ssize(*items) - 1 < op.self().rank())
    mask = unsqueezed(mask, mask.rank());
  return mask;
}

Results index_put(const Operation& op) {
  const Tensor copy = call(op, "clone", {op["self"]});
  const Expr values = op.read("values");
  if (const std::optional<Tensor> mask = lone_mask(op)) {
    const Expr x = widen(op.trace.read(copy));
    const Expr value = cast(reshape(values, {}), x.dtype());
    op.trace.write(copy, select(stretched(op.assume, op.trace.read(*mask), x.shape()),
                                op.flag("accumulate") ? x + value : value, x));
  } else {
    Subscript(op, copy).write(values, op.flag("accumulate"));
  }
  return copy;
}

Results take(const Operation& op) {
  const Expr x = flattened(op.read("self"));
  return op.trace.define(gather(x, {0}, 0, wrapped(op.trace, op.read("index"), x.size(0))));
}

Results put(const Operation& op) {
  const Tensor& self = op.self();
  const auto flat = [&](std::string_view name) { return call(op, "flatten", {op[name]}); };
  const Tensor result =
      call(op, "index_put",
           {flat("self"), Operand::List{flat("index")}, flat("source"), op.flag("accumulate")});
  return op.trace.define(reshape(op.trace.read(result), self.shape()),
                         strides_like(op.assume, self.layout));
}

Results masked_scatter(const Operation& op) {
  const Indices shape = broadcast_shapes(op.assume, op.self().shape(), op.tensor("mask").shape());
  const Expr x = broadcast(op.read("self"), shape);
  const Expr source = flattened(op.read("source"));
  if (source.is_empty()) return op.trace.define(x);
  const Expr mask = broadcast(op.read("mask"), shape);
  const Expr taken = reshape(scan(ScalarOp::Add, cast(flattened(mask), DType::I64), 0), shape);
  const Expr values = gather(source, {0}, 0, maximum(taken - 1, taken.constant(0)));
  return op.trace.define(select(mask, values, x));
}

}  // namespace

std::vector<Operator> subscript_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  return {
      {"index", "Tensor", "self indices", index},
      {"index_put", "default", "self indices values accumulate", index_put, in_place},
      {"_index_put_impl", "default", "self indices values accumulate unsafe", index_put, in_place},
      {"take", "default", "self index", take},
      {"put", "default", "self index source accumulate", put, in_place},
      {"masked_scatter", "default", "self mask source", masked_scatter, in_place},
  };
}

}  // namespace strain::compiler
