#include "compiler/cuda/codegen/scalars.h"

#include <fmt/format.h>

namespace strain::compiler::cuda {
namespace {

std::string cast_text(DType from, DType to, const std::string& x) {
  if (is_half(from)) return fmt::format("widen_{}({})", name_of(from), x);
  if (is_half(to)) return fmt::format("narrow_to_{}({})", name_of(to), x);
  if (to == DType::Bool) return x + " != 0";
  // Through i64, so that -1.0 wraps to 255 as in eager.
  const bool wraps = is_floating(from) && !is_floating(to) && to != DType::I64;
  return fmt::format("({}){}{}", name_of(to), wraps ? "(i64)" : "", x);
}

std::string bitcast_text(DType from, DType to, const std::string& x) {
  if (size_of(to) == 2) return fmt::format("({}){}", name_of(to), x);
  if (from == DType::F32) return "__float_as_int(" + x + ")";
  if (from == DType::F64) return "__double_as_longlong(" + x + ")";
  return (to == DType::F32 ? "__int_as_float(" : "__longlong_as_double(") + x + ")";
}

std::string_view symbol_of(ScalarOp op) {
  switch (op) {
    case ScalarOp::Add: return "+";
    case ScalarOp::Sub: return "-";
    case ScalarOp::Mul: return "*";
    case ScalarOp::Div: return "/";
    case ScalarOp::And: return "&";
    case ScalarOp::Or: return "|";
    case ScalarOp::Xor: return "^";
    case ScalarOp::Equal: return "==";
    case ScalarOp::NotEqual: return "!=";
    case ScalarOp::Less: return "<";
    case ScalarOp::LessEqual: return "<=";
    default: return "";
  }
}

std::string integer_text(ScalarOp op, DType dtype, const std::string& a, const std::string& b) {
  switch (op) {
    case ScalarOp::Div: return fmt::format("quotient({}, {})", a, b);
    case ScalarOp::Rem: return fmt::format("rest({}, {})", a, b);
    case ScalarOp::Pow: return fmt::format("power({}, {})", a, b);
    case ScalarOp::ShiftLeft: return fmt::format("(i64)((u64){} << ({} & 63))", a, b);
    case ScalarOp::ShiftRight: return fmt::format("{} >> ({} & 63)", a, b);
    default: break;
  }
  // Signed overflow is undefined. Narrower types are promoted, and so cannot overflow.
  const bool may_overflow = op <= ScalarOp::Mul && size_of(dtype) >= 4;
  const std::string cast = may_overflow ? fmt::format("(u{})", 8 * size_of(dtype)) : "";
  return fmt::format("({})({}{} {} {}{})", name_of(dtype), cast, a, symbol_of(op), cast, b);
}

std::string_view function_of(ScalarOp op) {
  if (op == ScalarOp::Abs) return "fabs";
  if (op == ScalarOp::Round) return "rint";
  const ScalarOpInfo& info = info_of(op);
  return info.library_name.empty() ? info.name : info.library_name;
}

}  // namespace

std::string integer_text(int64_t value) {
  return value == INT64_MIN ? "(-9223372036854775807 - 1)" : std::to_string(value);
}

std::string constant_text(DType dtype, Lane value) {
  if (dtype == DType::Bool) return value != 0 ? "true" : "false";
  if (is_half(dtype)) return fmt::format("{:#06x} /* {} */", value, lane_text(dtype, value));
  if (!is_floating(dtype)) return integer_text(value);
  std::string text = lane_text(dtype, value);
  if (!std::isfinite(real_of(value))) {
    return dtype == DType::F32
               ? fmt::format("__int_as_float((i32){:#x}) /* {} */", f32_bits_of(value), text)
               : fmt::format("__longlong_as_double((i64){:#x}) /* {} */",
                             static_cast<uint64_t>(value), text);
  }
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return dtype == DType::F32 ? text + "f" : text;
}

std::string operation_text(ScalarOp op, DType from, DType to,
                           const std::array<std::string, 3>& operands) {
  const auto& [a, b, c] = operands;
  switch (op) {
    case ScalarOp::Cast: return cast_text(from, to, a);
    case ScalarOp::Bitcast: return bitcast_text(from, to, a);
    case ScalarOp::Select: return fmt::format("{} ? {} : {}", a, b, c);
    case ScalarOp::Min: return fmt::format("minimum({}, {})", a, b);
    case ScalarOp::Max: return fmt::format("maximum({}, {})", a, b);
    case ScalarOp::Neg: return "-" + a;
    default: break;
  }
  if (!is_floating(from) && !is_comparison(op)) return integer_text(op, from, a, b);
  if (!symbol_of(op).empty()) return fmt::format("{} {} {}", a, symbol_of(op), b);
  return fmt::format("{}{}({})", function_of(op), from == DType::F32 ? "f" : "",
                     info_of(op).arity == 1 ? a : a + ", " + b);
}

std::string join_text(ScalarOp op, DType dtype) {
  return fmt::format("[]({0} a, {0} b) {{ return {1}; }}", name_of(dtype),
                     operation_text(op, dtype, dtype, {"a", "b"}));
}

}  // namespace strain::compiler::cuda
