// Loss functions. Unreduced, each has the strides that eager's own sequence of steps leaves.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/softmax.h"

namespace strain::compiler {
namespace {

/// The values of the argument "reduction".
enum class Summary : uint8_t { Each, Mean, Sum };

Summary summary_of(const Operation& op) {
  const int64_t code = op.integer("reduction", 1);
  require(code >= 0 && code <= 2, "an unknown reduction");
  return static_cast<Summary>(code);
}

Expr sum_of_all(Expr x) { return reshape(wide_sum(x, axes_between(0, x.rank())), {}); }

/// `losses` in the dtype and layout of `like`, or their mean or sum.
Tensor summarized(const Operation& op, Expr losses, const Tensor& like) {
  if (summary_of(op) == Summary::Each) {
    return op.trace.define(cast(losses, like.dtype), strides_like(op.assume, like.layout));
  }
  // Eager first resizes the destination to hold every loss, and may write beyond the result.
  if (op.has("out") && op.assume.less(1, product(losses.shape()))) {
    throw Unsupported("out= of the mean or sum of an elementwise loss");
  }
  Expr total = sum_of_all(losses);
  if (summary_of(op) == Summary::Mean) {
    total = total / count_over(losses, axes_between(0, losses.rank()));
  }
  return op.trace.define(cast(total, like.dtype));
}

Tensor summarized(const Operation& op, const Tensor& losses) {
  if (summary_of(op) == Summary::Each) return losses;
  return call(op, summary_of(op) == Summary::Mean ? "mean" : "sum", {losses});
}

/// An argument in the dtype and shape of `like`.
Expr fitted(const Operation& op, std::string_view name, Expr like) {
  return stretched(op.assume, cast(op.read(name), like.dtype()), like.shape());
}

Results mse(const Operation& op) {
  const Pointwise x(op, {op["self"], op["target"]});
  const Expr gap = x[0] - x[1];
  return summarized(op, gap * gap, x.result(gap));
}

Results l1(const Operation& op) {
  return summarized(op, call(op, "abs", {call(op, "sub", {op["self"], op["target"]})}));
}

Results smooth_l1(const Operation& op) {
  const Pointwise x(op, {op["self"], op["target"]});
  const Expr gap = abs(x[0] - x[1]);
  const Expr beta = op.scalar("beta", gap.dtype(), 1);
  return summarized(op, select(gap < beta, gap * gap * 0.5 / beta, gap - beta * 0.5),
                    x.result(gap));
}

Results huber(const Operation& op) {
  const Pointwise x(op, {op["self"], op["target"]});
  const Expr gap = abs(x[0] - x[1]);
  const Expr delta = op.scalar("delta", gap.dtype(), 1);
  const Expr losses = select(gap < delta, gap * gap * 0.5, delta * (gap - delta * 0.5));
  if (op.assume.equal(losses.shape(), op.self().shape())) return summarized(op, losses, op.self());
  return summarized(op, losses, call(op, "type_as", {x.result(gap), op["self"]}));
}

Results soft_margin(const Operation& op) {
  const Pointwise x(op, {op["self"]});
  return summarized(op, log1p(exp(-x[0] * fitted(op, "target", x[0]))), x.result(x[0]));
}

Results kl_div(const Operation& op) {
  const Operand& target = op["target"];
  if (op.flag("log_target")) {
    const Tensor gap = call(op, "sub", {target, op["self"]});
    return summarized(op, call(op, "mul", {call(op, "exp", {target}), gap}));
  }
  const Tensor cross = call(op, "mul", {target, op["self"]});
  return summarized(op, call(op, "sub", {call(op, "xlogy", {target, target}), cross}));
}

Results binary_cross_entropy(const Operation& op) {
  const Expr p = widen(op.read("self"));
  // Eager lines the two up without their dimensions of size 1.
  const auto squeezed = [&](std::string_view name) { return call(op, "squeeze", {op[name]}); };
  const Expr given = cast(op.trace.read(squeezed("target")), p.dtype());
  if (given.shape().size() > squeezed("self").shape().size())
    throw Unsupported("binary_cross_entropy with a target larger than its input");
  const Expr target = reshape(stretched(op.assume, given, squeezed("self").shape()), p.shape());
  const Expr lowest = p.constant(-100);
  Expr losses = (target - 1) * maximum(log1p(-p), lowest) - target * maximum(log(p), lowest);
  if (op.has("weight")) losses = losses * fitted(op, "weight", losses);
  return summarized(op, losses, op.self());
}

Results binary_cross_entropy_with_logits(const Operation& op) {
  const Tensor complement = call(op, "rsub", {op["target"], 1});
  const Expr target = widen(op.read("target"));
  const Expr x = fitted(op, "self", target);
  Expr likelihood = log_sigmoid(x);
  if (op.has("pos_weight"))
    likelihood = likelihood * ((fitted(op, "pos_weight", x) - 1) * target + 1);
  Expr losses = (1 - target) * x - likelihood;
  if (op.has("weight")) losses = losses * fitted(op, "weight", x);
  return summarized(op, losses, complement);
}

/// Losses over the classes of "self". They keep that dimension, with a size of 1.
class Classification {
 public:
  Classification(const Operation& op, Expr log_probabilities)
      : op_(op), weighted_(log_probabilities), axis_(class_axis(op)), shape_(op.self().shape()) {
    shape_[axis_] = 1;
    if (op.has("weight")) weighted_ = weighted_ * spread_along(weights(), weighted_.shape(), axis_);
  }

  static int class_axis(const Operation& op) {
    require(op.self().rank() > 0, "a tensor has no classes");
    return op.self().rank() == 1 ? 0 : 1;
  }

  /// "target" holds a probability for each class.
  Tensor against_probabilities() const {
    const Expr target =
        fitted(op_, "target", weighted_) * (1 - smoothing()) + share_of_each_class();
    return result(-sum_over(weighted_ * target, {axis_}), count_over(target, other_axes()));
  }

  /// "target" holds the number of a class.
  Tensor against_labels() const {
    const Expr target = reshape(cast(op_.read("target"), DType::I64), shape_);
    const Expr is_ignored = equal(target, op_.scalar("ignore_index", DType::I64, -100));
    const Expr label = select(is_ignored, target.constant(0), target);
    Expr losses = -gather_along(weighted_, axis_, label);
    if (smoothing() > 0) {
      losses = losses * (1 - smoothing()) - sum_over(weighted_, {axis_}) * share_of_each_class();
    }
    const Expr zero = losses.constant(0);
    const Expr weight = op_.has("weight") ? gather(weights(), {0}, 0, label) : losses.constant(1);
    return result(select(is_ignored, zero, losses), sum_of_all(select(is_ignored, zero, weight)));
  }

 private:
  Expr weights() const { return flattened(cast(op_.read("weight"), weighted_.dtype())); }
  double smoothing() const { return op_.real("label_smoothing", 0); }

  Expr share_of_each_class() const {
    return cast(smoothing() / count_over(weighted_, {axis_}), weighted_.dtype());
  }

  std::vector<int> other_axes() const {
    std::vector<int> axes = axes_between(0, weighted_.rank());
    std::erase(axes, axis_);
    return axes;
  }

  Tensor result(Expr losses, Expr total_weight) const {
    Indices shape = shape_;
    shape.erase(shape.begin() + axis_);
    Expr value = summary_of(op_) == Summary::Each ? reshape(losses, shape) : sum_of_all(losses);
    if (summary_of(op_) == Summary::Mean) value = value / total_weight;
    return op_.trace.define(cast(value, op_.self().dtype));
  }

  const Operation& op_;
  /// The logarithm of each class's probability, times its weight.
  Expr weighted_;
  int axis_;
  Indices shape_;
};

Results nll(const Operation& op) {
  return Classification(op, widen(op.read("self"))).against_labels();
}

Results cross_entropy(const Operation& op) {
  const Classification classes(
      op, log_softmax_over(widen(op.read("self")), {Classification::class_axis(op)}));
  if (is_floating(op.tensor("target").dtype)) return classes.against_probabilities();
  return classes.against_labels();
}

}  // namespace

std::vector<Operator> loss_operators() {
  constexpr std::string_view plain = "self target reduction";
  constexpr std::string_view labelled = "self target weight reduction ignore_index";
  return {
      {"mse_loss", "default", plain, mse},
      {"l1_loss", "default", plain, l1},
      {"smooth_l1_loss", "default", "self target reduction beta", smooth_l1},
      {"huber_loss", "default", "self target reduction delta", huber},
      {"soft_margin_loss", "default", plain, soft_margin},
      {"kl_div", "default", "self target reduction log_target", kl_div},
      {"binary_cross_entropy", "default", "self target weight reduction", binary_cross_entropy},
      {"binary_cross_entropy_with_logits", "default", "self target weight pos_weight reduction",
       binary_cross_entropy_with_logits},
      {"nll_loss", "default", labelled, nll},
      {"nll_loss2d", "default", labelled, nll},
      {"nll_loss_nd", "default", labelled, nll},
      {"cross_entropy_loss", "default", "self target weight reduction ignore_index label_smoothing",
       cross_entropy},
  };
}

}  // namespace strain::compiler
