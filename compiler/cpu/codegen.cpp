#include "compiler/cpu/codegen.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <map>

#include "compiler/cpu/scalar_emitter.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;
using llvm::Value;

class KernelEmitter {
 public:
  KernelEmitter(const Kernel& kernel, llvm::Function& function)
      : kernel_(kernel),
        function_(function),
        builder_(function.getContext()),
        prologue_(function.getContext()),
        registers_(kernel.registers.size()),
        variables_(kernel.extents.size()) {}

  void run() {
    prologue_.SetInsertPoint(new_block("prologue"));
    llvm::BasicBlock* start = new_block("start");
    builder_.SetInsertPoint(start);
    emit_axes(0);
    builder_.CreateRet(succeeded_ == nullptr
                           ? static_cast<Value*>(builder_.getInt32(1))
                           : builder_.CreateLoad(builder_.getInt32Ty(), succeeded_));
    prologue_.CreateBr(start);
  }

 private:
  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(function_.getContext(), name, &function_);
  }

  static void skip_sanitizer(llvm::Instruction* instruction) {
    instruction->setMetadata(llvm::LLVMContext::MD_nosanitize,
                             llvm::MDNode::get(instruction->getContext(), {}));
  }

  /// Element `position` of the function's argument `table`, loaded once.
  Value* from_table(unsigned table, int position, llvm::Type* type) {
    Value*& value = table_entries_[{table, position}];
    if (value == nullptr) {
      llvm::LoadInst* load = prologue_.CreateLoad(
          type, prologue_.CreateConstGEP1_64(type, function_.getArg(table), position));
      skip_sanitizer(load);
      value = load;
    }
    return value;
  }

  Value* emit_atom(const Atom& atom) {
    if (atom.kind == Atom::Kind::Symbol) return from_table(1, atom.id, builder_.getInt64Ty());
    if (atom.kind == Atom::Kind::Variable) return variables_[atom.id];
    if (atom.kind == Atom::Kind::Register) return read(atom.id);
    for (const auto& [known, value] : atoms_) {
      if (*known == atom) return value;
    }
    Value* left = emit_index(atom.left);
    Value* right = emit_index(atom.right);
    Value* value = nullptr;
    if (atom.kind == Atom::Kind::Min || atom.kind == Atom::Kind::Max) {
      const ScalarOp op = atom.kind == Atom::Kind::Min ? ScalarOp::Min : ScalarOp::Max;
      value = emit_operation(builder_, op, DType::I64, DType::I64, {left, right});
    } else {
      // With a positive divisor, a // b is ~(~a / b) for a negative a.
      Value* sign = builder_.CreateAShr(left, 63);
      value = builder_.CreateXor(builder_.CreateSDiv(builder_.CreateXor(left, sign), right), sign);
      if (atom.kind == Atom::Kind::Mod) {
        value = builder_.CreateSub(left, builder_.CreateMul(value, right));
      }
    }
    atoms_.emplace_back(&atom, value);
    return value;
  }

  Value* emit_index(const Index& index) {
    Value* sum = nullptr;
    const auto add = [&](Value* value) {
      sum = sum == nullptr ? value : builder_.CreateAdd(sum, value);
    };
    for (const Term& term : index.terms()) {
      Value* value = term.coefficient == 1 ? nullptr : builder_.getInt64(term.coefficient);
      for (const Atom& atom : *term.factors) {
        value = value == nullptr ? emit_atom(atom) : builder_.CreateMul(emit_atom(atom), value);
      }
      add(value);
    }
    if (sum == nullptr || index.constant() != 0) add(builder_.getInt64(index.constant()));
    return sum;
  }

  /// Emits code that later code cannot rely on having run.
  void in_scope(const std::function<void()>& emit) {
    const size_t known = atoms_.size();
    emit();
    atoms_.resize(known);
  }

  void emit_if(Value* condition, const std::function<void()>& emit) {
    if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
      if (known->isOne()) in_scope(emit);
      return;
    }
    llvm::BasicBlock* then = new_block("then");
    llvm::BasicBlock* after = new_block("after");
    builder_.CreateCondBr(condition, then, after);
    builder_.SetInsertPoint(then);
    in_scope(emit);
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  /// `end` is a multiple of `step`, and not zero.
  void emit_loop(int variable, Value* end, int step, const std::function<void()>& emit_body) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* loop = new_block("loop");
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    llvm::PHINode* counter = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    counter->addIncoming(builder_.getInt64(0), before);
    variables_[variable] = counter;
    in_scope(emit_body);
    Value* next = builder_.CreateNSWAdd(counter, builder_.getInt64(step));
    counter->addIncoming(next, builder_.GetInsertBlock());
    llvm::BasicBlock* after = new_block("after");
    builder_.CreateCondBr(builder_.CreateICmpSLT(next, end), loop, after);
    builder_.SetInsertPoint(after);
  }

  void emit_axes(size_t depth) {
    if (depth == kernel_.axes.size()) return emit_block(kernel_.body);
    const int axis = kernel_.axes[depth];
    Value* extent = emit_index(kernel_.extents[axis]);
    if (kernel_.lanes == 1 || depth + 1 < kernel_.axes.size()) {
      return emit_loop(axis, extent, 1, [&] { emit_axes(depth + 1); });
    }
    Value* rest = builder_.CreateURem(extent, builder_.getInt64(kernel_.lanes));
    Value* whole = builder_.CreateSub(extent, rest);
    emit_if(builder_.CreateIsNotNull(whole),
            [&] { emit_loop(axis, whole, kernel_.lanes, [&] { emit_block(kernel_.body); }); });
    if (kernel_.tail.empty()) return;
    emit_if(builder_.CreateIsNotNull(rest), [&] {
      variables_[axis] = whole;
      start_tail(rest);
      emit_block(kernel_.tail);
    });
  }

  void start_tail(Value* active_lanes) {
    llvm::SmallVector<llvm::Constant*> numbers;
    for (int lane = 0; lane < kernel_.lanes; ++lane) numbers.push_back(builder_.getInt32(lane));
    active_lanes_ = active_lanes;
    mask_ = builder_.CreateICmpSLT(
        llvm::ConstantVector::get(numbers),
        as_vector(builder_.CreateTrunc(active_lanes, builder_.getInt32Ty())));
  }

  Value* as_vector(Value* value) {
    return value->getType()->isVectorTy() ? value
                                          : builder_.CreateVectorSplat(kernel_.lanes, value);
  }

  Value* read(int reg) {
    auto* accumulator = llvm::dyn_cast<llvm::AllocaInst>(registers_[reg]);
    if (accumulator == nullptr) return registers_[reg];
    return builder_.CreateLoad(accumulator->getAllocatedType(), accumulator);
  }

  struct Place {
    Value* address;
    /// Of what is loaded or stored, in which a bool is a byte.
    llvm::Type* type;
    llvm::Align alignment;
  };

  Place place_of(const Instruction& access) {
    llvm::Type* type =
        register_type(builder_, access.dtype == DType::Bool ? DType::U8 : access.dtype);
    Value* buffer = from_table(0, access.source, builder_.getPtrTy());
    Value* address = builder_.CreateGEP(type, buffer, emit_index(access.index));
    if (access.access != Access::Scalar) type = llvm::FixedVectorType::get(type, kernel_.lanes);
    return {address, type, llvm::Align(access.aligned ? vector_alignment : size_of(access.dtype))};
  }

  /// The active lanes are one range. The sanitizer's own pass would check each with a branch.
  void check_masked(const Instruction& access, Value* address) {
    if (!is_sanitized()) return;
    Value* bytes = builder_.CreateMul(active_lanes_, builder_.getInt64(size_of(access.dtype)));
    emit_call(builder_, access.kind == Kind::Load ? "__asan_loadN" : "__asan_storeN",
              builder_.getVoidTy(),
              {builder_.CreatePtrToInt(address, builder_.getInt64Ty()), bytes});
  }

  Value* emit_load(const Instruction& access, const Place& place) {
    llvm::Instruction* value = nullptr;
    if (access.access == Access::Masked) {
      check_masked(access, place.address);
      value = builder_.CreateMaskedLoad(place.type, place.address, place.alignment, mask_,
                                        llvm::Constant::getNullValue(place.type));
      skip_sanitizer(value);
    } else {
      value = builder_.CreateAlignedLoad(place.type, place.address, place.alignment);
    }
    return access.dtype == DType::Bool ? builder_.CreateIsNotNull(value) : value;
  }

  void emit_store(const Instruction& access, const Place& place, Value* value) {
    if (access.access != Access::Scalar) value = as_vector(value);
    if (access.dtype == DType::Bool) value = builder_.CreateZExt(value, place.type);
    if (access.access == Access::Masked) {
      check_masked(access, place.address);
      skip_sanitizer(builder_.CreateMaskedStore(value, place.address, place.alignment, mask_));
    } else {
      builder_.CreateAlignedStore(value, place.address, place.alignment);
    }
  }

  Value* emit_computation(const Instruction& instruction) {
    std::array<Value*, 3> operands{};
    const int arity = info_of(instruction.op).arity;
    bool has_vector = false;
    for (int i = 0; i < arity; ++i) {
      operands[i] = read(instruction.operands[i]);
      has_vector |= operands[i]->getType()->isVectorTy();
    }
    for (int i = 0; has_vector && i < arity; ++i) operands[i] = as_vector(operands[i]);
    return emit_operation(builder_, instruction.op, kernel_.registers[instruction.operands[0]],
                          instruction.dtype, operands);
  }

  Value* emit_check(const Instruction& instruction) {
    llvm::Type* flag = builder_.getInt32Ty();
    if (succeeded_ == nullptr) {
      succeeded_ = prologue_.CreateAlloca(flag);
      prologue_.CreateStore(builder_.getInt32(1), succeeded_);
    }
    Value* value = read(instruction.operands[0]);
    Value* is_inside = builder_.CreateICmpULT(value, emit_index(instruction.index));
    Value* so_far = builder_.CreateLoad(flag, succeeded_);
    builder_.CreateStore(builder_.CreateAnd(so_far, builder_.CreateZExt(is_inside, flag)),
                         succeeded_);
    return builder_.CreateSelect(is_inside, value, builder_.getInt64(0));
  }

  /// Returns the value of the instruction's result, if it has one.
  Value* emit(const Instruction& instruction) {
    const DType dtype = instruction.dtype;
    switch (instruction.kind) {
      case Kind::Constant: return emit_constant(builder_, dtype, instruction.constant);
      case Kind::Real: return from_table(2, instruction.source, builder_.getDoubleTy());
      case Kind::Position: return emit_index(instruction.index);
      case Kind::Check: return emit_check(instruction);
      case Kind::Compute: return emit_computation(instruction);
      case Kind::Load: return emit_load(instruction, place_of(instruction));
      case Kind::Accumulator: {
        Value* accumulator = prologue_.CreateAlloca(register_type(builder_, dtype));
        builder_.CreateStore(emit_constant(builder_, dtype, instruction.constant), accumulator);
        return accumulator;
      }
      case Kind::Accumulate:
        builder_.CreateStore(emit_computation(instruction), registers_[instruction.operands[0]]);
        break;
      case Kind::Store:
        emit_store(instruction, place_of(instruction), read(instruction.operands[0]));
        break;
      case Kind::Update: {
        const Place place = place_of(instruction);
        const std::array<Value*, 3> operands = {emit_load(instruction, place),
                                                read(instruction.operands[0])};
        emit_store(instruction, place,
                   emit_operation(builder_, instruction.op, dtype, dtype, operands));
        break;
      }
      case Kind::Loop:
        emit_loop(instruction.source, emit_index(kernel_.extents[instruction.source]), 1,
                  [&] { emit_block(instruction.body); });
        break;
    }
    return nullptr;
  }

  void emit_block(const Block& block) {
    for (const Instruction& instruction : block) {
      if (Value* value = emit(instruction)) registers_[instruction.result] = value;
    }
  }

  const Kernel& kernel_;
  llvm::Function& function_;
  llvm::IRBuilder<> builder_;
  /// Writes into the entry block, which dominates all others.
  llvm::IRBuilder<> prologue_;
  /// An accumulator's entry is its stack slot.
  std::vector<Value*> registers_;
  /// In a vector of points, the first one's.
  std::vector<Value*> variables_;
  std::map<std::pair<unsigned, int>, Value*> table_entries_;
  /// The divisions and clamps that have been computed on the way to the current block.
  std::vector<std::pair<const Atom*, Value*>> atoms_;
  Value* active_lanes_ = nullptr;
  Value* mask_ = nullptr;
  Value* succeeded_ = nullptr;
};

}  // namespace

void emit_kernel(const Kernel& kernel, const std::string& name, llvm::Module& module) {
  llvm::Type* pointer = llvm::PointerType::getUnqual(module.getContext());
  llvm::FunctionType* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(module.getContext()),
                                                     {pointer, pointer, pointer}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  function->getArg(0)->setName("buffers");
  function->getArg(1)->setName("symbols");
  function->getArg(2)->setName("reals");
  function->addFnAttr(llvm::Attribute::NoUnwind);
  if (is_sanitized()) {
    function->addFnAttr(llvm::Attribute::SanitizeAddress);
    // A report's stack trace is walked by frame pointers.
    function->addFnAttr("frame-pointer", "all");
  }
  KernelEmitter(kernel, *function).run();
}

}  // namespace strain::compiler
