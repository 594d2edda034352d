// Normalization layers. What a row or a channel shares is computed once, and then broadcast.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/registry.h"
#include "compiler/operators/shaping.h"

namespace strain::compiler {
namespace {

struct Moments {
  Expr mean;
  /// Without a correction.
  Expr variance;
};

Moments moments_of(Expr x, const std::vector<int>& axes) {
  const Expr mean = mean_over(x, axes);
  const Expr deviation = x - broadcast(mean, x.shape());
  return {mean, mean_over(deviation * deviation, axes)};
}

Expr inverse_deviation(const Operation& op, Expr variance, double default_eps = 1e-5) {
  return rsqrt(variance + op.scalar("eps", variance.dtype(), default_eps));
}

/// Statistics have the parameters' dtype, which may be f32 where the input is of halves.
DType dtype_of_statistics(const Operation& op) {
  for (const std::string_view name : {"weight", "bias", "running_mean"}) {
    if (op.has(name)) return op.tensor(name).dtype;
  }
  return op.tensor("input").dtype;
}

std::vector<int> normalized_axes(const Operation& op) {
  const Indices& shape = op.tensor("input").shape();
  const Indices trailing = op.indices("normalized_shape");
  require(trailing.size() <= shape.size() &&
              op.assume.equal(trailing, {shape.end() - std::ssize(trailing), shape.end()}),
          "a normalized shape does not fit");
  return axes_between(static_cast<int>(shape.size() - trailing.size()), op.tensor("input").rank());
}

Expr with_trailing_parameters(const Operation& op, Expr x) {
  const auto parameter = [&](std::string_view name) {
    return stretched(op.assume, cast(op.read(name), x.dtype()), x.shape());
  };
  if (op.has("weight")) x = x * parameter("weight");
  return op.has("bias") ? x + parameter("bias") : x;
}

Results native_layer_norm(const Operation& op) {
  const Expr x = widen(op.read("input"));
  const auto [mean, variance] = moments_of(x, normalized_axes(op));
  const Expr scale = inverse_deviation(op, variance);
  const Expr value = (x - broadcast(mean, x.shape())) * broadcast(scale, x.shape());
  const DType dtype = dtype_of_statistics(op);
  // Eager's mean of no elements is 0.
  const Expr center = x.is_empty() ? broadcast(x.constant(0), mean.shape()) : mean;
  return std::vector{
      op.trace.define(cast(with_trailing_parameters(op, value), op.tensor("input").dtype)),
      op.trace.define(cast(center, dtype)), op.trace.define(cast(scale, dtype))};
}

Results rms_norm(const Operation& op) {
  const Tensor& input = op.tensor("input");
  const Expr x = widen(op.read("input"));
  const double eps = x.dtype() == DType::F64 ? std::numeric_limits<double>::epsilon()
                                             : std::numeric_limits<float>::epsilon();
  const Expr scale = inverse_deviation(op, mean_over(x * x, normalized_axes(op)), eps);
  const Expr value = with_trailing_parameters(op, x * broadcast(scale, x.shape()));
  const bool keeps_order = suggested_format(op.assume, input.layout) == MemoryFormat::ChannelsLast;
  return op.trace.define(cast(value, input.dtype), keeps_order
                                                       ? strides_like(op.assume, input.layout)
                                                       : contiguous_strides(x.shape()));
}

/// An argument with one element for each channel, in the shape of `like`.
Expr per_channel(const Operation& op, std::string_view name, Expr like) {
  const Expr values = flattened(cast(op.read(name), like.dtype()));
  require(op.assume.equal(values.size(0), like.size(1)), "a parameter does not fit the channels");
  return spread_along(values, like.shape(), 1);
}

/// `mean` and `scale` have the rank of `x`, and all of its channels.
Expr normalized_channels(const Operation& op, Expr x, Expr mean, Expr scale) {
  if (op.has("weight")) scale = scale * per_channel(op, "weight", scale);
  const Expr value = (x - broadcast(mean, x.shape())) * broadcast(scale, x.shape());
  return cast(op.has("bias") ? value + per_channel(op, "bias", value) : value,
              op.tensor("input").dtype);
}

Expr with_channels(const Operation& op) {
  require(op.tensor("input").rank() >= 2, "a tensor has no channels");
  return widen(op.read("input"));
}

Results native_group_norm(const Operation& op) {
  const Expr x = with_channels(op);
  const int64_t groups = op.integer(op.has("group") ? "group" : "num_groups");
  require(groups > 0 && op.assume.equal(mod(x.size(1), groups), 0), "channels do not form groups");
  const Index members = op.assume.settle(floor_div(x.size(1), groups));
  const auto [mean, variance] =
      moments_of(split_dimension(x, 1, groups, members), axes_between(2, x.rank() + 1));
  const Expr scale = inverse_deviation(op, variance);
  const auto of_channels = [&](Expr of_groups) {
    return merge_dimensions(remapped(of_groups, 2, members, 0), 1);
  };
  const auto statistic = [&](Expr of_groups) {
    return op.trace.define(reshape(cast(of_groups, dtype_of_statistics(op)), {x.size(0), groups}));
  };
  const MemoryFormat format = suggested_format(op.assume, op.tensor("input").layout);
  const Expr value = normalized_channels(op, x, of_channels(mean), of_channels(scale));
  return std::vector{op.trace.define(value, strides_in(format, x.shape())), statistic(mean),
                     statistic(scale)};
}

/// The moments of `x` over `axes`, which also move the running ones, if there are any.
Moments observed_moments(const Operation& op, Expr x, const std::vector<int>& axes) {
  const Moments moments = moments_of(x, axes);
  const auto update = [&](std::string_view name, Expr observed) {
    if (!op.has(name) || x.is_empty()) return;
    const Tensor& running = op.tensor(name);
    const Expr momentum = op.scalar("momentum", x.dtype(), 0);
    const Expr target = reshape(mean_over(observed, {0}), running.shape());
    op.trace.write(running, momentum * target + (1 - momentum) * cast(op.read(name), x.dtype()));
  };
  const Expr count = count_over(x, axes);
  update("running_mean", moments.mean);
  update("running_var", moments.variance * cast(count / (count - 1), x.dtype()));
  return moments;
}

Moments running_moments(const Operation& op, Expr x) {
  Indices shape(x.rank(), 1);
  shape[1] = x.size(1);
  const Expr like = broadcast(x.constant(0), shape);
  return {per_channel(op, "running_mean", like), per_channel(op, "running_var", like)};
}

MemoryFormat format_of_batch_norm(const Operation& op) {
  const Layout& layout = op.tensor("input").layout;
  for (const std::string_view name : {"weight", "bias", "running_mean", "running_var"}) {
    if (op.has(name) && !is_contiguous(op.assume, op.tensor(name).layout)) {
      return suggested_format(op.assume, layout);
    }
  }
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    if (is_contiguous(op.assume, layout, format)) return format;
  }
  return suggested_format(op.assume, layout);
}

/// With an eps of 0, eager scales a constant channel of the batch by 0.
Expr channel_scale(const Operation& op, Expr variance, bool is_observed) {
  const Expr scale = inverse_deviation(op, variance);
  if (!is_observed) return scale;
  const Expr eps = op.scalar("eps", variance.dtype(), 0);
  return select(equal(variance + abs(eps), 0), scale.constant(0), scale);
}

Results native_batch_norm(const Operation& op) {
  const Expr x = with_channels(op);
  const bool is_training = op.flag("training");
  std::vector<int> axes = axes_between(1, x.rank());
  axes[0] = 0;
  const auto [mean, variance] =
      is_training ? observed_moments(op, x, axes) : running_moments(op, x);
  const Expr scale = channel_scale(op, variance, is_training);
  const auto statistic = [&](Expr value) {
    const DType dtype = dtype_of_statistics(op);
    return op.trace.define(is_training ? flattened(cast(value, dtype))
                                       : constant(x.program(), dtype, false, {0}));
  };
  return std::vector{op.trace.define(normalized_channels(op, x, mean, scale),
                                     strides_in(format_of_batch_norm(op), x.shape())),
                     statistic(mean), statistic(scale)};
}

Results instance_norm(const Operation& op) {
  const Expr x = with_channels(op);
  const bool is_observed = op.flag("use_input_stats");
  const auto [mean, variance] =
      is_observed ? observed_moments(op, x, axes_between(2, x.rank())) : running_moments(op, x);
  return op.trace.define(
      normalized_channels(op, x, mean, channel_scale(op, variance, is_observed)));
}

Results batch_norm(const Operation& op) {
  if (op.tensor("input").layout.is_empty()) return call(op, "clone", {op["input"]});
  return native_batch_norm(op).tensors[0];
}

Decomposition without_statistics(Results (*native)(const Operation&)) {
  return [native](const Operation& op) -> Results { return native(op).tensors[0]; };
}

}  // namespace

std::vector<Operator> norm_operators() {
  constexpr std::string_view layer = "input normalized_shape weight bias eps cudnn_enable";
  constexpr std::string_view batch =
      "input weight bias running_mean running_var training momentum eps cudnn_enabled";
  return {
      {"layer_norm", "default", layer, without_statistics(native_layer_norm)},
      {"native_layer_norm", "default", layer, native_layer_norm},
      {"rms_norm", "default", "input normalized_shape weight eps", rms_norm},
      {"group_norm", "default", "input num_groups weight bias eps cudnn_enabled",
       without_statistics(native_group_norm)},
      {"native_group_norm", "default", "input weight bias N C HxW group eps", native_group_norm},
      {"batch_norm", "default", batch, batch_norm},
      {"native_batch_norm", "default", batch, native_batch_norm},
      {"_native_batch_norm_legit", "default", batch, native_batch_norm},
      {"_native_batch_norm_legit", "no_stats", "input weight bias training momentum eps",
       native_batch_norm},
      {"_native_batch_norm_legit_no_training", "default",
       "input weight bias running_mean running_var momentum eps", native_batch_norm},
      {"instance_norm", "default",
       "input weight bias running_mean running_var use_input_stats momentum eps cudnn_enabled",
       instance_norm},
  };
}

}  // namespace strain::compiler
