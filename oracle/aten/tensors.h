// Between Strain's plain data and ATen's tensors. LibTorch's headers stay inside oracle/aten/.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/outcome.h"

namespace strain::aten {

using Stack = std::vector<c10::IValue>;

at::ScalarType scalar_type_of(DType dtype);

/// Throws InputError for a dtype that the language lacks.
DType dtype_of(at::ScalarType type);
inline DType dtype_of(const at::Tensor& tensor) { return dtype_of(tensor.scalar_type()); }

inline bool is_inexact(const at::Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

/// The dtype of its shadows: f64, complex128, or the same for bool and integers.
at::ScalarType widened(at::ScalarType type);
/// As f64, or as complex128 if it is complex. It may be the tensor itself.
inline at::Tensor widened(const at::Tensor& tensor) {
  return tensor.to(tensor.is_complex() ? at::kComplexDouble : at::kDouble);
}

/// Whether it has a gradient or a tangent.
inline bool is_differentiated(const at::Tensor& tensor) {
  return tensor.requires_grad() || tensor._fw_grad(0).defined();
}

TensorView view_of(const at::Tensor& tensor);

inline const c10::StorageImpl* storage_of(const at::Tensor& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

/// Keeps a storage's address from being reused, and not its memory from being freed.
using StorageIdentity = c10::weak_intrusive_ptr<c10::StorageImpl>;

inline StorageIdentity identity_of(const at::Tensor& tensor) {
  return tensor.storage().getWeakStorageImpl();
}

/// How many elements of the tensor's dtype its storage holds.
inline int64_t storage_length(const at::Tensor& tensor) {
  return static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
}

/// A new flat tensor that holds `bytes`.
at::Tensor flat_tensor(DType dtype, const Bytes& bytes);

/// A number in a Tensor slot. Unlike a 0-d tensor, it does not widen the result's dtype.
at::Tensor wrapped_number(const at::Scalar& number);
inline bool is_wrapped_number(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

/// The elements in row-major order, complex ones as their two parts.
std::vector<double> doubles_of(const at::Tensor& tensor);

/// Calls `visit` with each of those, without a copy where it can.
void with_doubles(const at::Tensor& tensor, c10::function_ref<void(std::span<const double>)> visit);

/// Appends the defined tensors in `value`, those in lists too.
void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors);

/// `value` with each defined tensor replaced.
c10::IValue map_tensors(const c10::IValue& value,
                        c10::function_ref<at::Tensor(const at::Tensor&)> replace);

/// Calls `visit(position)` for each element, in row-major order if the tensor is contiguous. A
/// position counts elements from the start of the storage.
template <typename Visit>
void for_each_position(const at::Tensor& tensor, const Visit& visit) {
  if (tensor.is_non_overlapping_and_dense()) {
    const int64_t end = tensor.storage_offset() + tensor.numel();
    for (int64_t position = tensor.storage_offset(); position < end; ++position) visit(position);
    return;
  }
  const TensorView view = view_of(tensor);
  PositionWalker positions(view);
  for (int64_t left = tensor.numel(); left > 0; --left) visit(positions.next());
}

/// The start of an f64 or complex128 tensor's storage. Autograd does not notice writes through it.
inline double* storage_doubles(const at::Tensor& tensor) {
  TORCH_CHECK(c10::toRealValueType(tensor.scalar_type()) == at::kDouble, "a shadow is not f64");
  return static_cast<double*>(tensor.storage().mutable_data());
}

/// Calls `visit(part, size)` for each part in such a tensor's memory, which it may change. `size`
/// is the modulus of a complex element, and 0 for any other.
template <typename Visit>
void for_each_part(const at::Tensor& tensor, const Visit& visit) {
  double* storage = storage_doubles(tensor);
  if (!tensor.is_complex())
    return for_each_position(tensor, [&](int64_t p) { visit(storage[p], 0); });
  for_each_position(tensor, [&](int64_t p) {
    const double size = std::hypot(storage[2 * p], storage[2 * p + 1]);
    visit(storage[2 * p], size);
    visit(storage[2 * p + 1], size);
  });
}

std::optional<Number> number_in(const c10::IValue& value);

/// Copies tensors into a CallResult, giving each storage one number. It tells storages apart by
/// address, so the tensors must outlive it.
class Observer {
 public:
  explicit Observer(CallResult& result) : result_(result) {}

  Value observe(const c10::IValue& value);
  /// A storage that still holds `bytes`, which need not be copied then.
  void observe_unchanged(const at::Tensor& tensor, const Buffer& bytes);

 private:
  CallResult& result_;
  std::unordered_map<const c10::StorageImpl*, int> numbers_;
  /// Stand-ins for lazily conjugated or negated tensors, whose storages do not hold their values.
  std::vector<at::Tensor> resolved_;
};

}  // namespace strain::aten
