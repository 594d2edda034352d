#include "compiler/ir/lanes.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

using Operands = std::array<const Lane*, 3>;

template <typename Function>
void map_lanes(const Lane* source, Lane* result, int count, Function function) {
  for (int i = 0; i < count; ++i) result[i] = function(source[i]);
}

template <typename Function>
void zip_lanes(const Operands& operands, Lane* result, int count, Function function) {
  const Lane* left = operands[0];
  const Lane* right = operands[1];
  for (int i = 0; i < count; ++i) result[i] = function(left[i], right[i]);
}

void wrap_integers(DType dtype, const Lane* source, Lane* result, int count) {
  const int64_t unused_bits = 64 - 8 * size_of(dtype);
  const int64_t mask = dtype == DType::U8 ? 0xff : -1;
  map_lanes(source, result, count,
            [=](Lane x) { return ((x << unused_bits) >> unused_bits) & mask; });
}

void cast_from_real(DType to, const Lane* source, Lane* result, int count) {
  const auto map = [&](auto function) {
    map_lanes(source, result, count, [&](Lane x) -> Lane { return function(real_of(x)); });
  };
  switch (to) {
    case DType::Bool: return map([](double x) { return x != 0; });
    case DType::F16: return map([](double x) { return to_f16_bits(static_cast<float>(x)); });
    case DType::BF16: return map([](double x) { return to_bf16_bits(static_cast<float>(x)); });
    case DType::F32: return map([](double x) { return lane_of(static_cast<float>(x)); });
    case DType::F64: return map(lane_of);
    default:
      require(is_integer(to), "a cast is to a dtype that kernels lack");
      map([](double x) {
        return std::fabs(x) < 0x1p63 ? static_cast<Lane>(x) : std::numeric_limits<Lane>::min();
      });
      return wrap_integers(to, result, result, count);
  }
}

void cast(DType from, DType to, const Lane* source, Lane* result, int count) {
  const auto map = [&](auto function) { map_lanes(source, result, count, function); };
  if (from == DType::F16) return map([](Lane x) { return lane_of(from_f16_bits(x)); });
  if (from == DType::BF16) return map([](Lane x) { return lane_of(from_bf16_bits(x)); });
  if (is_floating(from)) return cast_from_real(to, source, result, count);
  if (to == DType::Bool) return map([](Lane x) { return x != 0; });
  if (to == DType::F32) return map([](Lane x) { return lane_of(static_cast<float>(x)); });
  if (to == DType::F64) return map([](Lane x) { return lane_of(static_cast<double>(x)); });
  wrap_integers(to, source, result, count);
}

void bitcast(DType from, DType to, const Lane* source, Lane* result, int count) {
  const auto map = [&](auto function) { map_lanes(source, result, count, function); };
  if (from == DType::F32) return map([](Lane x) { return static_cast<int32_t>(f32_bits_of(x)); });
  if (to == DType::F32) return map(lane_of_f32_bits);
  if (is_half(to)) return map([](Lane x) { return x & 0xffff; });
  wrap_integers(to, source, result, count);
}

void compute_integers(ScalarOp op, const Operands& operands, Lane* result, int count) {
  const auto zip = [&](auto function) { zip_lanes(operands, result, count, function); };
  switch (op) {
    case ScalarOp::Add: return zip([](uint64_t a, uint64_t b) { return a + b; });
    case ScalarOp::Sub: return zip([](uint64_t a, uint64_t b) { return a - b; });
    case ScalarOp::Mul: return zip([](uint64_t a, uint64_t b) { return a * b; });
    case ScalarOp::Div:
      return zip([](Lane a, Lane b) {
        if (b == -1) return static_cast<Lane>(-static_cast<uint64_t>(a));
        return b == 0 ? a : a / b;
      });
    case ScalarOp::Rem: return zip([](Lane a, Lane b) { return b == 0 || b == -1 ? 0 : a % b; });
    case ScalarOp::Min: return zip([](Lane a, Lane b) { return std::min(a, b); });
    case ScalarOp::Max: return zip([](Lane a, Lane b) { return std::max(a, b); });
    case ScalarOp::And: return zip([](Lane a, Lane b) { return a & b; });
    case ScalarOp::Or: return zip([](Lane a, Lane b) { return a | b; });
    case ScalarOp::Xor: return zip([](Lane a, Lane b) { return a ^ b; });
    case ScalarOp::ShiftLeft: return zip([](Lane a, Lane b) { return a << (b & 63); });
    case ScalarOp::ShiftRight: return zip([](Lane a, Lane b) { return a >> (b & 63); });
    case ScalarOp::Equal: return zip([](Lane a, Lane b) { return a == b; });
    case ScalarOp::NotEqual: return zip([](Lane a, Lane b) { return a != b; });
    case ScalarOp::Less: return zip([](Lane a, Lane b) { return a < b; });
    case ScalarOp::LessEqual: return zip([](Lane a, Lane b) { return a <= b; });
    case ScalarOp::Pow: return zip(integer_power);
    default: throw Error("an operation on floats is applied to integers");
  }
}

void compute_reals(ScalarOp op, const Operands& operands, Lane* result, int count) {
  const auto compare = [&](auto function) {
    zip_lanes(operands, result, count,
              [&](Lane a, Lane b) { return function(real_of(a), real_of(b)); });
  };
  const auto zip = [&](auto function) {
    compare([&](double a, double b) { return lane_of(function(a, b)); });
  };
  switch (op) {
    case ScalarOp::Add: return zip([](double a, double b) { return a + b; });
    case ScalarOp::Sub: return zip([](double a, double b) { return a - b; });
    case ScalarOp::Mul: return zip([](double a, double b) { return a * b; });
    case ScalarOp::Div: return zip([](double a, double b) { return a / b; });
    case ScalarOp::Rem: return zip([](double a, double b) { return std::fmod(a, b); });
    case ScalarOp::Min:
      return zip([](double a, double b) { return b < a || std::isnan(b) ? b : a; });
    case ScalarOp::Max:
      return zip([](double a, double b) { return a < b || std::isnan(b) ? b : a; });
    case ScalarOp::Pow: return zip([](double a, double b) { return std::pow(a, b); });
    case ScalarOp::Atan2: return zip([](double a, double b) { return std::atan2(a, b); });
    case ScalarOp::Hypot: return zip([](double a, double b) { return std::hypot(a, b); });
    case ScalarOp::CopySign: return zip([](double a, double b) { return std::copysign(a, b); });
    case ScalarOp::Equal: return compare([](double a, double b) { return a == b; });
    case ScalarOp::NotEqual: return compare([](double a, double b) { return a != b; });
    case ScalarOp::Less: return compare([](double a, double b) { return a < b; });
    case ScalarOp::LessEqual: return compare([](double a, double b) { return a <= b; });
    default: break;
  }
  const auto function = info_of(op).function;
  require(function != nullptr, "an operation on integers is applied to floats");
  map_lanes(operands[0], result, count, [=](Lane x) { return lane_of(function(real_of(x))); });
}

}  // namespace

Lane make_lane(DType dtype, Number number) {
  Lane lane = lane_of(as_double(number));
  if (const auto* integer = std::get_if<int64_t>(&number); integer != nullptr && !is_half(dtype)) {
    cast(DType::I64, dtype, integer, &lane, 1);
  } else {
    cast_from_real(dtype, &lane, &lane, 1);
  }
  return lane;
}

std::string lane_text(DType dtype, Lane lane) {
  if (!is_floating(dtype)) return std::to_string(lane);
  if (is_half(dtype)) cast(dtype, DType::F32, &lane, &lane, 1);
  if (dtype == DType::F64) return fmt::format("{}", real_of(lane));
  return fmt::format("{}", static_cast<float>(real_of(lane)));
}

Lane identity_of(ScalarOp op, DType dtype) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case ScalarOp::Add:
    case ScalarOp::Or: return 0;
    case ScalarOp::Mul: return make_lane(dtype, int64_t{1});
    case ScalarOp::And: return make_lane(dtype, int64_t{-1});
    case ScalarOp::Min: return is_floating(dtype) ? lane_of(infinity) : highest_integer(dtype);
    case ScalarOp::Max: return is_floating(dtype) ? lane_of(-infinity) : lowest_integer(dtype);
    default: throw Error("an operation without an identity is used to reduce");
  }
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result *= square;
    square *= square;
  }
  return static_cast<int64_t>(result);
}

void compute_lanes(ScalarOp op, DType from, DType to, const Operands& operands, Lane* result,
                   int count) {
  if (op == ScalarOp::Cast) {
    cast(from, to, operands[0], result, count);
  } else if (op == ScalarOp::Bitcast) {
    bitcast(from, to, operands[0], result, count);
  } else if (op == ScalarOp::Select) {
    const auto [condition, if_true, if_false] = operands;
    for (int i = 0; i < count; ++i) result[i] = condition[i] != 0 ? if_true[i] : if_false[i];
  } else if (is_floating(from)) {
    compute_reals(op, operands, result, count);
    // A double has enough digits for this second rounding to agree with f32's own arithmetic.
    if (to == DType::F32) cast_from_real(to, result, result, count);
  } else {
    compute_integers(op, operands, result, count);
    if (to != DType::I64 && to != DType::Bool) wrap_integers(to, result, result, count);
  }
}

}  // namespace strain::compiler
