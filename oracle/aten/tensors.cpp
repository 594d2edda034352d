#include "oracle/aten/tensors.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/List.h>
#include <ATen/ops/empty.h>

#include <cstring>

#include "graph/error.h"

namespace strain::aten {
namespace {

constexpr std::array<at::ScalarType, dtype_table.size()> scalar_types = {
    at::kBool,          at::kByte,        at::kChar,         at::kShort,        at::kInt,
    at::kLong,          at::kHalf,        at::kBFloat16,     at::kFloat,        at::kDouble,
    at::kFloat8_e4m3fn, at::kFloat8_e5m2, at::kComplexFloat, at::kComplexDouble};
static_assert(scalar_types.back() != at::ScalarType(), "a dtype lacks its type in ATen");

template <typename Read>
std::vector<double> read_doubles(const at::Tensor& tensor, const Read& read) {
  std::vector<double> values(tensor.numel() * (tensor.is_complex() ? 2 : 1));
  if (tensor.is_contiguous()) {
    auto position = tensor.storage_offset() * (tensor.is_complex() ? 2 : 1);
    for (double& value : values) value = read(position++);
  } else {
    const TensorView view = parts_of(view_of(tensor));
    PositionWalker positions(view);
    for (double& value : values) value = read(positions.next());
  }
  return values;
}

}  // namespace

at::ScalarType widened(at::ScalarType type) {
  if (at::isComplexType(type)) return at::kComplexDouble;
  return at::isFloatingType(type) ? at::kDouble : type;
}

at::ScalarType scalar_type_of(DType dtype) { return scalar_types[static_cast<size_t>(dtype)]; }

DType dtype_of(at::ScalarType type) {
  const auto found = std::ranges::find(scalar_types, type);
  if (found == scalar_types.end()) {
    throw InputError(std::string("the graph language has no dtype ") + c10::toString(type));
  }
  return static_cast<DType>(found - scalar_types.begin());
}

TensorView view_of(const at::Tensor& tensor) {
  return {dtype_of(tensor), tensor.sizes().vec(), tensor.strides().vec(), tensor.storage_offset()};
}

at::Tensor flat_tensor(DType dtype, const Bytes& bytes) {
  at::Tensor flat = at::empty({std::ssize(bytes) / size_of(dtype)}, scalar_type_of(dtype));
  if (!bytes.empty()) std::memcpy(flat.data_ptr(), bytes.data(), flat.nbytes());
  return flat;
}

at::Tensor wrapped_number(const at::Scalar& number) {
  at::Tensor tensor = c10::scalar_to_tensor(number);
  tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  return tensor;
}

std::vector<double> doubles_of(const at::Tensor& tensor) {
  if (tensor.is_conj() || tensor.is_neg())
    return doubles_of(tensor.detach().resolve_conj().resolve_neg());
  const DType part = part_of(dtype_of(tensor));
  const void* data = tensor.storage().data();
  // Nearly all are one of these two.
  if (part == DType::F64)
    return read_doubles(tensor, [=](int64_t p) { return static_cast<const double*>(data)[p]; });
  if (part == DType::F32)
    return read_doubles(tensor, [=](int64_t p) { return static_cast<const float*>(data)[p]; });
  return read_doubles(tensor, [=](int64_t p) {
    return as_double(load_element(part, static_cast<const std::byte*>(data) + p * size_of(part)));
  });
}

void with_doubles(const at::Tensor& tensor,
                  c10::function_ref<void(std::span<const double>)> visit) {
  if (tensor.scalar_type() != at::kDouble || !tensor.is_contiguous() || tensor.numel() == 0 ||
      tensor.is_neg())
    return visit(doubles_of(tensor));
  visit({storage_doubles(tensor) + tensor.storage_offset(), static_cast<size_t>(tensor.numel())});
}

void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) tensors.push_back(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) collect_tensors(item, tensors);
  }
}

c10::IValue map_tensors(const c10::IValue& value,
                        c10::function_ref<at::Tensor(const at::Tensor&)> replace) {
  if (value.isTensor()) return value.toTensor().defined() ? replace(value.toTensor()) : value;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) list.push_back(map_tensors(item, replace));
  return list;
}

std::optional<Number> number_in(const c10::IValue& value) {
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  return std::nullopt;
}

void Observer::observe_unchanged(const at::Tensor& tensor, const Buffer& bytes) {
  if (numbers_.try_emplace(storage_of(tensor), numbers_.size()).second)
    result_.storages.push_back(bytes);
}

Value Observer::observe(const c10::IValue& value) {
  if (const std::optional<Number> number = number_in(value)) {
    return std::visit([](auto plain) { return Value{plain}; }, *number);
  }
  if (!value.isTensor() || !value.toTensor().defined()) return None{};
  const at::Tensor& tensor = value.toTensor();
  if (tensor.is_conj() || tensor.is_neg())
    return observe(resolved_.emplace_back(tensor.detach().resolve_conj().resolve_neg()));
  TensorView view = view_of(tensor);
  const auto [entry, is_new] = numbers_.try_emplace(storage_of(tensor), numbers_.size());
  if (is_new) {
    const auto* data = static_cast<const std::byte*>(tensor.storage().data());
    result_.storages.emplace_back(Bytes(data, data + tensor.storage().nbytes()));
  }
  view.storage = entry->second;
  return view;
}

}  // namespace strain::aten
