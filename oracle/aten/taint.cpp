#include "oracle/aten/taint.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace strain::aten {

Mask all_elements() { return at::ones({}, at::kBool); }

Mask either(const Mask& left, const Mask& right) {
  if (!left.defined()) return right;
  return right.defined() ? left.logical_or(right) : left;
}

Mask Taint::mask_of(const at::Tensor& tensor) const {
  const auto found = marks_.find(storage_of(tensor));
  if (found == marks_.end()) return {};
  const std::vector<bool>& bytes = found->second.bytes;
  const Mask mask = at::zeros(tensor.sizes(), at::kBool);
  bool* next = mask.data_ptr<bool>();
  bool any = false;
  const size_t size = tensor.itemsize();
  for (const size_t position : element_positions(view_of(tensor))) {
    for (size_t b = position * size; b < std::min((position + 1) * size, bytes.size()); ++b) {
      *next = *next || bytes[b];
    }
    any |= *next++;
  }
  return any ? mask : Mask();
}

void Taint::set(const at::Tensor& tensor, const Mask& mask) {
  if (!mask.defined() && !marks_.contains(storage_of(tensor))) return;
  Marks& marks = marks_[storage_of(tensor)];
  marks.storage = identity_of(tensor);
  marks.bytes.resize(tensor.storage().nbytes());
  const Mask dense = mask.defined() ? mask.expand(tensor.sizes()).contiguous() : mask;
  const bool* next = dense.defined() ? dense.data_ptr<bool>() : nullptr;
  const auto size = static_cast<int64_t>(tensor.itemsize());
  for (int64_t position : element_positions(view_of(tensor))) {
    std::fill_n(marks.bytes.begin() + position * size, size, next != nullptr && *next++);
  }
}

void Taint::add(const at::Tensor& tensor, const Mask& mask) {
  if (mask.defined()) set(tensor, either(mask_of(tensor), mask));
}

std::vector<Mask> Taint::propagate(const Step& step) const {
  const auto each_product = [&](const Mask& mask) {
    return std::vector<Mask>(step.products.size(), mask);
  };
  if (marks_.empty() || step.overload.family == Family::Factory) return each_product({});

  if (step.overload.is_pointwise()) {
    Mask mask;
    for (const at::Tensor& tensor : step.tensors({Role::Data, Role::Updated, Role::Index})) {
      mask = either(mask, mask_of(tensor));
    }
    return each_product(mask);
  }
  const auto is_marked = [&](const at::Tensor& tensor) { return mask_of(tensor).defined(); };
  if (std::ranges::any_of(step.tensors({Role::Index}), is_marked))
    return each_product(all_elements());
  if (std::ranges::none_of(step.operands(), is_marked)) return each_product({});
  if (step.rounding != Rounding::Copy) return each_product(all_elements());
  try {
    return copy_marks(step);
  } catch (const std::exception&) {
    return each_product(all_elements());
  }
}

/// An operator that only moves elements moves their marks in just the same way.
std::vector<Mask> Taint::copy_marks(const Step& step) const {
  const auto as_numbers = [&](const at::Tensor& tensor) {
    const Mask mask = mask_of(tensor);
    return mask.defined() ? mask.to(at::kFloat) : at::zeros(tensor.sizes(), at::kFloat);
  };
  Stack arguments = step.arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Role role = step.roles[i];
    if (arguments[i].isNone() || role == Role::Index || role == Role::Other) continue;
    if (role == Role::Number) {
      arguments[i] = 0;
    } else if (role == Role::DType) {
      arguments[i] = at::kFloat;
    } else {
      arguments[i] = map_tensors(arguments[i], as_numbers);
    }
  }
  std::vector<Mask> masks = step.products_in(arguments, step.overload.call(arguments));
  TORCH_CHECK(masks.size() == step.products.size(), "the marks gave other results");
  for (size_t i = 0; i < masks.size(); ++i) {
    TORCH_CHECK(masks[i].sizes() == step.products[i].tensor.sizes(), "the marks gave other shapes");
    masks[i] = masks[i].ne(0);
  }
  return masks;
}

}  // namespace strain::aten
