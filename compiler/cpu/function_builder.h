// The LLVM function of one kernel while it is being written: control flow, registers and indices.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <map>

#include "compiler/ir/loops.h"

namespace strain::compiler {

/// The arguments of a KernelFunction.
enum class KernelArgument : uint8_t { Buffers, Symbols, Reals, Begin, End, Line };

/// The vector of points that the code at hand works on.
struct Lanes {
  int variable = -1;
  int count = 1;
  /// In a tail, how many of them are within the loop, and which.
  llvm::Value* active = nullptr;
  llvm::Value* mask = nullptr;
};

class FunctionBuilder {
 public:
  using Emit = std::function<void()>;

  FunctionBuilder(const Kernel& kernel, llvm::Function& function);

  /// Ends the function.
  void finish(llvm::Value* result);

  llvm::Value* argument(KernelArgument which) const;
  /// Element `position` of an argument that is a table, loaded once.
  llvm::Value* from_table(KernelArgument table, int position, llvm::Type* type);
  llvm::AllocaInst* new_slot(llvm::Type* type, llvm::Value* first_value = nullptr);

  llvm::Value* read(int reg);
  llvm::Value* as_vector(llvm::Value* value);

  /// The first lane's index.
  llvm::Value* index(const Index& index) { return emit_index(index, false); }
  /// A vector of every lane's, or a scalar if they are all the same. A lane past the end of the
  /// loop repeats the last one within it.
  llvm::Value* lane_indices(const Index& index) { return emit_index(index, lanes.count > 1); }

  /// Runs `body` for each value of a variable in [begin, end), which is not empty.
  void loop(int variable, llvm::Value* begin, llvm::Value* end, const Emit& body);
  /// The same, `count` lanes at a time. If any points are then left, `tail` runs once.
  void vector_loop(int variable, int count, llvm::Value* begin, llvm::Value* end, const Emit& body,
                   const Emit& tail);

  llvm::IRBuilder<> ir;
  /// An accumulator's entry is its stack slot.
  std::vector<llvm::Value*> registers;
  Lanes lanes;

 private:
  struct KnownAtom {
    Atom atom;
    bool per_lane;
    llvm::Value* value;
  };

  llvm::BasicBlock* new_block(const char* name);
  /// Emits code that later code cannot rely on having run.
  void in_scope(const Emit& emit);
  void emit_if(llvm::Value* condition, const Emit& emit);
  void emit_loop(int variable, llvm::Value* begin, llvm::Value* end, int step, const Emit& body);
  llvm::Value* lane_numbers(llvm::Type* type);
  llvm::Value* emit_variable(int variable, bool per_lane);
  llvm::Value* emit_atom(const Atom& atom, bool per_lane);
  llvm::Value* emit_index(const Index& index, bool per_lane);
  void match(llvm::Value*& left, llvm::Value*& right);

  llvm::Function& function_;
  /// Writes into the entry block, which dominates all others.
  llvm::IRBuilder<> prologue_;
  llvm::BasicBlock* start_ = nullptr;
  /// In a vector of points, the first one's.
  std::vector<llvm::Value*> variables_;
  std::map<std::pair<KernelArgument, int>, llvm::Value*> table_entries_;
  /// The divisions and clamps that have been computed on the way to the current block.
  std::vector<KnownAtom> atoms_;
};

void skip_sanitizer(llvm::Instruction* instruction);

/// Whether a value that the kernel computes goes into the index (accesses.cpp).
bool has_register(const Index& index);

/// A Load's value, and a Store or the store of an Update (accesses.cpp).
llvm::Value* emit_load(FunctionBuilder& function, const Instruction& access);
void emit_store(FunctionBuilder& function, const Instruction& access, llvm::Value* value);

}  // namespace strain::compiler
