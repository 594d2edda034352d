#include "oracle/aten/norm_terms.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/arange.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "oracle/aten/error_model.h"

namespace strain::aten {
namespace {

/// One row for each set of elements that a norm takes a mean of; undefined for other operators.
at::Tensor normalized_rows(const Step& step, const at::Tensor& x) {
  const auto argument = [&](std::string_view name) {
    return step.overload.argument(step.arguments, name);
  };
  if (x.numel() == 0) return {};
  if (argument("normalized_shape") != nullptr)
    return x.flatten(-std::ssize(argument("normalized_shape")->toListRef()));
  for (const c10::IValue* groups : {argument("num_groups"), argument("group")}) {
    if (groups != nullptr) return x.reshape({x.size(0) * groups->toInt(), -1});
  }
  if (step.overload.flag(step.arguments, "use_input_stats"))
    return x.reshape({x.size(0) * x.size(1), -1});
  if (step.overload.has(Trait::BatchNorm) && step.overload.flag(step.arguments, "training"))
    return x.transpose(0, 1).flatten(1);
  return {};
}

struct Statistics {
  /// One element for each row.
  at::Tensor mean;
  at::Tensor scale;
  double largest_weight = 1;
};

std::optional<Statistics> statistics_of(const Step& step, const std::vector<at::Tensor>& operands) {
  if (step.overload.family != Family::Norm || operands.empty() || operands[0].is_complex())
    return std::nullopt;
  const c10::IValue* eps = step.overload.argument(step.arguments, "eps");
  const at::Tensor rows = normalized_rows(step, operands[0].detach());
  if (!rows.defined() || eps == nullptr || !step.precision) return std::nullopt;
  const at::Tensor mean = rows.mean(-1).mul(step.overload.has(Trait::RootMeanSquare) ? 0 : 1);
  const at::Tensor variance = rows.sub(mean.unsqueeze(-1)).square().mean(-1);
  const double floor =
      eps->isDouble() ? eps->toDouble() : epsilon_of(compute_dtype(*step.precision));
  return Statistics{mean, variance.add(floor).rsqrt(),
                    operands.size() > 1 ? std::max(1.0, largest(operands[1])) : 1};
}

/// Each side is scaled by the reciprocal of its length, once both are broadcast.
std::vector<at::Tensor> cosine_terms(const Step& step, const std::vector<at::Tensor>& sides) {
  const int64_t dim = step.overload.argument(step.arguments, "dim")->toInt();
  const double floor = step.overload.argument(step.arguments, "eps")->toDouble();
  const std::vector<int64_t> shape = at::infer_size(sides[0].sizes(), sides[1].sizes());
  std::vector<at::Tensor> terms;
  for (const at::Tensor& side : sides) {
    const at::Tensor length =
        side.detach().to(at::kDouble).expand(shape).square().sum(dim, true).sqrt();
    const at::Tensor scale = length.clamp_min(floor).reciprocal().nan_to_num(0, 0, 0);
    terms.push_back(at::sum_to(scale.expand(shape), side.sizes()));
  }
  return terms;
}

/// The mean's rounding moves all deviations one way, where the gradients of x itself add up to 0.
at::Tensor deviation_terms(const Step& step, const at::Tensor& operand) {
  const at::Tensor x = operand.detach();
  const c10::IValue* given = step.overload.argument(step.arguments, "dim");
  const std::vector<int64_t> dims =
      given != nullptr && given->isIntList() ? given->toIntVector() : std::vector<int64_t>();
  const at::Tensor mean = x.mean(dims, true);
  at::Tensor terms = mean.abs();
  if (step.overload.has(Trait::StandardDeviation)) {
    const double whole_gradient = 1 / epsilon_of(step.working_dtype());
    terms = terms.div(x.sub(mean).square().sum(dims, true).sqrt()).clamp_max(whole_gradient);
  } else {
    terms = terms.mul(4 * mean.numel()).div(x.numel());
  }
  return terms.nan_to_num(0, 0, 0).expand_as(x);
}

}  // namespace

double largest_scaled_mean(const Step& step, const std::vector<at::Tensor>& operands) {
  const std::optional<Statistics> rows = statistics_of(step, operands);
  return rows ? rows->largest_weight * largest(rows->mean.mul(rows->scale)) : 0;
}

std::vector<at::Tensor> norm_gradient_terms(const Step& step,
                                            const std::vector<at::Tensor>& operands) {
  if (step.overload.has(Trait::Cosine) && is_differentiated(step.products.front().tensor))
    return cosine_terms(step, operands);
  if (operands.empty() || !is_differentiated(operands[0]) || operands[0].is_complex()) return {};
  if (step.overload.has(Trait::Variance) || step.overload.has(Trait::StandardDeviation))
    return {deviation_terms(step, operands[0])};
  const std::optional<Statistics> rows = statistics_of(step, operands);
  if (!rows) return {};

  const at::Tensor& x = operands[0];
  const at::Tensor elements = normalized_rows(step, at::arange(x.numel()).view(x.sizes()));
  const at::Tensor per_row = rows->scale.addcmul(rows->mean.abs(), rows->scale.square())
                                 .nan_to_num(0, 0, 0)
                                 .mul(rows->largest_weight);
  return {per_row.new_zeros(x.sizes()).put_(elements, per_row.unsqueeze(-1).expand_as(elements))};
}

double error_of_shortest_distance(const Step& step, const std::vector<at::Tensor>& operands,
                                  double rounding) {
  if (!step.overload.has(Trait::Distance)) return 0;
  const c10::IValue* order = step.overload.argument(step.arguments, "p");
  const at::Tensor distances = step.products.front().tensor.detach().to(at::kDouble);
  if ((order != nullptr && order->toDouble() != 2) || distances.numel() == 0) return 0;
  double error = 0;
  for (const at::Tensor& rows : operands)
    error += rounding * largest(rows.detach().to(at::kDouble).square().sum(-1));
  const auto shortest = distances.nan_to_num(INFINITY).min().item<double>();
  return error > 0 ? error / (shortest + std::hypot(shortest, std::sqrt(error))) : 0;
}

}  // namespace strain::aten
