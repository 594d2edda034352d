#include "compiler/frontend/builtins.h"

#include <algorithm>

#include "compiler/errors.h"
#include "compiler/frontend/numbers.h"
#include "compiler/frontend/operation.h"
#include "graph/builtins.h"

namespace strain::compiler {
namespace {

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
    case Builtin::Kept: return {argument(0, "self")};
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
    default: throw Unsupported("the built-in " + statement.op);
  }
  Operand::List numbers;
  std::ranges::transform(statement.arguments, std::back_inserter(numbers), evaluate);
  return {compute(trace, *find_builtin(statement), numbers)};
}

}  // namespace strain::compiler
