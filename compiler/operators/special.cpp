// Special functions. Those that the C library lacks are series and iterations, done in f64.
#include <numbers>

#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

Expr erf(Expr x) { return apply(ScalarOp::Erf, x); }
Expr erfc(Expr x) { return apply(ScalarOp::Erfc, x); }
Expr with_sign_of(Expr magnitude, Expr sign) { return apply(ScalarOp::CopySign, magnitude, sign); }

Decomposition in_f64(Expr (*function)(Expr)) {
  return unary(Promotion::Floating, [function](Expr x) { return function(cast(x, DType::F64)); });
}

/// The coefficient of the lowest power comes first.
Expr polynomial(Expr x, const std::vector<double>& coefficients) {
  Expr sum = x.constant(coefficients.back());
  for (size_t k = coefficients.size() - 1; k-- > 0;) sum = sum * x + coefficients[k];
  return sum;
}

/// A power series that starts with 1, whose coefficient `k` is `ratio(k)` times the one before.
Expr series(Expr x, int terms, const std::function<double(double k)>& ratio) {
  std::vector<double> coefficients = {1};
  for (int k = 1; k < terms; ++k) coefficients.push_back(coefficients.back() * ratio(k));
  return polynomial(x, coefficients);
}

/// The modified Bessel function of the first kind, times exp(-|x|) if it is `scaled`.
template <int order, bool scaled>
Expr bessel_i(Expr x) {
  // From here on the asymptotic series reaches the precision of an f64.
  constexpr double seam = 20;
  const Expr size = abs(x);
  Expr near = series(size * size * 0.25, 38, [](double k) { return 1 / (k * (k + order)); });
  if (order == 1) near = near * size * 0.5;
  const auto far_ratio = [](double k) { return ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k); };
  const Expr far = series(1 / size, 24, far_ratio) / sqrt(size * (2 * pi));
  const Expr value = scaled ? select(size < seam, near * exp(-size), far)
                            : select(size < seam, near, far * exp(size));
  return order == 1 ? with_sign_of(value, x) : value;
}

Decomposition bessel_j(ScalarOp order) {
  return unary(Promotion::Floating, [order](Expr x) {
    // Eager's own approximation is off in the seventh digit.
    if (x.dtype() == DType::F64) throw Unsupported("a Bessel function J in f64");
    return apply(order, x);
  });
}

/// exp(x * x) * erfc(x)
Expr erfcx(Expr x) {
  // The square of a short head is exact, and exp would magnify an error in it.
  const Expr head = floor(x * 256) / 256;
  const Expr near = exp(head * head) * exp((x - head) * (x + head)) * erfc(x);
  const Expr far = series(1 / (x * x), 9, [](double k) { return 0.5 - k; }) * inv_sqrtpi / x;
  return select(x > 25, far, select(x < -27, x.constant(infinity), near));
}

Expr ndtr(Expr x) { return (erf(x * (sqrt2 / 2)) + 1) * 0.5; }

Expr log_ndtr(Expr x) {
  const Expr t = x * (sqrt2 / 2);
  return select(x < -1, log(erfcx(-t) * 0.5) - t * t, log1p(erfc(t) * -0.5));
}

/// The x at which erf is `middle` and erfc is `tail`. Only the smaller of the two need be precise.
Expr inverse_error_function(Expr middle, Expr tail) {
  const Expr is_far = tail < 0.5;
  // Hastings' approximation of the normal quantile starts Halley's iteration.
  const Expr t = sqrt(log(tail * 0.5) * -2);
  const Expr quantile =
      t - polynomial(t, {2.30753, 0.27061}) / polynomial(t, {1, 0.99229, 0.04481});
  Expr x = select(is_far, quantile / sqrt2, middle / (2 * inv_sqrtpi));
  for (int step = 0; step < 4; ++step) {
    const Expr excess = select(is_far, tail - erfc(x), erf(x) - middle);
    x = x - excess / (exp(-(x * x)) * (2 * inv_sqrtpi) + x * excess);
  }
  return select(equal(tail, 0), x.constant(infinity), x);
}

Expr erfinv(Expr y) { return with_sign_of(inverse_error_function(abs(y), 1 - abs(y)), y); }

Expr ndtri(Expr p) {
  const Expr centered = p * 2 - 1;
  const Expr size = inverse_error_function(abs(centered), minimum(p, 1 - p) * 2);
  return with_sign_of(size * sqrt2, centered);
}

Expr digamma(Expr x) {
  // The recurrence moves the argument to where the asymptotic series is precise.
  constexpr int shift = 10;
  const Expr is_reflected = x < 0;
  const Expr start = select(is_reflected, 1 - x, x);
  const Expr far = start + shift;
  const Expr corrections = polynomial(1 / (far * far), {0, 1. / 12, -1. / 120, 1. / 252, -1. / 240,
                                                        1. / 132, -691. / 32760, 1. / 12});
  Expr value = log(far) - 0.5 / far - corrections;
  for (int k = shift - 1; k > 0; --k) value = value - 1 / (start + k);
  value = value - 1 / start;
  const Expr fraction = x - apply(ScalarOp::Trunc, x);
  const Expr reflected = select(equal(fraction, 0), x.constant(not_a_number),
                                value - pi / apply(ScalarOp::Tan, fraction * pi));
  return select(is_reflected, reflected, value);
}

Expr sinc(Expr x) {
  return select(equal(x, 0), x.constant(1), apply(ScalarOp::Sin, x * pi) / (x * pi));
}

Expr entropy(Expr x) {
  return select(x < 0, x.constant(-infinity), select(equal(x, 0), x.constant(0), -x * log(x)));
}

Decomposition times_logarithm(ScalarOp logarithm) {
  return binary(Promotion::Floating, [logarithm](Expr x, Expr y) {
    return select(equal(x, 0) & ~is_nan(y), x.constant(0), x * apply(logarithm, y));
  });
}

Expr log_add_exp2(Expr a, Expr b) {
  const Expr rest = log1p(apply(ScalarOp::Exp2, -abs(a - b))) * std::numbers::log2e;
  return select(is_infinite(a) & equal(a, b), a, maximum(a, b) + rest);
}

Results logit(const Operation& op) {
  const Pointwise x(op, {op["self"]}, floating_type(op.self().dtype));
  Expr p = x[0];
  if (op.real("eps", -1) >= 0) {
    const Expr low = widen(op.scalar("eps", x.dtype(), 0));
    const Expr high = widen(cast(1 - low, x.dtype()));
    p = select(p < low, low, select(p > high, high, p));
  }
  return x.result(log(p / (1 - p)));
}

}  // namespace

std::vector<Operator> special_operators() {
  using enum Promotion;
  constexpr InPlace in_place = InPlace::WritesElements;
  constexpr std::string_view pair = "self other";
  return {
      {"erf", "default", "self", floating(ScalarOp::Erf), in_place},
      {"erfc", "default", "self", floating(ScalarOp::Erfc), in_place},
      {"erfinv", "default", "self", in_f64(erfinv), in_place},
      {"lgamma", "default", "self", floating(ScalarOp::Lgamma), in_place},
      {"digamma", "default", "self", in_f64(digamma), in_place},
      {"sinc", "default", "self", unary(Floating, sinc), in_place},
      {"logit", "default", "self eps", logit, in_place},
      {"i0", "default", "self", in_f64(bessel_i<0, false>), in_place},
      {"special_i0e", "default", "self", in_f64(bessel_i<0, true>)},
      {"special_i1", "default", "self", in_f64(bessel_i<1, false>)},
      {"special_i1e", "default", "self", in_f64(bessel_i<1, true>)},
      {"special_bessel_j0", "default", "self", bessel_j(ScalarOp::J0)},
      {"special_bessel_j1", "default", "self", bessel_j(ScalarOp::J1)},
      {"special_erfcx", "default", "self", in_f64(erfcx)},
      {"special_ndtr", "default", "self", unary(Floating, ndtr)},
      {"special_log_ndtr", "default", "self", in_f64(log_ndtr)},
      {"special_ndtri", "default", "self", in_f64(ndtri)},
      {"special_entr", "default", "self", unary(Floating, entropy)},
      {"logaddexp", "default", pair, binary(Common, log_add_exp)},
      {"logaddexp2", "default", pair, binary(Common, log_add_exp2)},
      {"xlogy", "Tensor Scalar_Other Scalar_Self OutTensor OutScalar_Other OutScalar_Self", pair,
       times_logarithm(ScalarOp::Log), in_place},
      {"special_xlog1py", "default other_scalar self_scalar", pair,
       times_logarithm(ScalarOp::Log1p)},
  };
}

}  // namespace strain::compiler
