#include "graph/operators/rows.h"

namespace strain::rows {

Rows draws() {
  using enum ArgumentKind;
  constexpr Family family = Family::Random;
  constexpr Rounding copy = Rounding::Copy;
  const Slot dtype = maybe("dtype", FloatingDType);
  const Slot share = choice("0.5, 0.1, 0.25, 0.9");

  Rows rows;
  add(rows, "rand randn", family, copy, any(1), {OwnShape, dtype});
  add(rows, "rand_like randn_like", family, copy, floating(), {Self, dtype});
  add(rows, "randint", family, copy, any(1),
      {choice("0, -3, 5"), choice("7, 10, 100"), OwnShape, maybe("dtype", AnyDType)});
  add(rows, "randint_like", family, copy, numeric(), {Self, choice("0, 2"), choice("4, 100")});
  add(rows, "randperm", family, copy, any(1), {OwnLength});
  add(rows, "bernoulli", family, copy, floating(), {{Self, Domain::Probability}});
  add(rows, "bernoulli_", family, copy, any(), {Self, share});
  add(rows, "uniform_", family, copy, floating(), {Self, choice("0.0, -2.0"), choice("1.0, 3.0")});
  add(rows, "normal_", family, copy, floating(), {Self, choice("0.0, 2.0"), choice("1.0, 0.5")});
  add(rows, "exponential_", family, copy, floating(), {Self, choice("1.0, 2.0")});
  add(rows, "dropout native_dropout", family, copy, floating(), {Self, share, choice("True")});
  return rows;
}

}  // namespace strain::rows
