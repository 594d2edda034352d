// Loads and stores: of one element, of a vector, under a mask, or lane by lane.
#include "compiler/cpu/function_builder.h"
#include "compiler/cpu/scalar_emitter.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {
namespace {

using llvm::Value;

class AccessEmitter {
 public:
  AccessEmitter(FunctionBuilder& function, const Instruction& access)
      : function_(function),
        ir_(function.ir),
        lanes_(function.lanes),
        access_(access),
        element_(register_type(ir_, access.dtype == DType::Bool ? DType::U8 : access.dtype)),
        alignment_(access.aligned ? vector_alignment : size_of(access.dtype)) {}

  /// Of what is loaded or stored, in which a bool is a byte.
  llvm::Type* type() const {
    return access_.access == Access::Scalar ? element_
                                            : llvm::FixedVectorType::get(element_, lanes_.count);
  }

  Value* load() {
    if (access_.access == Access::Strided) {
      Value* vector = llvm::PoisonValue::get(type());
      const std::vector<Value*> addresses = lane_addresses();
      for (int lane = 0; lane < lanes_.count; ++lane)
        vector = ir_.CreateInsertElement(
            vector, ir_.CreateAlignedLoad(element_, addresses[lane], alignment_), lane);
      return vector;
    }
    Value* address = address_at(function_.index(access_.index));
    if (!is_masked()) return ir_.CreateAlignedLoad(type(), address, alignment_);
    check_active_lanes("__asan_loadN", address);
    llvm::Instruction* value = ir_.CreateMaskedLoad(type(), address, alignment_, lanes_.mask,
                                                    llvm::Constant::getNullValue(type()));
    skip_sanitizer(value);
    return value;
  }

  void store(Value* value) {
    if (access_.access == Access::Strided) {
      const std::vector<Value*> addresses = lane_addresses();
      // Backwards: lanes past the end share the last real lane's address, and it must win.
      for (int lane = lanes_.count; lane-- > 0;)
        ir_.CreateAlignedStore(ir_.CreateExtractElement(value, lane), addresses[lane], alignment_);
      return;
    }
    Value* address = address_at(function_.index(access_.index));
    if (is_masked()) {
      check_active_lanes("__asan_storeN", address);
      skip_sanitizer(ir_.CreateMaskedStore(value, address, alignment_, lanes_.mask));
    } else {
      ir_.CreateAlignedStore(value, address, alignment_);
    }
  }

 private:
  /// A loop has one body, which is masked in its last round.
  bool is_masked() const { return access_.access == Access::Masked && lanes_.mask != nullptr; }

  Value* address_at(Value* index) {
    return ir_.CreateGEP(
        element_, function_.from_table(KernelArgument::Buffers, access_.source, ir_.getPtrTy()),
        index);
  }

  std::vector<Value*> lane_addresses() {
    std::vector<Value*> addresses;
    const std::optional<Index> step = slope(access_.index, lanes_.variable);
    if (step && step->is_constant() && !has_register(access_.index) && lanes_.mask == nullptr) {
      Value* first = address_at(function_.index(access_.index));
      for (int lane = 0; lane < lanes_.count; ++lane)
        addresses.push_back(ir_.CreateGEP(element_, first, ir_.getInt64(lane * step->constant())));
      return addresses;
    }
    Value* indices = function_.as_vector(function_.lane_indices(access_.index));
    for (int lane = 0; lane < lanes_.count; ++lane)
      addresses.push_back(address_at(ir_.CreateExtractElement(indices, lane)));
    return addresses;
  }

  /// They are one range. The sanitizer's own pass would check each with a branch.
  void check_active_lanes(const char* checker, Value* address) {
    if (!is_sanitized()) return;
    Value* bytes = ir_.CreateMul(lanes_.active, ir_.getInt64(size_of(access_.dtype)));
    emit_call(ir_, checker, ir_.getVoidTy(),
              {ir_.CreatePtrToInt(address, ir_.getInt64Ty()), bytes});
  }

  FunctionBuilder& function_;
  llvm::IRBuilder<>& ir_;
  const Lanes& lanes_;
  const Instruction& access_;
  llvm::Type* element_;
  llvm::Align alignment_;
};

}  // namespace

bool has_register(const Index& index) {
  return any_leaf(index, [](const Atom& leaf) { return leaf.kind == Atom::Kind::Register; });
}

Value* emit_load(FunctionBuilder& function, const Instruction& access) {
  Value* value = AccessEmitter(function, access).load();
  return access.dtype == DType::Bool ? function.ir.CreateIsNotNull(value) : value;
}

void emit_store(FunctionBuilder& function, const Instruction& access, Value* value) {
  AccessEmitter emitter(function, access);
  if (access.access != Access::Scalar) value = function.as_vector(value);
  emitter.store(access.dtype == DType::Bool ? function.ir.CreateZExt(value, emitter.type())
                                            : value);
}

}  // namespace strain::compiler
