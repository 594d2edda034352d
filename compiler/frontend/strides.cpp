#include "compiler/frontend/strides.h"

#include <algorithm>
#include <numeric>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

/// Dimensions, innermost first.
using Order = std::vector<int>;

bool has_channels(size_t rank) { return rank == 4 || rank == 5; }

Order order_in(MemoryFormat format, size_t rank) {
  Order order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  if (format == MemoryFormat::ChannelsLast) {
    require(has_channels(rank), "channels last needs 4 or 5 dimensions");
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  }
  return order;
}

Indices packed_strides(const Indices& shape, const Order& order) {
  Indices strides(shape.size());
  Index next = 1;
  for (int d : order) {
    strides[d] = next;
    next = next * shape[d];
  }
  return strides;
}

bool is_packed(Assumptions& assume, const Layout& layout, const Order& order) {
  Index next = 1;
  for (int d : order) {
    if (layout.shape[d] == 1) continue;
    if (!assume.equal(layout.strides[d], next)) return false;
    next = next * layout.shape[d];
  }
  return true;
}

/// Sorts dimensions by stride. The first operand with an opinion on a pair decides it, and a
/// broadcast dimension has none. That is no total order, so the very steps of the sort matter.
Order order_by_strides(Assumptions& assume, const Indices& shape,
                       const std::vector<Indices>& operands) {
  const auto compare = [&](int inner, int outer) {
    for (const Indices& strides : operands) {
      if (assume.equal(strides[inner], 0) || assume.equal(strides[outer], 0)) continue;
      if (assume.less(strides[inner], strides[outer])) return -1;
      if (assume.less(strides[outer], strides[inner])) return 1;
      if (assume.less(shape[outer], shape[inner])) return 1;
    }
    return 0;
  };
  Order order = order_in(MemoryFormat::Contiguous, shape.size());
  for (size_t next = 1; next < order.size(); ++next) {
    size_t moving = next;
    for (size_t other = next; other-- > 0;) {
      const int verdict = compare(order[other], order[moving]);
      if (verdict < 0) break;
      if (verdict == 0) continue;
      std::swap(order[other], order[moving]);
      moving = other;
    }
  }
  return order;
}

/// TensorIterator's shortcuts for operands of one shape.
std::optional<Indices> shared_strides(Assumptions& assume, const Indices& shape,
                                      std::span<const Layout> operands) {
  const auto all = [&](const auto& test) { return std::ranges::all_of(operands, test); };
  if (!all([&](const Layout& operand) { return assume.equal(operand.shape, shape); })) {
    return std::nullopt;
  }
  if (all([&](const Layout& operand) { return is_contiguous(assume, operand); })) {
    return contiguous_strides(shape);
  }
  if (shape.size() == 4 && all([&](const Layout& operand) {
        return is_contiguous(assume, operand, MemoryFormat::ChannelsLast);
      })) {
    return strides_in(MemoryFormat::ChannelsLast, shape);
  }
  const Indices& first = operands.front().strides;
  if (all([&](const Layout& operand) {
        return is_dense(assume, operand) && assume.equal(operand.strides, first);
      })) {
    return first;
  }
  return std::nullopt;
}

}  // namespace

Indices strides_in(MemoryFormat format, const Indices& shape) {
  if (format == MemoryFormat::Contiguous) return contiguous_strides(shape);
  return packed_strides(shape, order_in(format, shape.size()));
}

Indices image_strides(MemoryFormat format, const Indices& shape) {
  if (format == MemoryFormat::Contiguous || shape.size() != 3) return strides_in(format, shape);
  return {shape[1] * shape[2], 1, shape[1]};
}

bool is_contiguous(Assumptions& assume, const Layout& layout, MemoryFormat format) {
  if (format == MemoryFormat::ChannelsLast) {
    if (!has_channels(layout.shape.size())) return false;
  } else if (layout.is_empty()) {
    return true;
  }
  return is_packed(assume, layout, order_in(format, layout.shape.size()));
}

bool is_dense(Assumptions& assume, const Layout& layout) {
  if (is_contiguous(assume, layout)) return true;
  Order order;
  for (int d = 0; d < layout.rank(); ++d) {
    if (layout.shape[d] != 1) order.push_back(d);
  }
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return assume.less(layout.strides[a], layout.strides[b]); });
  return is_packed(assume, layout, order);
}

MemoryFormat suggested_format(Assumptions& assume, const Layout& layout) {
  if (!has_channels(layout.shape.size()) || layout.is_empty() ||
      assume.equal(layout.strides[1], 0)) {
    return MemoryFormat::Contiguous;
  }
  Index spanned = 0;
  for (int d : order_in(MemoryFormat::ChannelsLast, layout.shape.size())) {
    if (assume.less(layout.strides[d], spanned)) return MemoryFormat::Contiguous;
    // With one element to a batch, both formats fit.
    if (d == 0 && assume.equal(spanned, layout.strides[1])) return MemoryFormat::Contiguous;
    spanned = layout.strides[d] * layout.shape[d];
  }
  return MemoryFormat::ChannelsLast;
}

Indices strides_like(Assumptions& assume, const Layout& layout, MemoryFormat format) {
  if (format != MemoryFormat::Preserve) return strides_in(format, layout.shape);
  if (is_dense(assume, layout)) return layout.strides;
  return packed_strides(layout.shape, order_by_strides(assume, layout.shape, {layout.strides}));
}

Indices broadcast_shapes(Assumptions& assume, const Indices& left, const Indices& right) {
  if (left.size() < right.size()) return broadcast_shapes(assume, right, left);
  Indices shape = left;
  for (size_t d = 0; d < right.size(); ++d) {
    Index& size = shape[left.size() - right.size() + d];
    if (right[d] == 1) continue;
    require(size == 1 || assume.equal(size, right[d]), "shapes do not broadcast");
    if (size == 1 || right[d].is_constant()) size = right[d];
  }
  return shape;
}

Indices elementwise_strides(Assumptions& assume, const Indices& shape,
                            std::span<const Layout> operands) {
  if (std::optional<Indices> strides = shared_strides(assume, shape, operands)) return *strides;
  std::vector<Indices> broadcast;
  for (const Layout& operand : operands) {
    Indices& strides = broadcast.emplace_back(shape.size());
    const size_t added = shape.size() - operand.shape.size();
    for (int d = 0; d < operand.rank(); ++d) {
      if (operand.shape[d] != 1 || shape[added + d] == 1) strides[added + d] = operand.strides[d];
    }
  }
  const Order order = order_by_strides(assume, shape, broadcast);
  if (order == order_in(MemoryFormat::Contiguous, shape.size())) return contiguous_strides(shape);
  return packed_strides(shape, order);
}

std::optional<Indices> view_strides(Assumptions& assume, const Layout& layout,
                                    const Indices& shape) {
  if (layout.rank() == 0) return Indices(shape.size(), 1);
  if (layout.is_empty()) {
    return assume.equal(layout.shape, shape) ? layout.strides : contiguous_strides(shape);
  }
  // Each run of dimensions that is contiguous in itself must become whole dimensions of the view.
  Indices strides(shape.size());
  int next = static_cast<int>(shape.size()) - 1;
  Index run_stride = layout.strides.back();
  Index run_length = 1;
  for (int d = layout.rank() - 1; d >= 0; --d) {
    run_length = run_length * layout.shape[d];
    if (d > 0 && (layout.shape[d - 1] == 1 ||
                  assume.equal(layout.strides[d - 1], run_length * run_stride))) {
      continue;
    }
    Index covered = 1;
    for (; next >= 0 && (shape[next] == 1 || assume.less(covered, run_length)); --next) {
      strides[next] = covered * run_stride;
      covered = covered * shape[next];
    }
    if (!assume.equal(covered, run_length)) return std::nullopt;
    if (d > 0) run_stride = layout.strides[d - 1];
    run_length = 1;
  }
  if (next >= 0) return std::nullopt;
  return strides;
}

}  // namespace strain::compiler
