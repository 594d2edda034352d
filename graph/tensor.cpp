#include "graph/tensor.h"

#include <algorithm>
#include <cstring>

namespace strain {

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) count *= size;
  return count;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t d = shape.size(); d > 1; --d) {
    strides[d - 2] = strides[d - 1] * std::max<int64_t>(shape[d - 1], 1);
  }
  return strides;
}

int64_t TensorView::extent() const {
  if (element_count(shape) == 0) return 0;
  int64_t last = offset;
  for (size_t d = 0; d < shape.size(); ++d) last += (shape[d] - 1) * strides[d];
  return last + 1;
}

TensorView parts_of(TensorView view) {
  if (!is_complex(view.dtype)) return view;
  for (int64_t& stride : view.strides) stride *= 2;
  view.shape.push_back(2);
  view.strides.push_back(1);
  return {part_of(view.dtype), view.shape, view.strides, 2 * view.offset, view.storage};
}

std::vector<int64_t> element_positions(const TensorView& view) {
  std::vector<int64_t> positions(element_count(view.shape));
  if (positions.empty()) return positions;
  positions[0] = view.offset;
  int64_t filled = 1;
  for (size_t d = view.shape.size(); d-- > 0;) {
    for (int64_t i = filled; i < filled * view.shape[d]; ++i) {
      positions[i] = positions[i - filled] + view.strides[d];
    }
    filled *= view.shape[d];
  }
  return positions;
}

bool overlaps_itself(const TensorView& view) {
  std::vector<bool> seen(view.extent());
  for (int64_t position : element_positions(view)) {
    if (seen[position]) return true;
    seen[position] = true;
  }
  return false;
}

Buffer packed_elements(const TensorView& view, const Buffer& storage) {
  const int64_t size = size_of(view.dtype);
  const size_t bytes = element_count(view.shape) * size;
  if (bytes == storage.size() && view.offset == 0 && view.strides == contiguous_strides(view.shape))
    return storage;
  Bytes packed(bytes);
  PositionWalker positions(view);
  for (size_t at = 0; at < bytes; at += size)
    std::memcpy(&packed[at], storage.data() + positions.next() * size, size);
  return packed;
}

bool Buffer::operator==(const Buffer& other) const {
  return size() == other.size() &&
         (empty() || data() == other.data() || std::memcmp(data(), other.data(), size()) == 0);
}

}  // namespace strain
