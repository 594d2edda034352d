// A graph grows in all of its calls at once, so a dimension has a length for each of them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "graph/tensor.h"

namespace strain {

inline constexpr size_t max_grown_calls = 3;

struct Extent {
  /// Those past the graph's last call repeat the first.
  std::array<int64_t, max_grown_calls> lengths{};

  Extent(int64_t length = 1) { lengths.fill(length); }

  int64_t least() const { return std::ranges::min(lengths); }
  int64_t most() const { return std::ranges::max(lengths); }
  bool is_fixed() const { return least() == most(); }
  bool operator==(const Extent&) const = default;
};

using Extents = std::vector<Extent>;

inline Shape shape_in_call(const Extents& extents, size_t call) {
  Shape shape;
  shape.reserve(extents.size());
  for (const Extent& extent : extents) shape.push_back(extent.lengths[call]);
  return shape;
}

/// An upper bound on the element count in any call.
inline int64_t most_elements(const Extents& extents) {
  int64_t count = 1;
  for (const Extent& extent : extents) count *= extent.most();
  return count;
}

}  // namespace strain
