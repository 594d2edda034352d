#include "graph/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdlib>
#include <limits>

namespace strain {
namespace {

using Numbers = std::span<const Number>;
using Wide = __int128;

bool is_float(const Number& number) { return std::holds_alternative<double>(number); }
bool has_float(Numbers numbers) { return std::ranges::any_of(numbers, is_float); }

Wide whole(const Number& number) {
  return std::visit([](auto value) { return static_cast<int64_t>(value); }, number);
}

[[noreturn]] void fail_overflow() { throw InputError("the result does not fit in 64 bits"); }

Number narrowed(Wide integer) {
  if (integer != static_cast<int64_t>(integer)) fail_overflow();
  return static_cast<int64_t>(integer);
}

Number integer_of(double value) {
  if (!(std::fabs(value) < 0x1p63)) fail_overflow();
  return static_cast<int64_t>(value);
}

/// Python raises where C gives a NaN or an infinity for finite operands.
Number checked(double result, Numbers operands) {
  const auto is_nan = [](const Number& one) { return std::isnan(as_double(one)); };
  const auto is_finite = [](const Number& one) { return std::isfinite(as_double(one)); };
  if (std::isnan(result) ? std::ranges::none_of(operands, is_nan)
                         : std::isinf(result) && std::ranges::all_of(operands, is_finite))
    throw InputError("Python has no such float");
  return result;
}

void require_divisor(Numbers x) {
  if (as_double(x[1]) == 0) throw InputError("division by zero");
}

template <typename Operation>
Number plain(Numbers x) {
  if (has_float(x)) return Operation()(as_double(x[0]), as_double(x[1]));
  return narrowed(Operation()(whole(x[0]), whole(x[1])));
}

Number negate(Numbers x) { return has_float(x) ? -as_double(x[0]) : narrowed(-whole(x[0])); }

Number magnitude(Numbers x) {
  if (has_float(x)) return std::fabs(as_double(x[0]));
  return narrowed(whole(x[0]) < 0 ? -whole(x[0]) : whole(x[0]));
}

Wide floor_quotient(Wide left, Wide right) {
  return left / right - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
}

Number floor_divide(Numbers x) {
  require_divisor(x);
  if (!has_float(x)) return narrowed(floor_quotient(whole(x[0]), whole(x[1])));
  // floor(left / right) would make 1 // 0.1 ten.
  const double right = as_double(x[1]);
  const double remainder = std::fmod(as_double(x[0]), right);
  const double quotient = std::round((as_double(x[0]) - remainder) / right);
  const double floored = remainder != 0 && (remainder < 0) != (right < 0) ? quotient - 1 : quotient;
  return floored != 0 ? floored : std::copysign(0, as_double(x[0]) / right);
}

Number modulo(Numbers x) {
  require_divisor(x);
  if (!has_float(x))
    return narrowed(whole(x[0]) - floor_quotient(whole(x[0]), whole(x[1])) * whole(x[1]));
  const double right = as_double(x[1]);
  const double remainder = std::fmod(as_double(x[0]), right);
  if (remainder == 0) return std::copysign(0.0, right);
  return (remainder < 0) != (right < 0) ? remainder + right : remainder;
}

Number true_divide(Numbers x) {
  require_divisor(x);
  return as_double(x[0]) / as_double(x[1]);
}

Number float_power(Numbers x) { return checked(std::pow(as_double(x[0]), as_double(x[1])), x); }

Number power(Numbers x) {
  if (has_float(x) || whole(x[1]) < 0) return float_power(x);
  // Only 0, 1 and -1 get this far, and their powers repeat.
  Wide left = whole(x[1]) > 64 ? 64 + whole(x[1]) % 2 : whole(x[1]);
  Number result = int64_t{1};
  for (; left > 0; --left) result = narrowed(whole(result) * whole(x[0]));
  return result;
}

/// To a multiple of `unit`, ties to even.
Wide round_integer(Wide value, Wide unit) {
  const Wide below = floor_quotient(value, unit);
  const Wide twice_rest = 2 * (value - below * unit);
  return (below + (twice_rest > unit || (twice_rest == unit && below % 2 != 0) ? 1 : 0)) * unit;
}

Number round_number(Numbers x) {
  const double value = as_double(x[0]);
  if (x.size() == 1)
    return has_float(x) ? integer_of(std::nearbyint(value)) : narrowed(whole(x[0]));
  constexpr int most_digits = 18;
  if (is_float(x[1]) || std::fabs(as_double(x[1])) > most_digits)
    throw InputError("round takes a whole number of digits, from -18 to 18");
  const auto digits = static_cast<int>(whole(x[1]));
  const auto unit = static_cast<int64_t>(std::pow(10, std::max(-digits, 0)));
  if (!is_float(x[0])) return narrowed(round_integer(whole(x[0]), unit));
  if (!std::isfinite(value)) return value;
  // Python rounds the exact decimal expansion, as printing does.
  if (digits >= 0) return std::strtod(fmt::format("{:.{}f}", value, digits).c_str(), nullptr);
  const auto step = static_cast<double>(unit);
  return std::copysign(value - std::remainder(value, step), value);
}

std::partial_ordering order(const Number& left, const Number& right) {
  // A long double holds every i64 and every double.
  const auto exact = [](auto value) { return static_cast<long double>(value); };
  return std::visit(exact, left) <=> std::visit(exact, right);
}

template <bool (*Test)(std::partial_ordering)>
Number compare(Numbers x) {
  return Test(order(x[0], x[1]));
}

/// The first wins a tie, and keeps its type.
template <bool (*Beats)(std::partial_ordering)>
Number choose(Numbers x) {
  return Beats(order(x[1], x[0])) ? x[1] : x[0];
}

template <double (*Function)(double)>
Number real(Numbers x) {
  return checked(Function(as_double(x[0])), x);
}

template <double (*Function)(double)>
Number to_integer(Numbers x) {
  return has_float(x) ? integer_of(Function(as_double(x[0]))) : narrowed(whole(x[0]));
}

}  // namespace

std::vector<BuiltinRow> number_rows() {
  std::vector<BuiltinRow> rows;
  std::string_view space;
  const auto add = [&](std::string_view name, size_t arguments, Number (*compute)(Numbers)) {
    rows.push_back({.builtin = Builtin::Arithmetic,
                    .name = name,
                    .usage = arguments == 1 ? "with one number" : "with two numbers",
                    .least_arguments = arguments,
                    .most_arguments = arguments,
                    .extension = space.empty() ? std::nullopt : std::optional(Extension::Numbers),
                    .space = space,
                    .compute = compute});
  };
  add("add", 2, plain<std::plus<>>);
  add("sub", 2, plain<std::minus<>>);
  add("mul", 2, plain<std::multiplies<>>);
  add("floordiv", 2, floor_divide);
  add("neg", 1, negate);

  space = "python";
  add("truediv", 2, true_divide);
  add("mod", 2, modulo);
  add("pow", 2, power);
  add("abs", 1, magnitude);
  add("min", 2, choose<std::is_lt>);
  add("max", 2, choose<std::is_gt>);
  add("lt", 2, compare<std::is_lt>);
  add("le", 2, compare<std::is_lteq>);
  add("gt", 2, compare<std::is_gt>);
  add("ge", 2, compare<std::is_gteq>);
  add("eq", 2, compare<std::is_eq>);
  add("ne", 2, compare<std::is_neq>);
  add("int", 1, to_integer<::trunc>);
  add("float", 1, [](Numbers x) -> Number { return as_double(x[0]); });
  add("round", 1, round_number);
  rows.back().most_arguments = 2;
  rows.back().usage = "with a number, and perhaps a count of digits";

  space = "math";
  add("floor", 1, to_integer<::floor>);
  add("ceil", 1, to_integer<::ceil>);
  add("trunc", 1, to_integer<::trunc>);
  add("pow", 2, float_power);
  add("sqrt", 1, real<::sqrt>);
  add("exp", 1, real<::exp>);
  add("log", 1, real<::log>);
  add("log2", 1, real<::log2>);
  add("log10", 1, real<::log10>);
  add("sin", 1, real<::sin>);
  add("cos", 1, real<::cos>);
  add("tan", 1, real<::tan>);
  add("atan", 1, real<::atan>);
  add("tanh", 1, real<::tanh>);
  return rows;
}

}  // namespace strain
