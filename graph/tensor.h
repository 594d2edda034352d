// Tensors as plain data: views on numbered byte buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "graph/buffer.h"
#include "graph/dtype.h"

namespace strain {

using Shape = std::vector<int64_t>;

/// Whoever runs a graph places each input storage at a multiple of this many bytes.
inline constexpr int64_t storage_alignment = 64;

int64_t element_count(const Shape& shape);
Shape contiguous_strides(const Shape& shape);

/// Strides and offset count elements, and are never negative.
struct TensorView {
  DType dtype = DType::F32;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
  /// An index into a list of storages.
  int storage = 0;

  /// How many elements its storage must hold.
  int64_t extent() const;
  bool operator==(const TensorView&) const = default;
};

/// The same memory with a last dimension for the two parts, if it is complex.
TensorView parts_of(TensorView view);

/// The storage position of each element, in row-major order.
std::vector<int64_t> element_positions(const TensorView& view);

/// The same one by one, for tensors whose positions would take much memory.
class PositionWalker {
 public:
  /// `view` must outlive it.
  explicit PositionWalker(const TensorView& view)
      : view_(view), index_(view.shape.size()), position_(view.offset) {}

  int64_t next() {
    const int64_t current = position_;
    for (size_t d = index_.size(); d-- > 0; index_[d] = 0) {
      position_ += view_.strides[d];
      if (++index_[d] < view_.shape[d]) break;
      position_ -= view_.strides[d] * view_.shape[d];
    }
    return current;
  }

 private:
  const TensorView& view_;
  Shape index_;
  int64_t position_;
};

/// Whether two of its elements have one position.
bool overlaps_itself(const TensorView& view);

/// The elements in row-major order, densely packed. `storage` must hold the view's extent.
Buffer packed_elements(const TensorView& view, const Buffer& storage);

struct None {
  bool operator==(const None&) const = default;
};

/// The very tensor that is at an earlier position of the same list.
struct SameAs {
  int position = 0;
  bool operator==(const SameAs&) const = default;
};

using Value = std::variant<None, bool, int64_t, double, TensorView, SameAs>;

/// Values, and the storages that their tensors view.
struct Frame {
  std::vector<Buffer> storages;
  std::vector<Value> values;
  bool operator==(const Frame&) const = default;
};

}  // namespace strain
