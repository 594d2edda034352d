// Pooling: a reduction over windows of the last one, two or three dimensions.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

/// The windows along one dimension. Variable `dimension` says which of them is meant.
struct Windows {
  int dimension = 0;
  Index count;
  /// How many elements the longest has, and the distance between them.
  Index length;
  int64_t dilation = 1;
  Index start;
  /// Elements before 0 or from `end` on do not belong, and only if it `overhangs` are there any.
  Index end;
  bool overhangs = false;
  /// What an average divides by.
  Index divisor;
};

using Tiling = std::vector<Windows>;
using Tiler = Tiling (*)(const Operation& op, int rank);

Tiling sliding(const Operation& op, int rank) {
  const bool has_stride = !op.indices("stride").empty();
  const bool rounds_up = op.flag("ceil_mode");
  Tiling tiling;
  for (int i = 0; i < rank; ++i) {
    const int d = op.self().rank() - rank + i;
    const Index& size = op.self().shape()[d];
    const int64_t length = op.integers("kernel_size", rank, 1)[i];
    const int64_t stride = has_stride ? op.integers("stride", rank, 1)[i] : length;
    const int64_t padding = op.integers("padding", rank, 0)[i];
    const int64_t dilation = op.integers("dilation", rank, 1)[i];
    require(stride > 0, "a stride is not positive");
    const Index room = size + 2 * padding - dilation * (length - 1) - 1;
    Index count = floor_div(room + (rounds_up ? stride - 1 : 0), stride) + 1;
    // The last window must start before the padding does.
    if (rounds_up && !op.assume.less((count - 1) * stride, size + padding)) count = count - 1;

    const Index start = Index::variable(d) * stride - padding;
    const bool overhangs = padding > 0 || rounds_up;
    Index divisor = length;
    if (overhangs && !op.flag("count_include_pad", true)) {
      divisor = min(start + length, size) - max(start, 0);
    } else if (rounds_up) {
      divisor = min(length, size + padding - start);
    }
    tiling.push_back(
        {d, op.assume.settle(count), length, dilation, start, size, overhangs, divisor});
  }
  return tiling;
}

Tiling adaptive(const Operation& op, int rank) {
  Indices counts = op.shape("output_size");
  if (counts.size() == 1) counts.resize(rank, Index(counts[0]));
  require(std::ssize(counts) == rank, "a list has the wrong length");
  Tiling tiling;
  for (int i = 0; i < rank; ++i) {
    const int d = op.self().rank() - rank + i;
    const Index& size = op.self().shape()[d];
    const Index& count = counts[i];
    const Index at = Index::variable(d);
    if (count == 0 || op.assume.equal(mod(size, count), 0)) {
      const Index length = count == 0 ? 1 : op.assume.settle(floor_div(size, count));
      tiling.push_back({d, count, length, 1, at * length, size, false, length});
    } else {
      const Index start = floor_div(at * size, count);
      const Index end = floor_div((at + 1) * size + count - 1, count);
      tiling.push_back({d, count, floor_div(size, count) + 2, 1, start, end, true, end - start});
    }
  }
  return tiling;
}

/// "self" over the dimensions of the result, followed by those of a window.
class Pool {
 public:
  Pool(const Operation& op, int rank, Tiler tiler)
      : op_(op), shape_(op.self().shape()), coordinates_(variables(shape_.size())) {
    // Eager takes a plain mean for an adaptive size of 1, and then needs no channels.
    require(op.self().rank() >= rank, "a pooled tensor has too few dimensions");
    tiling_ = tiler(op, rank);
    for (const Windows& windows : tiling_) shape_[windows.dimension] = windows.count;
    space_ = shape_;
    for (const Windows& windows : tiling_) {
      axes_.push_back(static_cast<int>(space_.size()));
      space_.push_back(windows.length);
      coordinates_[windows.dimension] =
          windows.start + Index::variable(axes_.back()) * windows.dilation;
    }
  }

  /// What does not belong to a window is the neutral element of `join`.
  Expr elements(ScalarOp join) const {
    Indices inside = coordinates_;
    std::optional<Index> margin;
    for (const Windows& windows : tiling_) {
      if (!windows.overhangs) continue;
      Index& at = inside[windows.dimension];
      const Index own = min(at, windows.end - 1 - at);
      margin = margin ? min(*margin, own) : own;
      at = min(max(at, 0), op_.self().shape()[windows.dimension] - 1);
    }
    const Expr x = widen(reindex(op_.read("self"), space_, inside));
    if (!margin) return x;
    return select(is_negative(x.program(), space_, *margin), neutral(x.program(), join, x.dtype()),
                  x);
  }

  /// The row-major place in its plane of each window's last NaN, or else its first `largest`.
  Expr place_of(Expr x, Expr largest) const {
    Index place = 0;
    Index lowest = 0;
    for (const Windows& windows : tiling_) {
      const Index& at = coordinates_[windows.dimension];
      place = place * op_.self().shape()[windows.dimension] + at;
      if (windows.overhangs) lowest = min(lowest, at);
    }
    const Expr places = position(x.program(), space_, place);
    const Expr matches =
        equal(x, broadcast(largest, space_)) & ~is_negative(x.program(), space_, lowest);
    const auto pick = [&](ScalarOp join, Expr is_candidate) {
      return fold(join, select(is_candidate, places, neutral(x.program(), join, DType::I64)));
    };
    return select(is_nan(largest), pick(ScalarOp::Max, is_nan(x)), pick(ScalarOp::Min, matches));
  }

  Expr fold(ScalarOp join, Expr x) const { return reduce(join, x, axes_); }

  Expr average() const {
    const Expr total = sum_over(elements(ScalarOp::Add), axes_);
    Index divisor = 1;
    for (const Windows& windows : tiling_) divisor = divisor * windows.divisor;
    divisor = op_.index("divisor_override", divisor);
    const Indices shape = is_invariant(divisor) ? Indices{} : total.shape();
    return total / cast(position(total.program(), shape, divisor), total.dtype());
  }

  Tensor result(Expr folded, DType dtype, bool keeps_format) const {
    const Tensor& self = op_.self();
    const Expr value = reshape(cast(folded, dtype), shape_);
    // Eager gives a volume without a batch the layout that a batch of one would get.
    if (keeps_format && tiling_.size() == 3 && self.rank() == 4 &&
        !is_contiguous(op_.assume, self.layout) &&
        is_contiguous(op_.assume, unsqueezed(self, 0).layout, MemoryFormat::ChannelsLast)) {
      Indices batch = shape_;
      batch.insert(batch.begin(), 1);
      const Indices strides = strides_in(MemoryFormat::ChannelsLast, batch);
      return op_.trace.define(value, Indices(strides.begin() + 1, strides.end()));
    }
    MemoryFormat format = MemoryFormat::Contiguous;
    if (keeps_format && self.rank() == std::ssize(tiling_) + 2) {
      format = suggested_format(op_.assume, (self.rank() == 3 ? unsqueezed(self, 2) : self).layout);
    }
    return op_.trace.define(value, image_strides(format, shape_));
  }

 private:
  const Operation& op_;
  Tiling tiling_;
  Indices shape_;
  Indices space_;
  std::vector<int> axes_;
  /// In "self", and not yet kept inside it.
  Indices coordinates_;
};

Decomposition average_pool(int rank, Tiler tiler) {
  return [=](const Operation& op) -> Results {
    const Pool pool(op, rank, tiler);
    return pool.result(pool.average(), op.self().dtype, /*keeps_format=*/rank < 3);
  };
}

Decomposition max_pool(int rank) {
  return [=](const Operation& op) -> Results {
    const Pool pool(op, rank, sliding);
    const Expr largest = pool.fold(ScalarOp::Max, pool.elements(ScalarOp::Max));
    return pool.result(largest, op.self().dtype, /*keeps_format=*/rank > 1);
  };
}

Decomposition max_pool_with_places(int rank, Tiler tiler) {
  return [=](const Operation& op) -> Results {
    const Pool pool(op, rank, tiler);
    const Expr x = pool.elements(ScalarOp::Max);
    const Expr largest = pool.fold(ScalarOp::Max, x);
    const bool keeps_format = rank < 3 || tiler == sliding;
    return std::vector{pool.result(largest, op.self().dtype, keeps_format),
                       pool.result(pool.place_of(x, largest), DType::I64, keeps_format)};
  };
}

}  // namespace

std::vector<Operator> pool_operators() {
  constexpr std::string_view largest = "self kernel_size stride padding dilation ceil_mode";
  constexpr std::string_view average =
      "self kernel_size stride padding ceil_mode count_include_pad divisor_override";
  constexpr std::string_view sized = "self output_size";
  return {
      {"max_pool1d", "default", largest, max_pool(1)},
      {"max_pool2d", "default", largest, max_pool(2)},
      {"max_pool3d", "default", largest, max_pool(3)},
      {"max_pool1d_with_indices", "default", largest, max_pool_with_places(1, sliding)},
      {"max_pool2d_with_indices", "default", largest, max_pool_with_places(2, sliding)},
      {"max_pool3d_with_indices", "default", largest, max_pool_with_places(3, sliding)},
      {"avg_pool1d", "default", average, average_pool(1, sliding)},
      {"avg_pool2d", "default", average, average_pool(2, sliding)},
      {"avg_pool3d", "default", average, average_pool(3, sliding)},
      {"adaptive_max_pool1d", "default", sized, max_pool_with_places(1, adaptive)},
      {"adaptive_max_pool2d", "default", sized, max_pool_with_places(2, adaptive)},
      {"adaptive_max_pool3d", "default", sized, max_pool_with_places(3, adaptive)},
      {"adaptive_avg_pool1d", "default", sized, average_pool(1, adaptive)},
      {"adaptive_avg_pool2d", "default", sized, average_pool(2, adaptive)},
      {"adaptive_avg_pool3d", "default", sized, average_pool(3, adaptive)},
      {"_adaptive_avg_pool2d", "default", sized, average_pool(2, adaptive)},
      {"_adaptive_avg_pool3d", "default", sized, average_pool(3, adaptive)},
  };
}

}  // namespace strain::compiler
