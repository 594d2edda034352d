#include "oracle/aten/hazards.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/view_as_complex.h>
#include <ATen/ops/view_as_real.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <ranges>

#include "oracle/aten/error_model.h"
#include "oracle/aten/selection_hazards.h"

namespace strain::aten {
namespace {

bool goes_element_by_element(const Step& step) {
  return step.overload.is_pointwise() || step.overload.family == Family::Cast;
}

template <typename Predicate>
Mask elements_where(const at::Tensor& tensor, const Predicate& predicate) {
  Mask mask;
  with_doubles(tensor, [&](std::span<const double> values) {
    if (std::ranges::none_of(values, predicate)) return;
    mask = at::zeros(tensor.sizes(), at::kBool);
    bool* marks = mask.data_ptr<bool>();
    const size_t parts = tensor.is_complex() ? 2 : 1;
    for (size_t i = 0; i < values.size(); ++i) marks[i / parts] |= predicate(values[i]);
  });
  return mask;
}

/// The results that the floating operand elements with that property can reach.
template <typename Predicate>
Mask reached_by(const Step& step, const ShadowRun& before, const at::Tensor& product,
                const Predicate& predicate) {
  Mask reached;
  for (const at::Tensor& operand : step.operands()) {
    if (!is_inexact(operand)) continue;
    const Mask mask = elements_where(before.shadow_of(operand), predicate);
    if (!mask.defined()) continue;
    if (!goes_element_by_element(step) || !at::is_expandable_to(mask.sizes(), product.sizes())) {
      return all_elements();
    }
    reached = either(reached, mask);
  }
  return reached;
}

/// C++ leaves the conversion of NaN and of out-of-range floats to integers undefined.
Mask undefined_casts(const Step& step, const ShadowRun& before, const at::Tensor& product) {
  const DType dtype = dtype_of(product);
  const bool converts = step.rounding == Rounding::Copy || step.is_given_dtype();
  if (!is_integer(dtype) || !converts || step.overload.family == Family::Factory) return {};
  const double low = static_cast<double>(lowest_integer(dtype)) - 1;
  const double high = static_cast<double>(highest_integer(dtype)) + 1;
  return reached_by(step, before, product, [&](double value) {
    // Rounding could carry an inexact value over the edge.
    const double room = value == std::trunc(value) && std::fabs(value) < 0x1p24 ? 1 : 0.99;
    return !(value > low * room && value < high * room);
  });
}

/// Whether a float8 that overflows saturates differs between releases and devices.
Mask overflow_in_float8(const Step& step, const ShadowRun& before, const at::Tensor& product) {
  const DType dtype = dtype_of(product);
  if (!is_floating(dtype) || size_of(dtype) > 1 || step.overload.family == Family::Factory)
    return {};
  return reached_by(step, before, product,
                    [&](double value) { return std::fabs(value) > largest_finite(dtype); });
}

/// What infinities and near-overflows do inside a formula depends on how it is written.
Mask extreme_operands(const Step& step, const ShadowRun& before, const at::Tensor& product) {
  const Family family = step.overload.family;
  const bool is_formula = step.rounding == Rounding::Composite || family == Family::Matmul ||
                          family == Family::Convolution;
  const bool accumulates = step.rounding >= Rounding::Sum && !step.overload.is_pointwise();
  if (!step.precision || family == Family::Factory || (!is_formula && !accumulates)) return {};
  // Sums have a rule of their own. A softmax or a gate that overflows on the way only saturates.
  const bool is_attention = step.overload.has(Trait::Attention);
  const bool is_safe_in_half = step.rounding == Rounding::Sum || step.overload.has(Trait::Gated) ||
                               (family == Family::Softmax && !is_attention);
  const DType held_in = is_safe_in_half ? compute_dtype(*step.precision) : step.working_dtype();
  const double limit = std::sqrt(largest_finite(held_in)) / 16;
  if (is_attention) {
    // The queries, keys and values are factors of products. Only what follows them is a mask.
    // The backward operator also has the result, and its gradient, among them.
    const int factors = step.overload.has(Trait::Backward) ? 5 : 3;
    const auto is_extreme = [&](double value) { return !(std::fabs(value) <= limit); };
    for (const at::Tensor& factor : step.operands() | std::views::take(factors)) {
      if (elements_where(before.shadow_of(factor), is_extreme).defined()) return all_elements();
    }
  }
  return reached_by(step, before, product, [&](double value) {
    // Masking with -inf, or with a huge negative number, is what softmax is for.
    if ((family == Family::Softmax || is_attention) && value < 0) return false;
    return std::isfinite(value) ? std::fabs(value) > limit : is_formula;
  });
}

/// The results with that property when the step runs in f64 on transformed operands.
template <typename Transform, typename Predicate>
Mask rerun_results_where(const Step& step, const ShadowRun& before, const Transform& transform,
                         const Predicate& predicate) {
  Stack arguments = step.arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Role role = step.roles[i];
    if (role == Role::DType && !arguments[i].isNone()) arguments[i] = at::kDouble;
    if (role != Role::Data && role != Role::Updated && role != Role::Out) continue;
    arguments[i] = map_tensors(arguments[i], [&](const at::Tensor& tensor) {
      if (is_wrapped_number(tensor)) return tensor;
      return transform(widened(before.shadow_of(tensor).detach()).clone());
    });
  }
  const std::vector<at::Tensor> results =
      step.products_in(arguments, step.overload.call(arguments));
  if (step.returns.size() == 1 && step.returns[0].isTensor())
    return elements_where(results[0], predicate);
  const auto has_any = [&](const at::Tensor& t) { return elements_where(t, predicate).defined(); };
  return std::ranges::any_of(results, has_any) ? all_elements() : Mask();
}

/// An exponential within eager's formula can overflow where another formula does not. A result that
/// is finite once the operands are small was lost that way, and not to a pole or to a domain's end.
Mask overflow_in_formula(const Step& step, const ShadowRun& before, const at::Tensor& product) {
  constexpr double small = 9;
  if (!step.precision || step.rounding != Rounding::Composite || !is_inexact(product)) return {};
  const Mask lost = elements_where(product, [](double value) { return !std::isfinite(value); });
  const auto is_large = [](double value) {
    return std::isfinite(value) && std::fabs(value) > small;
  };
  const auto has_large = [&](const at::Tensor& t) {
    return elements_where(before.shadow_of(t), is_large).defined();
  };
  if (!lost.defined() || std::ranges::none_of(step.operands(), has_large)) return {};
  const auto made_small = [&](const at::Tensor& t) {
    const at::Tensor parts = t.is_complex() ? at::view_as_real(t) : t;
    const at::Tensor clamped = at::where(parts.isinf(), parts, parts.clamp(-small, small));
    return t.is_complex() ? at::view_as_complex(clamped.contiguous()) : clamped;
  };
  const Mask recovered = rerun_results_where(step, before, made_small,
                                             [](double value) { return std::isfinite(value); });
  return recovered.defined() ? lost.logical_and(recovered) : Mask();
}

/// f16 holds no more than 65,504, so a compiler that adds in it can overflow on the way.
Mask overflow_in_half_sums(const Step& step, const ShadowRun& before, const at::Tensor&) {
  if (!step.precision || step.working_dtype() != DType::F16 || step.rounding != Rounding::Sum ||
      step.overload.is_pointwise())
    return {};
  return rerun_results_where(
      step, before, [](const at::Tensor& t) { return t.abs(); },
      [](double bound) { return bound > largest_finite(DType::F16); });
}

/// Then the result is the same modulo 2^32 or 2^64 in whichever order and width it is computed.
bool only_adds_and_multiplies(const Step& step) {
  return step.rounding == Rounding::Once || step.overload.hazard == Hazard::Product ||
         (step.rounding == Rounding::Sum && step.overload.family != Family::Pool &&
          !step.overload.has(Trait::Averages));
}

/// Narrower integers wrap by way of a conversion. In i32 and i64, C++ leaves that undefined.
Mask integer_overflow(const Step& step, const ShadowRun& before, const at::Tensor& product) {
  const DType dtype = dtype_of(product);
  if ((dtype != DType::I32 && dtype != DType::I64) || step.precision ||
      step.rounding < Rounding::Once || step.overload.divides ||
      step.overload.family == Family::Factory) {
    return {};
  }
  const auto limit = static_cast<double>(highest_integer(dtype));
  return rerun_results_where(step, before, std::identity(),
                             [&](double value) { return !(std::fabs(value) < limit); });
}

/// In some order of multiplication, the large factors all come first, or the small ones.
Mask extreme_partial_products(const Step& step, const ShadowRun& before) {
  if (!step.precision) return {};
  const double limit = largest_finite(*step.precision) / 16;
  const auto large = [](const at::Tensor& t) { return t.abs().clamp_min(1); };
  const auto small = [](const at::Tensor& t) {
    return t.abs().clamp_max(1).masked_fill(t.eq(0), 1);
  };
  return either(
      rerun_results_where(step, before, large, [&](double v) { return !(v < limit); }),
      rerun_results_where(step, before, small, [&](double v) { return !(v > 1 / limit); }));
}

/// The two must have one shape, which only the Python wrapper checks. Eager broadcasts a smaller
/// target, and for a larger one keeps whichever losses fit the input's shape.
Mask oversized_target(const Step& step, const ShadowRun&, const at::Tensor&) {
  if (!step.overload.has(Trait::UncheckedTarget)) return {};
  const std::vector<at::Tensor> sides = step.operands();
  return sides.at(1).squeeze().dim() > sides[0].squeeze().dim() ? all_elements() : Mask();
}

/// No backward pass has such a margin, since the forward operator refuses it.
Mask refused_margin(const Step& step, const ShadowRun&, const at::Tensor&) {
  if (!step.overload.has(Trait::UncheckedMargin)) return {};
  const c10::IValue* beta = step.overload.argument(step.arguments, "beta");
  const bool is_allowed = beta != nullptr
                              ? beta->toDouble() >= 0
                              : step.overload.argument(step.arguments, "delta")->toDouble() > 0;
  return is_allowed ? Mask() : all_elements();
}

Mask targets_that_wrap(const Step& step, const ShadowRun& before) {
  if (!step.overload.has(Trait::NegatesTarget)) return {};
  const at::Tensor target = step.operands().back();
  if (!is_integer(dtype_of(target))) return {};
  const auto highest = static_cast<double>(highest_integer(dtype_of(target)));
  const auto lowest = static_cast<double>(lowest_integer(dtype_of(target)));
  return elements_where(before.shadow_of(target),
                        [&](double value) { return -value > highest || -value < lowest; });
}

/// The forward operator converts its target first, so eager's result is not its derivative there.
Mask wrapped_target(const Step& step, const ShadowRun& before, const at::Tensor&) {
  return step.overload.has(Trait::Backward) ? targets_that_wrap(step, before) : Mask();
}

/// Eager's vector and scalar loops differ on it.
Mask derivative_at_nan(const Step& step, const ShadowRun& before, const at::Tensor&) {
  if (!step.overload.has(Trait::TestsRange) || !step.overload.has(Trait::Backward)) return {};
  return elements_where(before.shadow_of(step.operands().at(1)),
                        [](double value) { return std::isnan(value); });
}

/// These are formulas on real numbers. Eager has kernels for integers too, but nothing says at
/// which steps they round, or which way.
Mask fractions_in_integers(const Step& step, const ShadowRun&, const at::Tensor& product) {
  return step.overload.has(Trait::WeighsByFractions) && !is_inexact(product) ? all_elements()
                                                                             : Mask();
}

/// Where an integer is all but a multiple of a number such as 0.1, rounding decides which side it
/// is on. The runs do not show that, since they disturb neither of the two.
Mask nearly_whole_quotients(const Step& step, const ShadowRun& before, const at::Tensor&) {
  const c10::IValue* mode = step.overload.argument(step.arguments, "rounding_mode");
  const bool rounds = mode != nullptr ? !mode->isNone() : step.overload.has(Trait::RoundsQuotient);
  if (!rounds || !step.precision) return {};
  const c10::IValue& dividend = step.arguments.at(0);
  const c10::IValue& divisor = step.arguments.at(1);
  if (!dividend.isTensor() || is_inexact(dividend.toTensor()) ||
      is_wrapped_number(dividend.toTensor()) ||
      (divisor.isTensor() && !is_wrapped_number(divisor.toTensor())))
    return {};
  const double number =
      (divisor.isTensor() ? divisor.toTensor().item() : divisor.toScalar()).toDouble();
  if (round_to(*step.precision, number) == number) return {};
  const at::Tensor quotient = before.shadow_of(dividend.toTensor()).to(at::kDouble).div(number);
  return quotient.sub(quotient.round())
      .abs()
      .lt(quotient.abs().mul(2 * epsilon_of(*step.precision)));
}

bool share_elements(const at::Tensor& left, const at::Tensor& right) {
  if (!left.is_alias_of(right)) return false;
  if (left.itemsize() != right.itemsize()) return true;
  std::vector<bool> covered(storage_length(left));
  for_each_position(left, [&](int64_t position) { covered[position] = true; });
  bool shared = false;
  for_each_position(right, [&](int64_t position) { shared |= covered[position]; });
  return shared;
}

/// The order in which an operator reads and writes elements is its own business.
bool write_overlaps(const Step& step, const at::Tensor& written) {
  if (!written.is_non_overlapping_and_dense() && overlaps_itself(view_of(written))) return true;
  const auto clashes = [&](const at::Tensor& other) {
    return share_elements(written, other) &&
           !(goes_element_by_element(step) && view_of(other) == view_of(written));
  };
  return std::ranges::any_of(step.tensors({Role::Data, Role::Index}), clashes) ||
         std::ranges::count_if(step.tensors({Role::Updated, Role::Out}), clashes) > 1;
}

Mask listed_hazard(const Step& step, const ShadowRun& before, size_t product) {
  switch (step.overload.hazard) {
    case Hazard::Nothing: return {};
    case Hazard::Ties:
      return leaves_order_open(step) ? all_elements() : tied_indices(step, before, product);
    case Hazard::Duplicates: return elements_written_twice(step);
    case Hazard::Product: return extreme_partial_products(step, before);
    case Hazard::Uninitialized: break;
  }
  return all_elements();
}

Mask hazards_of(const Step& step, const ShadowRun& before, size_t index, bool& has_wrapped) {
  const auto& [product, kind] = step.products[index];
  // slice_scatter and its kin write into a copy that keeps its operand's strides, overlaps and all.
  const bool is_written_into =
      kind == Product::Kind::Written || step.overload.family == Family::Move;
  if (is_written_into && write_overlaps(step, product)) return all_elements();
  // A norm may read its other operands before it moves its running statistics, or after.
  const auto spoils_operand = [&](const Product& other) {
    return other.kind == Product::Kind::Written && write_overlaps(step, other.tensor);
  };
  if (kind == Product::Kind::Fresh && std::ranges::any_of(step.products, spoils_operand))
    return all_elements();
  try {
    Mask mask = listed_hazard(step, before, index);
    for (const auto rule :
         {undefined_casts, overflow_in_float8, extreme_operands, overflow_in_formula,
          overflow_in_half_sums, oversized_target, refused_margin, wrapped_target,
          derivative_at_nan, fractions_in_integers, nearly_whole_quotients}) {
      mask = either(mask, rule(step, before, product));
    }
    const Mask overflow = integer_overflow(step, before, product);
    const bool wraps = step.promises.wrapping && only_adds_and_multiplies(step);
    has_wrapped |= wraps && overflow.defined();
    if (!wraps) mask = either(mask, overflow);
    return mask.defined() ? mask.expand(product.sizes()) : mask;
  } catch (const std::exception&) {
    return all_elements();  // A form of the operator that a rule was not written for.
  }
}

}  // namespace

std::vector<Mask> find_hazards(const Step& step, const ShadowRun& before, bool& has_wrapped) {
  std::vector<Mask> masks(step.products.size());
  for (size_t i = 0; i < masks.size(); ++i) {
    if (step.products[i].has_new_elements()) masks[i] = hazards_of(step, before, i, has_wrapped);
  }
  return masks;
}

bool holds_stray_bools(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kBool && tensor.view(at::kByte).gt(1).any().item<bool>();
}

bool derivative_wraps_target(const Step& step, const ShadowRun& before) {
  return targets_that_wrap(step, before).defined();
}

bool tests_range_of_nan(const Step& step, const ShadowRun& before) {
  return step.overload.has(Trait::TestsRange) &&
         before.shadow_of(step.operands().front()).isnan().any().item<bool>();
}

}  // namespace strain::aten
