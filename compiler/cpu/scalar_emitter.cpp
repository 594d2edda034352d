#include "compiler/cpu/scalar_emitter.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/codegen.h"
#include "compiler/cpu/jit.h"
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

llvm::Type* shaped_like(Value* x, llvm::Type* element) {
  return x->getType()->getWithNewType(element);
}

/// Calls a function on each lane, or on the scalars. All arguments have one shape.
Value* call_by_lane(Builder& builder, std::string_view name, llvm::Type* result, Value* a,
                    Value* b = nullptr) {
  const auto call = [&](Value* x, Value* y) {
    return y == nullptr ? emit_call(builder, name, result, {x})
                        : emit_call(builder, name, result, {x, y});
  };
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(a->getType());
  if (vector == nullptr) return call(a, b);
  Value* results = llvm::PoisonValue::get(shaped_like(a, result));
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    Value* second = b == nullptr ? nullptr : builder.CreateExtractElement(b, lane);
    results = builder.CreateInsertElement(
        results, call(builder.CreateExtractElement(a, lane), second), lane);
  }
  return results;
}

/// A function of libm. A vector goes through SLEEF, a register at a time, if it has the function.
Value* emit_math_call(Builder& builder, std::string name, DType dtype, Value* a, Value* b) {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(a->getType());
  const std::string vector_name = vector != nullptr ? vector_function_name(name, dtype) : "";
  if (vector == nullptr ||
      std::ranges::count(vector_functions(), vector_name, &Helper::name) == 0) {
    if (dtype == DType::F32) name += 'f';
    return call_by_lane(builder, name, register_type(builder, dtype), a, b);
  }
  const auto width = static_cast<unsigned>(host_cpu().vector_bytes / size_of(dtype));
  llvm::SmallVector<Value*> parts;
  for (unsigned first = 0; first < vector->getNumElements(); first += width) {
    const auto part_of = [&](Value* x) {
      return builder.CreateShuffleVector(x, llvm::createSequentialMask(first, width, 0));
    };
    Value* x = part_of(a);
    parts.push_back(b == nullptr ? emit_call(builder, vector_name, x->getType(), {x})
                                 : emit_call(builder, vector_name, x->getType(), {x, part_of(b)}));
  }
  return parts.size() == 1 ? parts[0] : llvm::concatenateVectors(builder, parts);
}

/// To nearest, ties to even: the bit that would be last decides which way a tie is pushed.
Value* narrow_to_bf16(Builder& builder, Value* x) {
  llvm::Type* words = shaped_like(x, builder.getInt32Ty());
  Value* bits = builder.CreateBitCast(x, words);
  Value* push = builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1),
                                  llvm::ConstantInt::get(words, 0x7fff));
  Value* rounded =
      builder.CreateSelect(builder.CreateFCmpUNO(x, x), llvm::ConstantInt::get(words, 0x7fc00000),
                           builder.CreateAdd(bits, push));
  return builder.CreateTrunc(builder.CreateLShr(rounded, 16), shaped_like(x, builder.getInt16Ty()));
}

Value* emit_half_cast(Builder& builder, DType from, DType to, Value* x) {
  llvm::Type* floats = shaped_like(x, builder.getFloatTy());
  llvm::Type* halves = shaped_like(x, builder.getHalfTy());
  llvm::Type* shorts = shaped_like(x, builder.getInt16Ty());
  if (to == DType::BF16) return narrow_to_bf16(builder, x);
  if (to == DType::F16) {
    if (host_cpu().converts_f16)
      return builder.CreateBitCast(builder.CreateFPTrunc(x, halves), shorts);
    return builder.CreateTrunc(
        call_by_lane(builder, "strain_narrow_to_f16", builder.getInt32Ty(), x), shorts);
  }
  if (from == DType::F16 && host_cpu().converts_f16)
    return builder.CreateFPExt(builder.CreateBitCast(x, halves), floats);
  Value* bits = builder.CreateZExt(x, shaped_like(x, builder.getInt32Ty()));
  if (from == DType::F16)
    return call_by_lane(builder, "strain_widen_f16", builder.getFloatTy(), bits);
  return builder.CreateBitCast(builder.CreateShl(bits, 16), floats);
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
    return builder.CreateIntCast(x, shaped_like(x, builder.getInt64Ty()), is_signed(dtype));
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
      return builder.CreateTrunc(call_by_lane(builder, "strain_integer_power", builder.getInt64Ty(),
                                              widened(a), widened(b)),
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
  const std::string name(info_of(op).library_name);
  require(!name.empty(), "an operation on integers is applied to floats");
  return emit_math_call(builder, name, dtype, a, b);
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
  std::vector<Helper> all = {
      helper("strain_widen_f16", widen_f16),         helper("strain_narrow_to_f16", narrow_to_f16),

      helper("strain_integer_power", integer_power), helper("__asan_loadN", check_read),
      helper("__asan_storeN", check_write),
  };
  all.insert(all.end(), vector_functions().begin(), vector_functions().end());
  return all;
}

}  // namespace strain::compiler
