// Tensors as plain data: views on numbered byte buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "graph/dtype.h"

namespace strain {

using Shape = std::vector<int64_t>;
using Bytes = std::vector<std::byte>;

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

/// The storage position of each element, in row-major order.
std::vector<int64_t> element_positions(const TensorView& view);

/// Whether two of its elements have one position.
bool overlaps_itself(const TensorView& view);

/// The elements in row-major order, densely packed. `storage` must hold the view's extent.
Bytes packed_elements(const TensorView& view, const Bytes& storage);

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
  std::vector<Bytes> storages;
  std::vector<Value> values;
  bool operator==(const Frame&) const = default;
};

}  // namespace strain
