// LLVM instructions for the scalar operations.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include "compiler/ir/lanes.h"

namespace llvm {
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace strain::compiler {

/// The type of a register. A bool is an i1, and an f16 or a bf16 is its bits.
llvm::Type* register_type(llvm::IRBuilderBase& builder, DType dtype);

llvm::Value* emit_constant(llvm::IRBuilderBase& builder, DType dtype, Lane lane);

/// Calls a function of the process by name.
llvm::Value* emit_call(llvm::IRBuilderBase& builder, std::string_view name, llvm::Type* result,
                       std::initializer_list<llvm::Value*> arguments);

/// The operands are all scalars, or all vectors of a multiple of the host's f32 lanes.
/// `from` is the first operand's dtype and `to` the result's.
llvm::Value* emit_operation(llvm::IRBuilderBase& builder, ScalarOp op, DType from, DType to,
                            const std::array<llvm::Value*, 3>& operands);

}  // namespace strain::compiler
