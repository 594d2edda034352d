#include "compiler/ir/scalar_op.h"

#include <cmath>

namespace strain::compiler {
namespace {

using enum ScalarOpInfo::Domain;

constexpr auto table = std::to_array<ScalarOpInfo>({
    {"cast", 1, Any},
    {"bitcast", 1, Any},
    {"select", 3, Any},
    {"add", 2, Numbers},
    {"sub", 2, Numbers},
    {"mul", 2, Numbers},
    {"div", 2, Numbers},
    {"rem", 2, Numbers, "fmod"},
    {"min", 2, Numbers},
    {"max", 2, Numbers},
    {"and", 2, Bits},
    {"or", 2, Bits},
    {"xor", 2, Bits},
    {"shift_left", 2, Words},
    {"shift_right", 2, Words},
    {"equal", 2, Computable},
    {"not_equal", 2, Computable},
    {"less", 2, Computable},
    {"less_equal", 2, Computable},
    {"pow", 2, Numbers, "pow"},
    {"atan2", 2, Floats, "atan2"},
    {"copysign", 2, Floats},
    {"neg", 1, Floats, "", [](double x) { return -x; }},
    {"abs", 1, Floats, "", ::fabs},
    {"sqrt", 1, Floats, "", ::sqrt},
    {"floor", 1, Floats, "", ::floor},
    {"ceil", 1, Floats, "", ::ceil},
    {"round", 1, Floats, "", ::nearbyint},
    {"trunc", 1, Floats, "", ::trunc},
    {"exp", 1, Floats, "exp", ::exp},
    {"exp2", 1, Floats, "exp2", ::exp2},
    {"expm1", 1, Floats, "expm1", ::expm1},
    {"log", 1, Floats, "log", ::log},
    {"log2", 1, Floats, "log2", ::log2},
    {"log1p", 1, Floats, "log1p", ::log1p},
    {"sin", 1, Floats, "sin", ::sin},
    {"cos", 1, Floats, "cos", ::cos},
    {"tanh", 1, Floats, "tanh", ::tanh},
    {"erf", 1, Floats, "erf", ::erf},
    {"log10", 1, Floats, "log10", ::log10},
    {"tan", 1, Floats, "tan", ::tan},
    {"asin", 1, Floats, "asin", ::asin},
    {"acos", 1, Floats, "acos", ::acos},
    {"atan", 1, Floats, "atan", ::atan},
    {"sinh", 1, Floats, "sinh", ::sinh},
    {"cosh", 1, Floats, "cosh", ::cosh},
    {"asinh", 1, Floats, "asinh", ::asinh},
    {"acosh", 1, Floats, "acosh", ::acosh},
    {"atanh", 1, Floats, "atanh", ::atanh},
    {"erfc", 1, Floats, "erfc", ::erfc},
    {"lgamma", 1, Floats, "lgamma", ::lgamma},
    {"j0", 1, Floats, "j0", ::j0},
    {"j1", 1, Floats, "j1", ::j1},
    {"hypot", 2, Floats, "hypot"},
});
static_assert(table.size() == static_cast<size_t>(ScalarOp::Hypot) + 1);

}  // namespace

const ScalarOpInfo& info_of(ScalarOp op) { return table[static_cast<size_t>(op)]; }

bool accepts(ScalarOp op, DType operand) {
  switch (info_of(op).domain) {
    case Any: return true;
    case Computable: return !is_half(operand);
    case Numbers: return !is_half(operand) && operand != DType::Bool;
    case Floats: return !is_half(operand) && is_floating(operand);
    case Words: return operand == DType::I64;
    case Bits: break;
  }
  return !is_floating(operand);
}

bool is_costly(ScalarOp op, DType operand) {
  return !info_of(op).library_name.empty() || (op == ScalarOp::Div && !is_floating(operand));
}

bool is_well_typed(ScalarOp op, DType result, const std::array<DType, 3>& operands) {
  const auto [first, second, third] = operands;
  if (op == ScalarOp::Cast) {
    if (is_half(first)) return result == DType::F32;
    return is_half(result) ? first == DType::F32 : first != result;
  }
  if (op == ScalarOp::Bitcast) {
    return size_of(first) == size_of(result) && is_floating(first) != is_floating(result);
  }
  if (op == ScalarOp::Select) return first == DType::Bool && second == result && third == result;
  if (!accepts(op, first) || (info_of(op).arity == 2 && second != first)) return false;
  return result == (is_comparison(op) ? DType::Bool : first);
}

}  // namespace strain::compiler
