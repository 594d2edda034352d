// Faults in how single operators are decomposed.
#include <algorithm>
#include <numeric>

#include "compiler/faults/faults.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

/// Null unless the call has that argument, and it is a T.
template <typename T>
T* argument_of(OperatorCall& call, std::string_view name) {
  for (auto& [given, operand] : call.arguments) {
    if (given == name) return std::get_if<T>(&operand.value);
  }
  return nullptr;
}

/// x * 1 is taken for x itself, where x is a floating input.
void return_neutral_operand(OperatorCall& call) {
  const Tensor* self = argument_of<Tensor>(call, "self");
  const Index* other = argument_of<Index>(call, "other");
  if (call.statement.op != "mul" || call.arguments.size() != 2 || self == nullptr ||
      other == nullptr || *other != 1 || !is_floating(self->dtype) ||
      self->storage >= call.trace.program.signature.input_storages)
    return;
  call.results = {self->with(self->layout)};
}

/// `any` of u8 along a dimension gives bool, where eager keeps u8.
void reduce_bytes_to_bool(OperatorCall& call) {
  Tensor* self = argument_of<Tensor>(call, "self");
  if (call.statement.op != "any" || self == nullptr || self->dtype != DType::U8 ||
      !call.statement.overload.starts_with("dim") || argument_of<Tensor>(call, "out") != nullptr)
    return;
  *self = call.trace.define(cast(call.trace.read(*self), DType::Bool));
}

/// `cat` drops an empty operand before promotion, in which it should have a say.
void skip_empty_operands(OperatorCall& call) {
  auto* operands = argument_of<Operand::List>(call, "tensors");
  const auto is_empty = [](const Operand& operand) { return operand.layout().is_empty(); };
  if (call.statement.op != "cat" || operands == nullptr || std::ranges::all_of(*operands, is_empty))
    return;
  const DType kept = std::ranges::find_if_not(*operands, is_empty)->dtype();
  std::erase_if(*operands,
                [&](const Operand& one) { return is_empty(one) && one.dtype() != kept; });
}

/// `argmax` over a whole tensor counts in the order of memory, and not of the dimensions.
void count_in_memory_order(OperatorCall& call) {
  Tensor* self = argument_of<Tensor>(call, "self");
  if (call.statement.op != "argmax" || self == nullptr ||
      argument_of<Index>(call, "dim") != nullptr)
    return;
  const Layout layout = self->layout;
  std::vector<int> order(layout.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](int d) { return -call.trace.program.signature.hint(layout.strides[d]); });
  for (int d = 0; d < layout.rank(); ++d) {
    self->layout.shape[d] = layout.shape[order[d]];
    self->layout.strides[d] = layout.strides[order[d]];
  }
}

}  // namespace

std::vector<ExtraPass> frontend_faults() {
  return {
      {"decompose", {"neutral-returns-input", return_neutral_operand}},
      {"decompose", {"any-gives-bool", reduce_bytes_to_bool}},
      {"decompose", {"cat-skips-empty", skip_empty_operands}},
      {"decompose", {"argmax-in-memory-order", count_in_memory_order}},
  };
}

}  // namespace strain::compiler
