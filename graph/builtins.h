// The statements that are not ATen operators.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/graph.h"

namespace strain {

enum class Builtin : uint8_t {
  Size,        ///< size(x, dim)
  Arithmetic,  ///< add, sub, mul, floordiv or neg, on numbers alone
  Data,        ///< data(x): Python's `x.data`
  Tensor,      ///< tensor(nested literals, dtype): a constant, fresh in each call
  GraphBreak,  ///< graph_break()
  Opaque,      ///< opaque(recorded, slope, operands...): what an unknown operator gave
};

/// Which built-in a statement is, if any. Arithmetic shares its names with ATen, so the answer
/// holds only once the graph is resolved: every ATen statement then has an overload.
std::optional<Builtin> builtin_of(const Statement& statement);

/// Python's arithmetic; `right` is ignored by "neg". Throws InputError on division by zero and on
/// integer overflow.
Number apply_arithmetic(std::string_view op, Number left, Number right);

/// The value of a `tensor(...)` statement. Throws InputError when its lists are ragged.
Recording constant_of(const Statement& statement);

/// The number that a literal holds, if it holds one.
std::optional<Number> number_of(const Argument& argument);

/// A literal as an element of `dtype`. Throws InputError when it is not one.
Number element_of(const Argument& argument, DType dtype);

}  // namespace strain
