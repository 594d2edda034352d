#include "compiler/frontend/expr.h"

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

ScalarOp for_dtype(ScalarOp op, DType dtype) {
  if (dtype != DType::Bool) return op;
  if (op == ScalarOp::Add || op == ScalarOp::Max) return ScalarOp::Or;
  return op == ScalarOp::Mul || op == ScalarOp::Min ? ScalarOp::And : op;
}

Expr elementwise(ScalarOp op, DType dtype, std::initializer_list<Expr> operands) {
  Node node{.primitive = Primitive::Elementwise, .dtype = dtype, .op = op};
  node.operands.reserve(operands.size());
  for (const Expr& operand : operands) {
    node.operands.push_back(operand.id());
    if (node.shape.empty()) node.shape = operand.shape();
  }
  return {operands.begin()->program(), std::move(node)};
}

DType integer_of_same_size(DType floating) {
  if (is_half(floating)) return DType::I16;
  return floating == DType::F32 ? DType::I32 : DType::I64;
}

}  // namespace

Expr Expr::constant(double value) const { return compiler::constant(*program_, dtype(), value); }

Expr constant(Program& program, DType dtype, Number value, Indices shape) {
  return {program,
          {.dtype = dtype, .shape = std::move(shape), .constant = make_lane(dtype, value)}};
}

Expr position(Program& program, Indices shape, Index index) {
  return {program, {Primitive::Position, DType::I64, std::move(shape), {}, {std::move(index)}}};
}

Expr cast(Expr x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const bool needs_f32 =
      (is_half(x.dtype()) && dtype != DType::F32) || (is_half(dtype) && x.dtype() != DType::F32);
  return elementwise(ScalarOp::Cast, dtype, {needs_f32 ? cast(x, DType::F32) : x});
}

Expr bits_of(Expr x) {
  const DType dtype = x.dtype();
  if (is_floating(dtype)) x = elementwise(ScalarOp::Bitcast, integer_of_same_size(dtype), {x});
  const auto mask = static_cast<int64_t>(~uint64_t{0} >> (64 - 8 * size_of(dtype)));
  return cast(x, DType::I64) & constant(x.program(), DType::I64, mask);
}

Expr from_bits(Expr bits, DType dtype) {
  if (dtype == DType::Bool) return cast(cast(bits, DType::U8), dtype);
  if (!is_floating(dtype)) return cast(bits, dtype);
  return elementwise(ScalarOp::Bitcast, dtype, {cast(bits, integer_of_same_size(dtype))});
}

Expr widen(Expr x) { return cast(x, compute_dtype(x.dtype())); }

Expr apply(ScalarOp op, Expr x) { return elementwise(op, x.dtype(), {x}); }

Expr apply(ScalarOp op, Expr left, Expr right) {
  const DType dtype = is_comparison(op) ? DType::Bool : left.dtype();
  return elementwise(for_dtype(op, left.dtype()), dtype, {left, right});
}

Expr select(Expr condition, Expr if_true, Expr if_false) {
  return elementwise(ScalarOp::Select, if_true.dtype(), {condition, if_true, if_false});
}

Expr reindex(Expr x, Indices shape, Indices coordinates) {
  return {x.program(),
          {Primitive::Reindex, x.dtype(), std::move(shape), {x.id()}, std::move(coordinates)}};
}

Expr gather(Expr x, Indices coordinates, int axis, Expr index) {
  require(!x.is_empty() || index.is_empty(), "an index is out of range");
  coordinates[axis] = 0;
  const std::vector<int> operands = {x.id(), cast(index, DType::I64).id()};
  return {x.program(),
          {Primitive::Reindex, x.dtype(), index.shape(), operands, std::move(coordinates), {axis}}};
}

Expr scatter(Expr base, Expr values, Indices coordinates, int axis, Expr index,
             std::optional<ScalarOp> combine) {
  require(!base.is_empty() || index.is_empty(), "an index is out of range");
  coordinates[axis] = 0;
  const std::vector<int> operands = {base.id(), values.id(), cast(index, DType::I64).id()};
  Node node{Primitive::Scatter, base.dtype(),           base.shape(),
            operands,           std::move(coordinates), {axis}};
  node.combines = combine.has_value();
  if (combine) node.op = for_dtype(*combine, base.dtype());
  return {base.program(), std::move(node)};
}

Expr broadcast(Expr x, const Indices& shape) {
  const int added = static_cast<int>(shape.size()) - x.rank();
  require(added >= 0, "a tensor is broadcast to fewer dimensions");
  bool grows = added > 0;
  for (int d = 0; d < x.rank(); ++d) grows |= x.size(d) == 1 && shape[added + d] != 1;
  if (!grows) return x;
  Indices coordinates(x.rank());
  for (int d = 0; d < x.rank(); ++d) {
    if (x.size(d) != 1) coordinates[d] = Index::variable(added + d);
  }
  return reindex(x, shape, std::move(coordinates));
}

Expr reshape(Expr x, const Indices& shape) {
  const Indices from = x.shape();
  if (from == shape) return x;
  if (x.is_empty()) return constant(x.program(), x.dtype(), false, shape);

  // Dimensions that match from the front keep their coordinate, which covers squeezing.
  Indices coordinates(from.size());
  size_t source = 0;
  size_t target = 0;
  while (source < from.size() && target < shape.size()) {
    if (from[source] == 1) {
      ++source;
    } else if (shape[target] == 1) {
      ++target;
    } else if (from[source] == shape[target]) {
      coordinates[source++] = Index::variable(static_cast<int>(target++));
    } else {
      break;
    }
  }
  Index flat = 0;
  for (; target < shape.size(); ++target) {
    if (shape[target] != 1) flat = flat * shape[target] + Index::variable(static_cast<int>(target));
  }
  for (size_t d = from.size(); d-- > source;) {
    coordinates[d] = d == source ? flat : mod(flat, from[d]);
    flat = floor_div(flat, from[d]);
  }
  return reindex(x, shape, std::move(coordinates));
}

Expr transpose(Expr x, int first, int second) {
  if (first == second) return x;
  Indices shape = x.shape();
  Indices coordinates = variables(shape.size());
  std::swap(shape[first], shape[second]);
  std::swap(coordinates[first], coordinates[second]);
  return reindex(x, std::move(shape), std::move(coordinates));
}

Expr reduce(ScalarOp op, Expr x, std::vector<int> axes) {
  Node node{Primitive::Reduce, x.dtype(), x.shape(), {x.id()}, {}, std::move(axes)};
  node.op = for_dtype(op, x.dtype());
  for (int axis : node.axes) node.shape[axis] = 1;
  return {x.program(), std::move(node)};
}

Expr scan(ScalarOp op, Expr x, int axis) {
  return {x.program(),
          {Primitive::Scan, x.dtype(), x.shape(), {x.id()}, {}, {axis}, for_dtype(op, x.dtype())}};
}

Expr sorting_order(Expr x, int axis, bool descending) {
  const int last = x.rank() - 1;
  const Expr keys =
      transpose(cast(x, is_floating(x.dtype()) ? DType::F64 : DType::I64), axis, last);
  Node node{Primitive::Sort, DType::I64, keys.shape(), {keys.id()}};
  node.descending = descending;
  return transpose({x.program(), std::move(node)}, axis, last);
}

Expr operator-(Expr x) { return is_floating(x.dtype()) ? apply(ScalarOp::Neg, x) : 0 - x; }

Expr operator~(Expr x) { return x ^ x.constant(-1); }

}  // namespace strain::compiler
