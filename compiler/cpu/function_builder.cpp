#include "compiler/cpu/function_builder.h"

#include "compiler/cpu/scalar_emitter.h"

namespace strain::compiler {

using llvm::Value;

void skip_sanitizer(llvm::Instruction* instruction) {
  instruction->setMetadata(llvm::LLVMContext::MD_nosanitize,
                           llvm::MDNode::get(instruction->getContext(), {}));
}

FunctionBuilder::FunctionBuilder(const Kernel& kernel, llvm::Function& function)
    : ir(function.getContext()),
      registers(kernel.registers.size()),
      function_(function),
      prologue_(function.getContext()),
      variables_(kernel.extents.size()) {
  prologue_.SetInsertPoint(new_block("prologue"));
  start_ = new_block("start");
  ir.SetInsertPoint(start_);
}

void FunctionBuilder::finish(Value* result) {
  ir.CreateRet(result);
  prologue_.CreateBr(start_);
}

llvm::BasicBlock* FunctionBuilder::new_block(const char* name) {
  return llvm::BasicBlock::Create(function_.getContext(), name, &function_);
}

Value* FunctionBuilder::argument(KernelArgument which) const {
  return function_.getArg(static_cast<unsigned>(which));
}

Value* FunctionBuilder::from_table(KernelArgument table, int position, llvm::Type* type) {
  Value*& value = table_entries_[{table, position}];
  if (value == nullptr) {
    llvm::LoadInst* load =
        prologue_.CreateLoad(type, prologue_.CreateConstGEP1_64(type, argument(table), position));
    skip_sanitizer(load);
    value = load;
  }
  return value;
}

llvm::AllocaInst* FunctionBuilder::new_slot(llvm::Type* type, Value* first_value) {
  llvm::AllocaInst* slot = prologue_.CreateAlloca(type);
  if (first_value != nullptr) prologue_.CreateStore(first_value, slot);
  return slot;
}

Value* FunctionBuilder::read(int reg) {
  auto* accumulator = llvm::dyn_cast<llvm::AllocaInst>(registers[reg]);
  if (accumulator == nullptr) return registers[reg];
  return ir.CreateLoad(accumulator->getAllocatedType(), accumulator);
}

Value* FunctionBuilder::as_vector(Value* value) {
  return value->getType()->isVectorTy() ? value : ir.CreateVectorSplat(lanes.count, value);
}

void FunctionBuilder::match(Value*& left, Value*& right) {
  if (left->getType() == right->getType()) return;
  left = as_vector(left);
  right = as_vector(right);
}

Value* FunctionBuilder::lane_numbers(llvm::Type* type) {
  llvm::SmallVector<llvm::Constant*> numbers;
  for (int lane = 0; lane < lanes.count; ++lane)
    numbers.push_back(llvm::ConstantInt::get(type, lane));
  return llvm::ConstantVector::get(numbers);
}

Value* FunctionBuilder::emit_variable(int variable, bool per_lane) {
  if (!per_lane || variable != lanes.variable) return variables_[variable];
  Value* numbers = lane_numbers(ir.getInt64Ty());
  if (lanes.mask != nullptr) {
    numbers =
        ir.CreateSelect(lanes.mask, numbers, as_vector(ir.CreateSub(lanes.active, ir.getInt64(1))));
  }
  return ir.CreateAdd(as_vector(variables_[variable]), numbers);
}

Value* FunctionBuilder::emit_atom(const Atom& atom, bool per_lane) {
  if (atom.kind == Atom::Kind::Symbol)
    return from_table(KernelArgument::Symbols, atom.id, ir.getInt64Ty());
  if (atom.kind == Atom::Kind::Variable) return emit_variable(atom.id, per_lane);
  if (atom.kind == Atom::Kind::Register) return read(atom.id);
  for (const KnownAtom& known : atoms_) {
    if (known.per_lane == per_lane && known.atom == atom) return known.value;
  }
  Value* left = emit_index(atom.left, per_lane);
  Value* right = emit_index(atom.right, per_lane);
  match(left, right);
  Value* value = nullptr;
  if (atom.kind == Atom::Kind::Min || atom.kind == Atom::Kind::Max) {
    const ScalarOp op = atom.kind == Atom::Kind::Min ? ScalarOp::Min : ScalarOp::Max;
    value = emit_operation(ir, op, DType::I64, DType::I64, {left, right});
  } else {
    // With a positive divisor, a // b is ~(~a / b) for a negative a.
    Value* sign = ir.CreateAShr(left, 63);
    value = ir.CreateXor(ir.CreateSDiv(ir.CreateXor(left, sign), right), sign);
    if (atom.kind == Atom::Kind::Mod) value = ir.CreateSub(left, ir.CreateMul(value, right));
  }
  atoms_.push_back({atom, per_lane, value});
  return value;
}

Value* FunctionBuilder::emit_index(const Index& index, bool per_lane) {
  const auto join = [&](llvm::Instruction::BinaryOps op, Value*& total, Value* value) {
    if (total != nullptr) match(total, value);
    total = total == nullptr ? value : ir.CreateBinOp(op, total, value);
  };
  Value* sum = nullptr;
  for (const Term& term : index.terms()) {
    Value* value = nullptr;
    for (const Atom& atom : *term.factors)
      join(llvm::Instruction::Mul, value, emit_atom(atom, per_lane));
    if (term.coefficient != 1) join(llvm::Instruction::Mul, value, ir.getInt64(term.coefficient));
    join(llvm::Instruction::Add, sum, value);
  }
  if (sum == nullptr || index.constant() != 0)
    join(llvm::Instruction::Add, sum, ir.getInt64(index.constant()));
  return sum;
}

void FunctionBuilder::in_scope(const Emit& emit) {
  const size_t known = atoms_.size();
  emit();
  atoms_.resize(known);
}

void FunctionBuilder::emit_if(Value* condition, const Emit& emit) {
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    if (known->isOne()) in_scope(emit);
    return;
  }
  llvm::BasicBlock* then = new_block("then");
  llvm::BasicBlock* after = new_block("after");
  ir.CreateCondBr(condition, then, after);
  ir.SetInsertPoint(then);
  in_scope(emit);
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
}

void FunctionBuilder::emit_loop(int variable, Value* begin, Value* end, int step,
                                const Emit& body) {
  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* loop = new_block("loop");
  ir.CreateBr(loop);
  ir.SetInsertPoint(loop);
  llvm::PHINode* counter = ir.CreatePHI(ir.getInt64Ty(), 2);
  counter->addIncoming(begin, before);
  variables_[variable] = counter;
  in_scope(body);
  Value* next = ir.CreateNSWAdd(counter, ir.getInt64(step));
  counter->addIncoming(next, ir.GetInsertBlock());
  llvm::BasicBlock* after = new_block("after");
  ir.CreateCondBr(ir.CreateICmpSLT(next, end), loop, after);
  ir.SetInsertPoint(after);
}

void FunctionBuilder::loop(int variable, Value* begin, Value* end, const Emit& body) {
  emit_loop(variable, begin, end, 1, body);
}

void FunctionBuilder::vector_loop(int variable, int count, Value* begin, Value* end,
                                  const Emit& body, const Emit& tail) {
  // `begin` is a multiple of the count, which is a power of two.
  Value* rest = ir.CreateAnd(end, count - 1);
  Value* whole = ir.CreateSub(end, rest);
  lanes = {variable, count};
  emit_if(ir.CreateICmpSLT(begin, whole), [&] { emit_loop(variable, begin, whole, count, body); });
  if (tail) {
    emit_if(ir.CreateIsNotNull(rest), [&] {
      variables_[variable] = whole;
      lanes.active = rest;
      lanes.mask = ir.CreateICmpSLT(lane_numbers(ir.getInt32Ty()),
                                    as_vector(ir.CreateTrunc(rest, ir.getInt32Ty())));
      tail();
    });
  }
  lanes = {};
}

}  // namespace strain::compiler
