#include "compiler/cpu/scalar_emitter.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/codegen.h"
#include "compiler/errors.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {
namespace {

using Builder = llvm::IRBuilderBase;
using llvm::Value;

bool is_signed(DType dtype) { return is_integer(dtype) && dtype != DType::U8; }

// These take and give whole registers, so that calls need no attributes about extension.
float widen_f16(uint32_t bits) { return from_f16_bits(bits); }
uint32_t narrow_to_f16(float value) { return to_f16_bits(value); }
uint32_t narrow_to_bf16(float value) { return to_bf16_bits(value); }

Value* emit_half_cast(Builder& builder, DType from, DType to, Value* x) {
  if (is_half(to)) {
    const auto* name = to == DType::F16 ? "strain_narrow_to_f16" : "strain_narrow_to_bf16";
    return builder.CreateTrunc(emit_call(builder, name, builder.getInt32Ty(), {x}),
                               builder.getInt16Ty());
  }
  Value* bits = builder.CreateZExt(x, builder.getInt32Ty());
  if (from == DType::F16)
    return emit_call(builder, "strain_widen_f16", builder.getFloatTy(), {bits});
  return builder.CreateBitCast(builder.CreateShl(bits, 16), builder.getFloatTy());
}

Value* emit_cast(Builder& builder, DType from, DType to, Value* x) {
  if (is_half(from) || is_half(to)) return emit_half_cast(builder, from, to, x);
  llvm::Type* type = x->getType()->getWithNewType(register_type(builder, to));
  Value* zero = llvm::Constant::getNullValue(x->getType());
  if (to == DType::Bool) {
    return is_floating(from) ? builder.CreateFCmpUNE(x, zero) : builder.CreateICmpNE(x, zero);
  }
  if (is_floating(from)) {
    if (is_floating(to)) return builder.CreateFPCast(x, type);
    // Through i64, so that -1.0 wraps to 255 as in eager. Out of range it would be poison.
    Value* wide = builder.CreateFPToSI(x, type->getWithNewType(builder.getInt64Ty()));
    return builder.CreateTrunc(builder.CreateFreeze(wide), type);
  }
  if (!is_floating(to)) return builder.CreateIntCast(x, type, is_signed(from));
  if (size_of(from) < 4) {
    x = builder.CreateIntCast(x, type->getWithNewType(builder.getInt32Ty()), is_signed(from));
  }
  return builder.CreateSIToFP(x, type);
}

/// Dividing by zero, and the lowest value by -1, would trap.
Value* emit_division(Builder& builder, ScalarOp op, DType dtype, Value* a, Value* b) {
  llvm::Type* type = b->getType();
  Value* one = llvm::ConstantInt::get(type, 1);
  Value* divisor = builder.CreateSelect(builder.CreateIsNull(b), one, b);
  if (!is_signed(dtype)) {
    return op == ScalarOp::Div ? builder.CreateUDiv(a, divisor) : builder.CreateURem(a, divisor);
  }
  Value* negates = builder.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(type));
  divisor = builder.CreateSelect(negates, one, divisor);
  if (op == ScalarOp::Rem) return builder.CreateSRem(a, divisor);
  return builder.CreateSelect(negates, builder.CreateNeg(a), builder.CreateSDiv(a, divisor));
}

Value* emit_integer_operation(Builder& builder, ScalarOp op, DType dtype, Value* a, Value* b) {
  const auto less = [&](Value* left, Value* right) {
    return is_signed(dtype) ? builder.CreateICmpSLT(left, right)
                            : builder.CreateICmpULT(left, right);
  };
  const auto widened = [&](Value* x) {
    return builder.CreateIntCast(x, builder.getInt64Ty(), is_signed(dtype));
  };
  switch (op) {
    case ScalarOp::Add: return builder.CreateAdd(a, b);
    case ScalarOp::Sub: return builder.CreateSub(a, b);
    case ScalarOp::Mul: return builder.CreateMul(a, b);
    case ScalarOp::Div:
    case ScalarOp::Rem: return emit_division(builder, op, dtype, a, b);
    case ScalarOp::Min: return builder.CreateSelect(less(b, a), b, a);
    case ScalarOp::Max: return builder.CreateSelect(less(a, b), b, a);
    case ScalarOp::And: return builder.CreateAnd(a, b);
    case ScalarOp::Or: return builder.CreateOr(a, b);
    case ScalarOp::Xor: return builder.CreateXor(a, b);
    case ScalarOp::ShiftLeft: return builder.CreateShl(a, builder.CreateAnd(b, 63));
    case ScalarOp::ShiftRight: return builder.CreateAShr(a, builder.CreateAnd(b, 63));
    case ScalarOp::Equal: return builder.CreateICmpEQ(a, b);
    case ScalarOp::NotEqual: return builder.CreateICmpNE(a, b);
    case ScalarOp::Less: return less(a, b);
    case ScalarOp::LessEqual:
      return is_signed(dtype) ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
    case ScalarOp::Pow:
      return builder.CreateTrunc(emit_call(builder, "strain_integer_power", builder.getInt64Ty(),
                                           {widened(a), widened(b)}),
                                 a->getType());
    default: throw Error("an operation on floats is applied to integers");
  }
}

Value* emit_real_operation(Builder& builder, ScalarOp op, DType dtype, Value* a, Value* b) {
  const auto pick_second_if = [&](Value* condition) {
    return builder.CreateSelect(builder.CreateOr(condition, builder.CreateFCmpUNO(b, b)), b, a);
  };
  switch (op) {
    case ScalarOp::Add: return builder.CreateFAdd(a, b);
    case ScalarOp::Sub: return builder.CreateFSub(a, b);
    case ScalarOp::Mul: return builder.CreateFMul(a, b);
    case ScalarOp::Div: return builder.CreateFDiv(a, b);
    case ScalarOp::Min: return pick_second_if(builder.CreateFCmpOLT(b, a));
    case ScalarOp::Max: return pick_second_if(builder.CreateFCmpOLT(a, b));
    case ScalarOp::Equal: return builder.CreateFCmpOEQ(a, b);
    case ScalarOp::NotEqual: return builder.CreateFCmpUNE(a, b);
    case ScalarOp::Less: return builder.CreateFCmpOLT(a, b);
    case ScalarOp::LessEqual: return builder.CreateFCmpOLE(a, b);
    case ScalarOp::CopySign: return builder.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, a, b);
    case ScalarOp::Neg: return builder.CreateFNeg(a);
    case ScalarOp::Abs: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a);
    case ScalarOp::Sqrt: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
    case ScalarOp::Floor: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::floor, a);
    case ScalarOp::Ceil: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::ceil, a);
    case ScalarOp::Round: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::nearbyint, a);
    case ScalarOp::Trunc: return builder.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, a);
    default: break;
  }
  std::string name(info_of(op).library_name);
  require(!name.empty(), "an operation on integers is applied to floats");
  if (dtype == DType::F32) name += 'f';
  if (b == nullptr) return emit_call(builder, name, a->getType(), {a});
  return emit_call(builder, name, a->getType(), {a, b});
}

}  // namespace

llvm::Type* register_type(Builder& builder, DType dtype) {
  if (dtype == DType::Bool) return builder.getInt1Ty();
  if (dtype == DType::F32) return builder.getFloatTy();
  if (dtype == DType::F64) return builder.getDoubleTy();
  return builder.getIntNTy(8 * size_of(dtype));
}

Value* emit_constant(Builder& builder, DType dtype, Lane lane) {
  llvm::Type* type = register_type(builder, dtype);
  if (dtype == DType::F32) return builder.CreateBitCast(builder.getInt32(f32_bits_of(lane)), type);
  if (dtype == DType::F64) return llvm::ConstantFP::get(type, real_of(lane));
  return llvm::ConstantInt::get(type, lane, is_signed(dtype));
}

Value* emit_call(Builder& builder, std::string_view name, llvm::Type* result,
                 std::initializer_list<Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (Value* argument : arguments) types.push_back(argument->getType());
  llvm::Module* module = builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module->getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), arguments);
}

Value* emit_operation(Builder& builder, ScalarOp op, DType from, DType to,
                      const std::array<Value*, 3>& operands) {
  const auto [a, b, c] = operands;
  if (op == ScalarOp::Cast) return emit_cast(builder, from, to, a);
  if (op == ScalarOp::Bitcast) {
    return builder.CreateBitCast(a, a->getType()->getWithNewType(register_type(builder, to)));
  }
  if (op == ScalarOp::Select) return builder.CreateSelect(a, b, c);
  if (is_floating(from)) return emit_real_operation(builder, op, from, a, b);
  return emit_integer_operation(builder, op, from, a, b);
}

std::vector<Helper> helpers() {
  const auto helper = [](const char* name, auto* function) {
    return Helper{name, reinterpret_cast<void*>(function)};
  };
  return {
      helper("strain_widen_f16", widen_f16),
      helper("strain_narrow_to_f16", narrow_to_f16),
      helper("strain_narrow_to_bf16", narrow_to_bf16),
      helper("strain_integer_power", integer_power),
      helper("__asan_loadN", check_read),
      helper("__asan_storeN", check_write),
  };
}

}  // namespace strain::compiler
