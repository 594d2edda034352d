#include "compiler/frontend/builtins.h"

#include <algorithm>

#include "compiler/errors.h"
#include "compiler/frontend/operation.h"
#include "graph/builtins.h"

namespace strain::compiler {
namespace {

Index as_integer(const Operand& number) {
  if (const auto* flag = number.get_if<bool>()) return *flag ? 1 : 0;
  require(number.is<Index>(), "arithmetic is applied to something that is not a number");
  return *number.get_if<Index>();
}

Index integer_arithmetic(Trace& trace, std::string_view op, const Index& left, const Index& right) {
  if (op == "add") return left + right;
  if (op == "sub") return left - right;
  if (op == "mul") return left * right;
  if (op == "neg") return -left;
  if (trace.assume.less(0, right)) return floor_div(left, right);
  require(trace.assume.less(right, 0), "division by zero");
  return floor_div(-left, -right);
}

Real real_arithmetic(Trace& trace, std::string_view op, const Operand& left, const Operand& right) {
  if (op == "floordiv") return {as_double(apply_arithmetic(op, trace.fix(left), trace.fix(right)))};

  Real result;
  const auto value_of = [&](const Operand& number) -> double {
    const auto* real = number.get_if<Real>();
    // A float remembers only the float arguments that it comes from, so integers are fixed.
    if (real == nullptr) return as_double(trace.fix(number));
    for (int source : real->sources) {
      if (std::ranges::count(result.sources, source) == 0) result.sources.push_back(source);
    }
    return real->value;
  };
  const double first = value_of(left);
  const double second = value_of(right);
  result.value = as_double(apply_arithmetic(op, first, second));
  if (result.sources.empty()) return result;

  const Expr a = cast(trace.read(left), DType::F64);
  const Expr b = cast(trace.read(right), DType::F64);
  if (op == "neg") {
    result.node = -a;
  } else if (op == "mul") {
    result.node = a * b;
  } else {
    result.node = op == "add" ? a + b : a - b;
  }
  return result;
}

/// Elements `first` to `last` of a flat constant, chosen by bisection on `at`.
Expr choose_element(const Recording& recording, Expr at, int64_t first, int64_t last) {
  if (first == last) {
    const std::byte* address = &recording.bytes[first * size_of(recording.dtype)];
    return constant(at.program(), recording.dtype, load_element(recording.dtype, address));
  }
  const int64_t middle = first + (last - first) / 2;
  const Expr low = choose_element(recording, at, first, middle);
  const Expr high = choose_element(recording, at, middle + 1, last);
  return select(at > static_cast<double>(middle), high, low);
}

Tensor constant_tensor(Trace& trace, const Recording& recording) {
  constexpr int64_t max_elements = 1024;
  const int64_t count = element_count(recording.shape);
  if (count > max_elements) throw Unsupported("a constant of over 1024 elements");
  const Indices shape(recording.shape.begin(), recording.shape.end());
  if (count == 0) return trace.define(constant(trace.program, recording.dtype, false, shape));
  const Expr at =
      position(trace.program, shape, dot(variables(shape.size()), contiguous_strides(shape)));
  return trace.define(broadcast(choose_element(recording, at, 0, count - 1), shape));
}

}  // namespace

Operand::List run_builtin(Trace& trace, const Statement& statement,
                          const std::function<Operand(const Argument&)>& evaluate) {
  const std::optional<Builtin> builtin = builtin_of(statement);
  require(builtin.has_value(), "an operator has no overload");
  const auto argument = [&](size_t position, std::string_view name) {
    const Argument* given = statement.find(position, name);
    require(given != nullptr, "a built-in lacks an argument");
    return evaluate(*given);
  };
  switch (*builtin) {
    case Builtin::GraphBreak: return {};
    case Builtin::Opaque: throw Unsupported("an operator that is known only by its result");
    case Builtin::Tensor: return {constant_tensor(trace, constant_of(statement))};
    case Builtin::Data: {
      const Operation op(trace, {{"self", argument(0, "self")}});
      return {op.self().with(op.self().layout)};
    }
    case Builtin::Size: {
      const Operation op(trace, {{"self", argument(0, "self")}, {"dim", argument(1, "dim")}});
      require(op.self().rank() > 0, "a dimension is out of range");
      return {op.self().shape()[op.dimension("dim", op.self().rank())]};
    }
    case Builtin::Arithmetic: break;
  }
  const Operand left = argument(0, "self");
  const Operand right = statement.op == "neg" ? Index(0) : argument(1, "other");
  if (left.is<Real>() || right.is<Real>())
    return {real_arithmetic(trace, statement.op, left, right)};
  return {integer_arithmetic(trace, statement.op, as_integer(left), as_integer(right))};
}

}  // namespace strain::compiler
