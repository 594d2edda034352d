// Elementwise operators on integers alone: bits, shifts and divisors.
#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

using enum Promotion;

int width_of(Expr x) { return 8 * static_cast<int>(size_of(x.dtype())); }

/// As in eager, a count that is negative or too large shifts everything out.
Decomposition shift(ScalarOp direction) {
  return binary(Common, [direction](Expr x, Expr count) {
    const Expr word = cast(x, DType::I64);
    const Expr steps = cast(count, DType::I64);
    const Expr emptied = direction == ScalarOp::ShiftLeft
                             ? word.constant(0)
                             : apply(direction, word, word.constant(63));
    return select((steps < 0) | (steps > width_of(x) - 1), emptied, apply(direction, word, steps));
  });
}

/// Euclid's algorithm, unrolled for its worst case: neighbouring Fibonacci numbers.
Expr gcd(Expr a, Expr b) {
  const int steps = width_of(a) * 3 / 2 + 1;
  a = abs(a);
  b = abs(b);
  for (int step = 0; step < steps; ++step) {
    const Expr is_done = equal(b, 0);
    const Expr rest = select(is_done, b, apply(ScalarOp::Rem, a, b));
    a = select(is_done, a, b);
    b = rest;
  }
  return a;
}

}  // namespace

std::vector<Operator> integer_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  constexpr std::string_view any_order = "Tensor Scalar Tensor_Scalar Scalar_Tensor";
  constexpr std::string_view pair = "self other";
  return {
      {"bitwise_and", any_order, pair, binary(Common, ScalarOp::And), in_place},
      {"bitwise_or", any_order, pair, binary(Common, ScalarOp::Or), in_place},
      {"bitwise_xor", any_order, pair, binary(Common, ScalarOp::Xor), in_place},
      {"bitwise_not", "default", "self", unary(Common, [](Expr x) { return ~x; }), in_place},
      {"bitwise_left_shift", any_order, pair, shift(ScalarOp::ShiftLeft), in_place},
      {"bitwise_right_shift", any_order, pair, shift(ScalarOp::ShiftRight), in_place},
      {"gcd", "default", pair, binary(Common, gcd), in_place},
  };
}

}  // namespace strain::compiler
