// The operations on single elements, which both IRs share.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/dtype.h"

namespace strain::compiler {

/// Operands have one dtype, apart from Select's bool condition. Only the first three take f16 and
/// bf16, and Cast converts those to and from f32 alone. Integers wrap.
enum class ScalarOp : uint8_t {
  Cast,     ///< A float that the integer dtype cannot hold gives an unspecified value.
  Bitcast,  ///< Between a float and the signed integer of its size.
  Select,   ///< condition, if true, if false
  Add,
  Sub,
  Mul,
  Div,  ///< Integers round toward zero, and dividing one by zero gives an unspecified value.
  Rem,  ///< Has the sign of the dividend.
  Min,  ///< Min and Max propagate NaN, and give the first of equal operands.
  Max,
  And,
  Or,
  Xor,
  ShiftLeft,  ///< The shifts take i64 alone, and their count modulo 64.
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Pow,
  Atan2,
  CopySign,
  Neg,
  Abs,
  Sqrt,
  Floor,
  Ceil,
  Round,  ///< Ties go to even.
  Trunc,
  Exp,
  Exp2,
  Expm1,
  Log,
  Log2,
  Log1p,
  Sin,
  Cos,
  Tanh,
  Erf,
  Log10,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
  Erfc,
  Lgamma,
  J0,
  J1,
  Hypot,
};

struct ScalarOpInfo {
  enum class Domain : uint8_t { Any, Computable, Numbers, Floats, Bits, Words };

  std::string_view name;
  int arity;
  Domain domain;
  /// The C library's function for doubles, if machine code has to call one. For floats it is
  /// that name with an "f" appended.
  std::string_view library_name;
  /// What an operation on one float computes.
  double (*function)(double);
};

const ScalarOpInfo& info_of(ScalarOp op);

bool accepts(ScalarOp op, DType operand);

constexpr bool is_comparison(ScalarOp op) {
  return op >= ScalarOp::Equal && op <= ScalarOp::LessEqual;
}

/// Whether it takes a call or an integer division, and not just a few instructions.
bool is_costly(ScalarOp op, DType operand);

/// Whether `op` turns operands of the dtypes given into `result`. Unused operands are ignored.
bool is_well_typed(ScalarOp op, DType result, const std::array<DType, 3>& operands);

}  // namespace strain::compiler
