// Which elements have passed through undefined or unspecified behaviour.
#pragma once

#include <unordered_map>
#include <vector>

#include "oracle/aten/step.h"

namespace strain::aten {

/// A bool tensor that broadcasts to the tensor it is about; undefined when no element is marked.
using Mask = at::Tensor;

Mask all_elements();
Mask either(const Mask& left, const Mask& right);

/// Marks are kept for each byte of a storage, so that every view sees them, whatever its dtype.
class Taint {
 public:
  /// Dense, and of the tensor's shape.
  Mask mask_of(const at::Tensor& tensor) const;

  /// Replaces the marks of the tensor's elements.
  void set(const at::Tensor& tensor, const Mask& mask);
  void add(const at::Tensor& tensor, const Mask& mask);

  /// For each product of the step, the elements that marked operands can have reached.
  std::vector<Mask> propagate(const Step& step) const;

 private:
  struct Marks {
    std::optional<StorageIdentity> storage;
    std::vector<bool> bytes;
  };

  std::vector<Mask> copy_marks(const Step& step) const;

  std::unordered_map<const c10::StorageImpl*, Marks> marks_;
};

}  // namespace strain::aten
