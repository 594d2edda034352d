// Convolutions, as sums of products over an input that has been padded beforehand.
#include <algorithm>

#include "compiler/errors.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

constexpr int first_spatial = 2;

/// The settings of one spatial dimension.
struct Sliding {
  int64_t stride = 1;
  int64_t dilation = 1;
  Index before;
  Index after;
  int64_t output_padding = 0;
};

std::vector<Sliding> sliding_of(const Operation& op, const Tensor& weight) {
  const int count = weight.rank() - first_spatial;
  std::vector<Sliding> all(count);
  for (int i = 0; i < count; ++i) {
    Sliding& sliding = all[i];
    sliding.stride = op.integers("stride", count, 1)[i];
    sliding.dilation = op.integers("dilation", count, 1)[i];
    if (op.flag("transposed")) sliding.output_padding = op.integers("output_padding", count, 0)[i];
    require(sliding.stride > 0, "a stride is not positive");
    if (!op["padding"].is<std::string>()) {
      sliding.before = sliding.after = op.integers("padding", count, 0)[i];
    } else if (op.text("padding") == "same") {
      const Index reach = (weight.shape()[first_spatial + i] - 1) * sliding.dilation;
      sliding.before = floor_div(reach, 2);
      sliding.after = reach - sliding.before;
    }
  }
  return all;
}

/// `x` with `stride - 1` zeros between neighbouring elements.
Expr spaced(Expr x, int dimension, int64_t stride) {
  if (stride == 1 || x.size(dimension) == 0) return x;
  const Index at = Index::variable(dimension);
  const Expr repeated =
      remapped(x, dimension, (x.size(dimension) - 1) * stride + 1, floor_div(at, stride));
  return select(is_negative(x.program(), repeated.shape(), -mod(at, stride)), x.constant(0),
                repeated);
}

/// Sums over the space of batch, group, filter in the group, placement, channel in the group and
/// kernel. A transposed convolution is a plain one with a flipped kernel, over a spaced input.
Expr convolve(const Operation& op, Expr x, Expr weight, const std::vector<Sliding>& slidings) {
  const bool transposed = op.flag("transposed");
  const int64_t groups = op.integer("groups", 1);
  require(groups > 0, "there are no groups");
  const Index leading = op.assume.settle(floor_div(weight.size(0), groups));
  const Index filters = transposed ? weight.size(1) : leading;
  const Index channels = transposed ? leading : weight.size(1);
  require(op.assume.equal(x.size(1), channels * groups), "a weight does not fit its input");

  const auto count = static_cast<int>(slidings.size());
  const int first_placement = 3;
  const int channel_axis = first_placement + count;
  Indices space = {x.size(0), groups, filters};
  space.resize(channel_axis + 1 + count);
  space[channel_axis] = channels;
  const Indices at = variables(space.size());
  Indices in_input = {at[0], at[1] * channels + at[channel_axis]};
  Indices in_weight =
      transposed ? Indices{in_input[1], at[2]} : Indices{at[1] * filters + at[2], at[channel_axis]};
  for (int i = 0; i < count; ++i) {
    auto [stride, dilation, before, after, output_padding] = slidings[i];
    const int d = first_spatial + i;
    const Index reach = (weight.size(d) - 1) * dilation;
    Index length = x.size(d);
    if (transposed) {
      length = (length - 1) * stride + 1;
      x = spaced(x, d, std::exchange(stride, 1));
      before = reach - before;
      after = reach - after + output_padding;
    }
    x = padded(x, d, before, op.assume.settle(length + before + after), x.constant(0));
    const Index& tap = at[channel_axis + 1 + i];
    space[first_placement + i] = op.assume.settle(floor_div(x.size(d) - reach - 1, stride) + 1);
    space[channel_axis + 1 + i] = weight.size(d);
    in_input.push_back(at[first_placement + i] * stride + tap * dilation);
    in_weight.push_back(transposed ? weight.size(d) - 1 - tap : tap);
  }
  const Expr products = reindex(x, space, in_input) * reindex(weight, space, in_weight);
  const Expr sums = reduce(ScalarOp::Add, products, axes_between(channel_axis, products.rank()));
  return merge_dimensions(reshape(sums, {space.begin(), space.begin() + channel_axis}), 1);
}

/// Whether eager hands a convolution of volumes to oneDNN, as it does on one thread.
bool uses_onednn(const Operation& op, const Tensor& input, const std::vector<Sliding>& slidings) {
  const auto any = [&](auto test) { return std::ranges::any_of(slidings, test); };
  if (any([](const Sliding& s) { return s.output_padding >= s.stride; })) return false;
  if (is_half(input.dtype)) {
    throw Unsupported("a channels-last 3D convolution of halves, whose strides depend on the CPU");
  }
  if (input.dtype != DType::F32) return false;
  const auto exceeds = [&](const Index& size, int64_t limit) {
    return op.assume.less(limit, size);
  };
  const Indices& sizes = input.shape();
  const Indices& kernel = op.tensor("weight").shape();
  const bool is_pointwise = kernel[3] == 1 && kernel[4] == 1 && !exceeds(sizes[0], 15) &&
                            !any([](const Sliding& s) { return s.stride > 1 || s.dilation > 1; });
  return !is_pointwise &&
         (op.integer("groups", 1) > 1 || (exceeds(kernel[3], 3) && exceeds(kernel[4], 3)) ||
          exceeds(sizes[0], 1) || exceeds(sizes[1] * sizes[2] * sizes[3], 20480));
}

MemoryFormat format_of_result(const Operation& op, const Tensor& input,
                              const std::vector<Sliding>& slidings) {
  // Sequences are treated as images of one row, after the input has been made contiguous.
  const bool is_sequence = slidings.size() == 1;
  const auto has_channels_last = [&](const Tensor& tensor) {
    const Tensor image = is_sequence ? unsqueezed(tensor, first_spatial) : tensor;
    return suggested_format(op.assume, image.layout) == MemoryFormat::ChannelsLast;
  };
  bool is_last = has_channels_last(is_sequence ? call(op, "contiguous", {input}) : input) ||
                 has_channels_last(op.tensor("weight"));
  // Eager brings both into that format and decides again, when single elements no longer tell.
  const auto keeps_channels_last = [&](const Tensor& tensor) {
    Layout layout = tensor.layout;
    if (!is_contiguous(op.assume, layout, MemoryFormat::ChannelsLast))
      layout.strides = strides_in(MemoryFormat::ChannelsLast, layout.shape);
    return suggested_format(op.assume, layout) == MemoryFormat::ChannelsLast;
  };
  if (is_last && slidings.size() == 2)
    is_last = keeps_channels_last(input) || keeps_channels_last(op.tensor("weight"));
  if (is_last && slidings.size() == 3) is_last = uses_onednn(op, input, slidings);
  return is_last ? MemoryFormat::ChannelsLast : MemoryFormat::Contiguous;
}

Results convolution(const Operation& op) {
  const Tensor& weight = op.tensor("weight");
  const bool is_batched = op.tensor("input").rank() == weight.rank();
  const Tensor input = is_batched ? op.tensor("input") : unsqueezed(op.tensor("input"), 0);
  require(input.rank() == weight.rank() && input.rank() > first_spatial,
          "a weight does not fit its input");
  if (input.shape()[1] == 0) throw Unsupported("a convolution without channels");
  const std::vector<Sliding> slidings = sliding_of(op, weight);
  const DType wide = compute_dtype(input.dtype);
  Expr value =
      convolve(op, cast(op.trace.read(input), wide), cast(op.read("weight"), wide), slidings);
  if (op.has("bias")) {
    const Expr bias = stretched(op.assume, cast(op.read("bias"), wide), {value.size(1)});
    value = value + spread_along(bias, value.shape(), 1);
  }
  const Tensor result =
      op.trace.define(cast(value, input.dtype),
                      image_strides(format_of_result(op, input, slidings), value.shape()));
  return is_batched ? result : call(op, "squeeze", {result, 0});
}

Results transposed_convolution(const Operation& op) {
  return convolution(op.with("transposed", true));
}

}  // namespace

std::vector<Operator> convolution_operators() {
  constexpr std::string_view plain = "input weight bias stride padding dilation groups";
  constexpr std::string_view transposed =
      "input weight bias stride padding output_padding groups dilation";
  constexpr std::string_view general =
      "input weight bias stride padding dilation transposed output_padding groups benchmark "
      "deterministic cudnn_enabled allow_tf32";
  return {
      {"conv1d", "default padding", plain, convolution},
      {"conv2d", "default padding", plain, convolution},
      {"conv3d", "default padding", plain, convolution},
      {"conv_transpose1d", "default", transposed, transposed_convolution},
      {"conv_transpose2d", "input", transposed, transposed_convolution},
      {"conv_transpose3d", "input", transposed, transposed_convolution},
      {"convolution", "default", general, convolution},
      {"_convolution", "default deprecated", general, convolution},
  };
}

}  // namespace strain::compiler
