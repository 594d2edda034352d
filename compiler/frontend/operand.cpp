#include "compiler/frontend/operand.h"

#include <algorithm>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

int category_of(DType dtype) {
  if (dtype == DType::Bool) return 0;
  return is_floating(dtype) ? 2 : 1;
}

}  // namespace

DType Operand::dtype() const {
  if (const auto* tensor = get_if<Tensor>()) return tensor->dtype;
  if (is<bool>()) return DType::Bool;
  if (is<Index>()) return DType::I64;
  require(is<Real>(), "an argument is neither a tensor nor a number");
  return get_if<Real>()->is_read ? get_if<Real>()->node->dtype() : DType::F64;
}

const Layout& Operand::layout() const {
  static const Layout of_number;
  const auto* tensor = get_if<Tensor>();
  return tensor != nullptr ? tensor->layout : of_number;
}

DType promote_types(DType left, DType right) {
  const auto [low, high] = std::minmax(left, right);
  if (low == DType::U8 && high == DType::I8) return DType::I16;
  if (low == DType::F16 && high == DType::BF16) return DType::F32;
  return high;
}

DType result_type(const Operand::List& operands) {
  // Tensors with dimensions, tensors without, numbers.
  std::array<std::optional<DType>, 3> groups;
  for (const Operand& operand : operands) {
    if (operand.is<None>()) continue;
    size_t group = 2;
    if (operand.is<Tensor>()) group = operand.layout().rank() > 0 ? 0 : 1;
    const DType dtype =
        operand.is<Real>() && is_floating(operand.dtype()) ? DType::F32 : operand.dtype();
    groups[group] = promote_types(groups[group].value_or(dtype), dtype);
  }
  std::optional<DType> result;
  for (const std::optional<DType>& dtype : groups) {
    if (dtype && (!result || category_of(*dtype) > category_of(*result))) result = dtype;
  }
  require(result.has_value(), "an operator has no operands");
  return *result;
}

}  // namespace strain::compiler
