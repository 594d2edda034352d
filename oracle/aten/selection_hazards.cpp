#include "oracle/aten/selection_hazards.h"

#include <ATen/core/List.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

namespace strain::aten {
namespace {

/// The elements that equal another one along `dim`. NaNs sort as equals.
Mask repeated_along(const at::Tensor& tensor, int64_t dim) {
  Mask repeated = at::zeros(tensor.sizes(), at::kBool);
  const int64_t pairs = tensor.size(dim) - 1;
  if (pairs < 1) return repeated;
  const auto [sorted, order] = tensor.sort(dim);
  const at::Tensor lower = sorted.narrow(dim, 0, pairs);
  const Mask equal = lower.eq(sorted.narrow(dim, 1, pairs)).logical_or(lower.isnan());
  repeated.narrow(dim, 0, pairs).logical_or_(equal);
  repeated.narrow(dim, 1, pairs).logical_or_(equal);
  return repeated.scatter(dim, order, repeated);
}

/// A pool's indices count through its spatial dimensions.
int64_t first_pooled_dim(const Step& step) {
  if (step.overload.has(Trait::Spatial3)) return -3;
  return step.overload.has(Trait::Spatial2) ? -2 : -1;
}

at::Tensor operand_before(const Step& step, const ShadowRun& before) {
  return before.shadow_of(step.operands().at(0)).detach();
}

struct Interval {
  at::Tensor center;
  at::Tensor radius;
};

Interval interval_of(const c10::IValue& side, const std::vector<ShadowRun>& runs) {
  const at::Tensor declared = side.isTensor() ? side.toTensor() : wrapped_number(side.toScalar());
  const auto in = [&](const ShadowRun& run) { return widened(run.shadow_of(declared).detach()); };
  Interval interval{in(runs.back()), at::zeros(declared.sizes(), at::kDouble)};
  if (!is_inexact(declared)) return interval;
  for (const ShadowRun& run : runs)
    interval.radius = interval.radius.fmax(in(run).sub(interval.center).abs());
  // As wide as the envelope that a returned value would be held to.
  const at::Tensor last_rounding = interval.center.abs().mul(rounding_error(dtype_of(declared)));
  interval.radius =
      interval.radius.mul(spread_factor).add(last_rounding.mul(interval.radius.gt(0)));
  return interval;
}

}  // namespace

Mask near_equalities(const Step& step, const std::vector<ShadowRun>& runs) {
  if (!step.precision || !step.overload.has(Trait::TestsEquality)) return {};
  const bool is_membership = step.overload.has(Trait::TestsMembership);
  Interval left = interval_of(step.arguments.at(0), runs);
  Interval right = interval_of(step.arguments.at(1), runs);
  if (is_membership) {
    left = {left.center.unsqueeze(-1), left.radius.unsqueeze(-1)};
    right = {right.center.flatten(), right.radius.flatten()};
  }
  const at::Tensor reach = left.radius.add(right.radius);
  const Mask near = left.center.sub(right.center).abs().lt(reach);
  return is_membership ? near.any(-1) : near;
}

Mask tied_indices(const Step& step, const ShadowRun& before, size_t product) {
  const size_t index_product = step.overload.has(Trait::GivesOnlyIndices) ? 0 : 1;
  if (product != index_product || step.overload.flag(step.arguments, "stable")) return {};
  at::Tensor source = operand_before(step, before);
  const at::Tensor& result = step.products[product].tensor;
  if (source.dim() == 0 || result.numel() == 0) return {};
  // Floats that are equal in eager may not be so in compiled code.
  if (!step.operands().at(0).is_floating_point() && step.overload.has(Trait::NamesTheFirst))
    return {};

  const c10::IValue* given = step.overload.argument(step.arguments, "dim");
  int64_t dim = -1;
  at::Tensor indices = result;
  if (given != nullptr && given->isInt()) {
    dim = given->toInt();
    if (indices.dim() < source.dim()) indices = indices.unsqueeze(dim);
  } else {
    const int64_t first = step.overload.family == Family::Pool ? first_pooled_dim(step) : 0;
    source = source.flatten(first);
    indices = indices.flatten(first);
  }
  return repeated_along(source, dim).gather(dim, indices).reshape(result.sizes());
}

bool leaves_order_open(const Step& step) {
  const c10::IValue* sorted = step.overload.argument(step.arguments, "sorted");
  const c10::IValue* count = step.overload.argument(step.arguments, "k");
  return sorted != nullptr && count != nullptr && !sorted->toBool() && count->toInt() > 1;
}

bool selects_among_equals(const Step& step, const ShadowRun& before) {
  if (step.overload.has(Trait::SelectsByRank))
    return repeated_along(operand_before(step, before).flatten(), -1).any().item<bool>();
  if (step.overload.hazard != Hazard::Ties || step.overload.family != Family::Pool) return false;
  const at::Tensor planes = operand_before(step, before).flatten(first_pooled_dim(step));
  return repeated_along(planes, -1).any().item<bool>();
}

Mask elements_written_twice(const Step& step) {
  const auto argument = [&](std::string_view name) {
    const c10::IValue* value = step.overload.argument(step.arguments, name);
    TORCH_CHECK(value != nullptr, "it is not a scatter of a known form");
    return *value;
  };
  const bool writes_one_value = step.operands().size() < 2 || step.operands()[1].numel() == 1;
  if (step.rounding != Rounding::Copy || writes_one_value) return {};

  const at::Tensor counts = at::zeros(step.products[0].tensor.sizes(), at::kFloat);
  if (step.overload.has(Trait::PutsByLists)) {
    return counts.index_put_(argument("indices").toOptionalTensorList(), at::ones({}), true).gt(1);
  }
  const at::Tensor index = argument("index").toTensor();
  if (step.overload.has(Trait::PutsFlat))
    return counts.put_(index, at::ones(index.sizes()), true).gt(1);
  const int64_t dim = argument("dim").toInt();
  const at::Tensor ones = at::ones(step.operands()[1].sizes());
  if (step.overload.has(Trait::PutsSlices)) return counts.index_add_(dim, index, ones).gt(1);
  return counts.scatter_add_(dim, index, ones).gt(1);
}

}  // namespace strain::aten
