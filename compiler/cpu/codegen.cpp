#include "compiler/cpu/codegen.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/function_builder.h"
#include "compiler/cpu/scalar_emitter.h"
#include "compiler/cpu/transposed_tile.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;
using llvm::Value;

class KernelEmitter {
 public:
  KernelEmitter(const Kernel& kernel, llvm::Function& function)
      : kernel_(kernel), function_(kernel, function), ir_(function_.ir) {
    if (!is_sanitized()) return;
    for_each_instruction(kernel, [&](const Instruction& instruction) {
      lines_.emplace(&instruction, static_cast<int>(lines_.size()) + 1);
    });
  }

  void run() {
    emit_axes(0);
    function_.finish(succeeded_ == nullptr ? static_cast<Value*>(ir_.getInt32(1))
                                           : ir_.CreateLoad(ir_.getInt32Ty(), succeeded_));
  }

 private:
  void emit_axes(size_t depth) {
    if (depth == kernel_.axes.size()) return emit_block(kernel_.body);
    // The first axis is cut into slices, so it is never a tile's side.
    if (depth > 0 && depth + 2 == kernel_.axes.size()) stage_tiles();
    const int axis = kernel_.axes[depth];
    Value* begin = depth == 0 ? function_.argument(KernelArgument::Begin) : ir_.getInt64(0);
    Value* end = depth == 0 ? function_.argument(KernelArgument::End)
                            : function_.index(kernel_.extents[axis]);
    if (kernel_.lanes == 1 || depth + 1 < kernel_.axes.size())
      return function_.loop(axis, begin, end, [&] { emit_axes(depth + 1); });
    FunctionBuilder::Emit tail;
    if (!kernel_.tail.empty()) tail = [&] { emit_block(kernel_.tail); };
    function_.vector_loop(axis, kernel_.lanes, begin, end, [&] { emit_block(kernel_.body); }, tail);
  }

  void note_line(const Instruction& instruction) {
    if (!is_sanitized() || !instruction.touches_memory()) return;
    skip_sanitizer(ir_.CreateStore(ir_.getInt32(lines_.at(&instruction)),
                                   function_.argument(KernelArgument::Line), true));
  }

  void stage_tiles() {
    for (const Instruction& instruction : kernel_.body) {
      if (instruction.access == Access::Strided) note_line(instruction);
      if (auto tile = TransposedTile::stage(function_, kernel_, instruction))
        tiles_.emplace(&instruction, std::move(*tile));
    }
  }

  void emit_loop(const Instruction& loop) {
    Value* end = function_.index(kernel_.extents[loop.source]);
    const auto body = [&] { emit_block(loop.body); };
    if (loop.lanes == 1) return function_.loop(loop.source, ir_.getInt64(0), end, body);

    // Each accumulator makes way for a vector of partial ones, which are folded into it afterwards.
    std::vector<std::pair<const Instruction*, Value*>> totals;
    for (const Instruction& step : loop.body) {
      // A reduction over one element has its accumulator inside the loop.
      if (step.kind != Kind::Accumulate ||
          std::ranges::count(loop.body, step.operands[0], &Instruction::result) > 0)
        continue;
      Value* identity = emit_constant(ir_, step.dtype, identity_of(step.op, step.dtype));
      Value* partial = new_accumulator(ir_.CreateVectorSplat(loop.lanes, identity));
      totals.emplace_back(&step, std::exchange(function_.registers[step.operands[0]], partial));
    }
    function_.vector_loop(loop.source, loop.lanes, ir_.getInt64(0), end, body, body);
    for (const auto& [step, total] : totals) {
      const int reg = step->operands[0];
      Value* folded = fold_lanes(*step, function_.read(reg), loop.lanes);
      function_.registers[reg] = total;
      ir_.CreateStore(join(*step, function_.read(reg), folded), total);
    }
  }

  Value* join(const Instruction& step, Value* left, Value* right) {
    return emit_operation(ir_, step.op, step.dtype, step.dtype, {left, right});
  }

  Value* fold_lanes(const Instruction& step, Value* vector, int lanes) {
    for (int half = lanes / 2; half > 1; half /= 2) {
      vector = join(step, ir_.CreateShuffleVector(vector, llvm::createSequentialMask(0, half, 0)),
                    ir_.CreateShuffleVector(vector, llvm::createSequentialMask(half, half, 0)));
    }
    return join(step, ir_.CreateExtractElement(vector, uint64_t{0}),
                ir_.CreateExtractElement(vector, 1));
  }

  Value* new_accumulator(Value* first_value) {
    Value* slot = function_.new_slot(first_value->getType());
    ir_.CreateStore(first_value, slot);
    return slot;
  }

  Value* emit_computation(const Instruction& instruction) {
    std::array<Value*, 3> operands{};
    const int arity = info_of(instruction.op).arity;
    bool has_vector = false;
    for (int i = 0; i < arity; ++i) {
      operands[i] = function_.read(instruction.operands[i]);
      has_vector |= operands[i]->getType()->isVectorTy();
    }
    for (int i = 0; has_vector && i < arity; ++i) operands[i] = function_.as_vector(operands[i]);
    return emit_operation(ir_, instruction.op, kernel_.registers[instruction.operands[0]],
                          instruction.dtype, operands);
  }

  void emit_accumulation(const Instruction& instruction) {
    const int reg = instruction.operands[0];
    Value* value = emit_computation(instruction);
    if (Value* mask = function_.lanes.mask)
      value = ir_.CreateSelect(mask, value, function_.read(reg));
    ir_.CreateStore(value, function_.registers[reg]);
  }

  Value* emit_check(const Instruction& instruction) {
    llvm::Type* flag = ir_.getInt32Ty();
    if (succeeded_ == nullptr) succeeded_ = function_.new_slot(flag, ir_.getInt32(1));
    Value* value = function_.read(instruction.operands[0]);
    Value* is_inside = ir_.CreateICmpULT(value, function_.index(instruction.index));
    Value* so_far = ir_.CreateLoad(flag, succeeded_);
    ir_.CreateStore(ir_.CreateAnd(so_far, ir_.CreateZExt(is_inside, flag)), succeeded_);
    return ir_.CreateSelect(is_inside, value, ir_.getInt64(0));
  }

  /// Returns the value of the instruction's result, if it has one.
  Value* emit(const Instruction& instruction) {
    switch (instruction.kind) {
      case Kind::Constant: return emit_constant(ir_, instruction.dtype, instruction.constant);
      case Kind::Real:
        return function_.from_table(KernelArgument::Reals, instruction.source, ir_.getDoubleTy());
      case Kind::Position: return function_.lane_indices(instruction.index);
      case Kind::Check: return emit_check(instruction);
      case Kind::Compute: return emit_computation(instruction);
      case Kind::Load: {
        const auto tile = tiles_.find(&instruction);
        return tile != tiles_.end() ? tile->second.read(function_)
                                    : emit_load(function_, instruction);
      }
      case Kind::Accumulator: {
        Value* first = emit_constant(ir_, instruction.dtype, instruction.constant);
        return new_accumulator(function_.lanes.count > 1 ? function_.as_vector(first) : first);
      }
      case Kind::Accumulate: emit_accumulation(instruction); break;
      case Kind::Store:
        emit_store(function_, instruction, function_.read(instruction.operands[0]));
        break;
      case Kind::Update:
        emit_store(function_, instruction,
                   join(instruction, emit_load(function_, instruction),
                        function_.read(instruction.operands[0])));
        break;
      case Kind::Loop: emit_loop(instruction); break;
    }
    return nullptr;
  }

  void emit_block(const Block& block) {
    for (const Instruction& instruction : block) {
      note_line(instruction);
      if (Value* value = emit(instruction)) function_.registers[instruction.result] = value;
    }
  }

  const Kernel& kernel_;
  FunctionBuilder function_;
  llvm::IRBuilder<>& ir_;
  Value* succeeded_ = nullptr;
  std::map<const Instruction*, TransposedTile> tiles_;
  std::map<const Instruction*, int> lines_;
};

}  // namespace

void emit_kernel(const Kernel& kernel, const std::string& name, llvm::Module& module) {
  llvm::Type* pointer = llvm::PointerType::getUnqual(module.getContext());
  llvm::Type* number = llvm::Type::getInt64Ty(module.getContext());
  llvm::FunctionType* type =
      llvm::FunctionType::get(llvm::Type::getInt32Ty(module.getContext()),
                              {pointer, pointer, pointer, number, number, pointer}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  constexpr std::array argument_names = {"buffers", "symbols", "reals", "begin", "end", "line"};
  for (unsigned i = 0; i < argument_names.size(); ++i)
    function->getArg(i)->setName(argument_names[i]);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  if (is_sanitized()) {
    function->addFnAttr(llvm::Attribute::SanitizeAddress);
    // A report's stack trace is walked by frame pointers.
    function->addFnAttr("frame-pointer", "all");
  }
  KernelEmitter(kernel, *function).run();
}

}  // namespace strain::compiler
