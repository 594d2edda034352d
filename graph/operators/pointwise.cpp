#include "graph/operators/rows.h"

namespace strain::rows {
namespace {

using enum ArgumentKind;
using enum Rounding;
using enum Domain;

void add_pointwise(Rows& rows, std::string_view names, Rounding rounding, Operand self,
                   const std::vector<Slot>& slots) {
  add(rows, names, Family::Pointwise, rounding, self, slots);
}

void add_arithmetic(Rows& rows) {
  add_pointwise(rows, "add sub rsub", Sum, any(),
                {Self, BroadcastOrScalar, maybe("alpha", choice("2, -1, 3, 0.5"))});
  add_pointwise(rows, "mul", Once, any(), {Self, BroadcastOrScalar});
  add_pointwise(rows, "square", Once, numeric(), {Self});
  add_pointwise(
      rows, "div", Approximate, any(),
      {Self, {BroadcastOrScalar, NonZero}, maybe("rounding_mode", choice("'floor', 'trunc'"))});
  add_pointwise(rows, "true_divide", Approximate, any(), {Self, {BroadcastOrScalar, NonZero}});
  add_pointwise(rows, "remainder fmod floor_divide", Sum, numeric(),
                {Self, {BroadcastOrScalar, NonZero}});
  add_pointwise(rows, "reciprocal", Approximate, any(), {{Self, NonZero}});
  add_pointwise(rows, "pow", Approximate, numeric(), {Self, choice("2, 3, 1, 0, 2.0, 4, -2")});
  add_pointwise(rows, "pow", Approximate, numeric(),
                {{Self, Positive}, {BroadcastOrScalar, Small}});
  add_pointwise(rows, "pow", Approximate, numeric(), {{Self, Positive}, choice("0.5, -0.5, -1")});
  add_pointwise(rows, "pow", Approximate, numeric(), {choice("2, 0.5, 10, 1.5"), {Self, Small}});
  add_pointwise(rows, "addcmul", Sum, numeric(), {Self, Alike, Alike, maybe("value", Scalar)});
  add_pointwise(rows, "addcdiv", Composite, floating(),
                {Self, Alike, {Alike, NonZero}, maybe("value", Scalar)});
  add_pointwise(rows, "lerp", Composite, floating(),
                {Self, Alike, choice("0.25, 0.5, 0.9, 0, 1, 1.5")});
  add_pointwise(rows, "lerp", Composite, floating(), {Self, Alike, {Alike, Probability}});
  add_pointwise(rows, "neg abs", Exact, numeric(), {Self});
  add_pointwise(rows, "sign sgn signbit", Exact, numeric(), {Self});
  add_pointwise(rows, "floor ceil round trunc", Exact, numeric(), {Self});
  add_pointwise(rows, "frac", Once, floating(), {Self});
  add_pointwise(rows, "copysign", Exact, numeric(), {Self, BroadcastOrScalar});
  add_pointwise(rows, "nan_to_num", Exact, floating(),
                {Self, maybe("nan", choice("0.5, -1.0")), keyword("posinf", choice("8.0, 100.0")),
                 keyword("neginf", choice("-8.0, -100.0"))});
}

void add_selections(Rows& rows) {
  add_pointwise(rows, "eq ne lt le gt ge", Exact, any(), {Self, BroadcastOrScalar});
  add_pointwise(rows, "isnan isinf isfinite isposinf isneginf logical_not", Exact, any(), {Self});
  add_pointwise(rows, "maximum minimum fmax fmin", Exact, any(), {Self, Broadcast});
  add_pointwise(rows, "clamp", Exact, numeric(),
                {Self, choice("None, -1, 0, -0.5"), choice("None, 1, 2.5, 0")});
  add_pointwise(rows, "clamp", Exact, numeric(), {Self, Scalar, Scalar});
  add_pointwise(rows, "clamp", Exact, numeric(), {Self, Alike, Alike});
  add_pointwise(rows, "clamp_min clamp_max", Exact, numeric(), {Self, BroadcastOrScalar});
  add_pointwise(rows, "where", Exact, any(), {Mask, Self, BroadcastOrScalar});
  add_pointwise(rows, "masked_fill", Copy, any(), {Self, Mask, Scalar});
  add_pointwise(rows, "heaviside", Exact, numeric(), {Self, Alike});
  add_pointwise(rows, "logical_and logical_or logical_xor", Exact, any(), {Self, Broadcast});
  add_pointwise(rows, "bitwise_and bitwise_or bitwise_xor", Exact, integral(),
                {Self, BroadcastOrScalar});
  add_pointwise(rows, "bitwise_not", Exact, integral(), {Self});
  add_pointwise(rows, "bitwise_left_shift bitwise_right_shift", Exact, integral(),
                {Self, choice("0, 1, 3, 7")});
  add_pointwise(rows, "bitwise_left_shift bitwise_right_shift", Exact, integral(),
                {Self, {Alike, Positive}});
  add_pointwise(rows, "gcd", Exact, integral(), {{Self, Small}, {Alike, Positive}});
}

void add_functions(Rows& rows) {
  add_pointwise(rows, "exp exp2 expm1 sinh cosh", Approximate, any(), {{Self, Small}});
  add_pointwise(rows, "sqrt rsqrt log log2 log10 log1p", Approximate, any(), {{Self, Positive}});
  add_pointwise(rows, "sin cos tan atan sigmoid", Approximate, any(), {Self});
  add_pointwise(rows, "asin acos", Approximate, floating(), {{Self, Unit}});
  add_pointwise(rows, "atan2 hypot", Approximate, floating(), {Self, Broadcast});
  add_pointwise(rows, "deg2rad rad2deg", Approximate, any(), {Self});
  // Vector libraries give these an absolute error near zero, not a relative one.
  add_pointwise(rows, "tanh erf erfc asinh sinc", Composite, any(), {Self});
  add_pointwise(rows, "atanh erfinv", Composite, floating(), {{Self, Unit}});
  add_pointwise(rows, "acosh lgamma digamma special_entr", Composite, any(), {{Self, Positive}});
  add_pointwise(rows, "logit", Composite, floating(),
                {{Self, Probability}, maybe("eps", choice("1e-6, 0.25"))});
  add_pointwise(rows, "special_ndtri", Composite, floating(), {{Self, Probability}});
  add_pointwise(rows,
                "i0 special_i0e special_i1 special_i1e special_erfcx special_ndtr special_log_ndtr "
                "special_bessel_j0 special_bessel_j1",
                Composite, floating(), {{Self, Small}});
  add_pointwise(rows, "logaddexp logaddexp2", Composite, floating(), {Self, Broadcast});
  add_pointwise(rows, "xlogy special_xlog1py", Composite, numeric(),
                {Self, {BroadcastOrScalar, Positive}});
  add_pointwise(rows, "ldexp", Approximate, floating(), {Self, {Broadcast, Small}});
}

void add_activations(Rows& rows) {
  add_pointwise(rows, "relu relu6", Exact, numeric(), {Self});
  add_pointwise(rows, "hardtanh", Exact, numeric(), {Self, choice("-1, 0, -2"), choice("1, 2, 6")});
  add_pointwise(rows, "threshold", Exact, numeric(), {Self, Scalar, Scalar});
  add_pointwise(rows, "threshold_backward hardtanh_backward", Exact, floating(), {});
  add_pointwise(rows, "hardshrink", Exact, floating(), {Self, choice("0.5, 1, 2.25")});
  add_pointwise(rows, "softshrink", Sum, floating(), {Self, choice("0.5, 1, 2.25")});
  add_pointwise(rows, "leaky_relu", Once, floating(),
                {Self, maybe("negative_slope", choice("0.2, 0.5, -1, 2"))});
  add_pointwise(rows, "gelu", Composite, floating(),
                {Self, maybe("approximate", choice("'tanh'"))});
  add_pointwise(rows, "silu mish selu hardsigmoid hardswish log_sigmoid", Composite, floating(),
                {Self});
  add_pointwise(rows, "elu celu", Composite, floating(), {Self, maybe("alpha", choice("0.5, 2"))});
  add_pointwise(rows, "softplus", Composite, floating(),
                {Self, maybe("beta", choice("0.5, 2")), maybe("threshold", choice("1, 5"))});
  add(rows, "prelu", Family::Norm, Once, floating(2), {Self, PerChannel});
  add(rows, "glu", Family::Norm, Composite, floating(1), {Self, Dim});
}

void add_complex(Rows& rows) {
  constexpr Operand complex = {DTypes::Complex};
  add(rows, "real imag view_as_real conj", Family::View, Copy, complex, {Self});
  add(rows, "view_as_complex _conj _neg_view", Family::View, Copy, complex, {});
  add(rows, "resolve_conj resolve_neg", Family::Cast, Copy, complex, {});
  add_pointwise(rows, "conj_physical", Copy, complex, {Self});
  add_pointwise(rows, "angle", Composite, complex, {Self});
  add_pointwise(rows, "complex", Copy, {DTypes::ComplexPart}, {Self, Alike});
  add_pointwise(rows, "polar", Composite, {DTypes::ComplexPart}, {Self, Alike});
}

void add_foreach(Rows& rows) {
  add(rows, "_foreach_add _foreach_sub", Family::Foreach, Sum, numeric(), {Twins, OtherTwins});
  add(rows, "_foreach_add", Family::Foreach, Sum, numeric(), {Twins, Scalar});
  add(rows, "_foreach_mul", Family::Foreach, Once, numeric(), {Twins, OtherTwins});
  add(rows, "_foreach_mul", Family::Foreach, Once, numeric(), {Twins, Scalar});
  add(rows, "_foreach_div", Family::Foreach, Approximate, floating(), {Twins, {Scalar, NonZero}});
  add(rows, "_foreach_addcmul", Family::Foreach, Sum, floating(), {Twins, OtherTwins, OtherTwins});
  add(rows, "_foreach_maximum _foreach_minimum", Family::Foreach, Exact, numeric(),
      {Twins, OtherTwins});
  add(rows, "_foreach_neg _foreach_abs", Family::Foreach, Exact, numeric(), {Twins});
  add(rows, "_foreach_copy_", Family::Foreach, Copy, any(), {Twins, OtherTwins});
}

}  // namespace

Rows pointwise() {
  Rows rows;
  for (const auto part :
       {add_arithmetic, add_selections, add_functions, add_activations, add_foreach, add_complex}) {
    part(rows);
  }
  return rows;
}

}  // namespace strain::rows
