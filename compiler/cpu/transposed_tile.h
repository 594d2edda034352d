// Turns the lane-by-lane load of a transposed operand into vector loads and shuffles.
#pragma once

#include "compiler/cpu/function_builder.h"

namespace strain::compiler {

/// What one load reads in a whole round of a kernel's last two axes, transposed on the stack.
class TransposedTile {
 public:
  /// Emits the copy, which must come just before the loops of those axes. Gives nothing unless
  /// `load` is consecutive along the outer one, and both are short and of even length.
  static std::optional<TransposedTile> stage(FunctionBuilder& function, const Kernel& kernel,
                                             const Instruction& load);

  /// The load's value in the kernel's body.
  llvm::Value* read(FunctionBuilder& function) const;

 private:
  TransposedTile(llvm::Value* slot, llvm::Type* element, Index position)
      : slot_(slot), element_(element), position_(std::move(position)) {}

  llvm::Value* slot_;
  llvm::Type* element_;
  Index position_;
};

}  // namespace strain::compiler
