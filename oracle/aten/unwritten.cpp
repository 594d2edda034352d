#include "oracle/aten/unwritten.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <span>

#include "oracle/aten/guard_zones.h"

namespace strain::aten {
namespace {

/// Whether the element at a position of the tensor's storage is nothing but `fill`.
auto filled_with(const at::Tensor& tensor, Fill fill) {
  return [bytes = static_cast<const unsigned char*>(tensor.storage().data()),
          size = tensor.itemsize(), byte = static_cast<unsigned char>(fill)](size_t position) {
    return std::ranges::all_of(std::span(bytes + position * size, size),
                               [&](unsigned char found) { return found == byte; });
  };
}

}  // namespace

Mask unwritten_elements(const at::Tensor& declared, const at::Tensor& shadow) {
  const auto is_unwritten_in_shadow = filled_with(shadow, Fill::Shadow);
  bool any = false;
  for_each_position(shadow, [&](int64_t position) { any |= is_unwritten_in_shadow(position); });
  if (!any || shadow.sizes() != declared.sizes()) return {};

  // Either fill alone may be a true result.
  const auto is_unwritten_in_declared = filled_with(declared, Fill::Declared);
  Mask mask = at::zeros(declared.sizes(), at::kBool);
  std::ranges::transform(element_positions(view_of(declared)), element_positions(view_of(shadow)),
                         mask.data_ptr<bool>(), [&](int64_t in_declared, int64_t in_shadow) {
                           return is_unwritten_in_declared(in_declared) &&
                                  is_unwritten_in_shadow(in_shadow);
                         });
  return mask;
}

}  // namespace strain::aten
