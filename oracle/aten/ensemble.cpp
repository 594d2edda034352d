#include "oracle/aten/ensemble.h"

#include <ATen/ops/imag.h>
#include <ATen/ops/real.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "graph/error.h"
#include "oracle/aten/guard_zones.h"
#include "oracle/aten/hazards.h"
#include "oracle/aten/selection_hazards.h"
#include "oracle/aten/unwritten.h"

namespace strain::aten {
namespace {

Envelope envelope_around(const at::Tensor& center) {
  return {doubles_of(center), parts_of(view_of(center)).shape};
}

void include(Envelope& envelope, const at::Tensor& sample) {
  with_doubles(sample, [&](std::span<const double> values) { envelope.include(values); });
}

/// Whether it makes integers of floats, or may take its result from either side of a step.
bool has_a_step(const Step& step) {
  const bool reads_floats =
      std::ranges::any_of(step.operands(), [](const at::Tensor& t) { return is_inexact(t); });
  return reads_floats && (step.rounding == Rounding::Exact || step.overload.divides ||
                          std::ranges::any_of(step.products, [](const Product& product) {
                            return product.has_new_elements() && !is_inexact(product.tensor);
                          }));
}

bool same_numbers(const Stack& left, const Stack& right) {
  return std::ranges::equal(left, right, [](const c10::IValue& a, const c10::IValue& b) {
    return !a.isScalar() || (b.isScalar() && a.toScalar().toDouble() == b.toScalar().toDouble());
  });
}

std::vector<at::Tensor> gradients_of(const std::vector<at::Tensor>& outputs,
                                     const std::vector<at::Tensor>& cotangents,
                                     const std::vector<at::Tensor>& leaves, bool keeps_graph) {
  std::vector<at::Tensor> gradients =
      torch::autograd::grad(outputs, leaves, cotangents, keeps_graph, false, /*allow_unused=*/true);
  for (at::Tensor& gradient : gradients) {
    // The derivative of sgn is a zero that has no memory behind it.
    if (gradient.defined() && gradient._is_zerotensor())
      gradient = at::zeros(gradient.sizes(), gradient.scalar_type());
  }
  return gradients;
}

std::vector<at::Tensor> declared_gradients(const std::vector<at::Tensor>& outputs,
                                           const std::vector<at::Tensor>& cotangents,
                                           const std::vector<at::Tensor>& leaves,
                                           bool keeps_graph) {
  try {
    return gradients_of(outputs, cotangents, leaves, keeps_graph);
  } catch (const std::exception& error) {
    throw InputError("eager cannot differentiate the graph: " + complaint_of(error));
  }
}

/// Those with a part whose center and spread pass the test.
template <typename Test>
Mask elements_in(const Envelope& envelope, const at::Tensor& tensor, const Test& test) {
  Mask mask = at::zeros(tensor.sizes(), at::kBool);
  const size_t parts = tensor.is_complex() ? 2 : 1;
  for (size_t i = 0; i < std::min(envelope.center.size(), parts * mask.numel()); ++i)
    mask.data_ptr<bool>()[i / parts] |= test(envelope.center[i], envelope.spread[i]);
  return mask;
}

std::vector<at::Tensor> shadows_in(const ShadowRun& run, std::vector<at::Tensor> tensors) {
  for (at::Tensor& tensor : tensors) tensor = run.shadow_of(tensor);
  return tensors;
}

/// Whether an element of `output` may be among `outputs` more than once.
bool may_overlap(const at::Tensor& output, const std::vector<at::Tensor>& outputs) {
  return std::ranges::count(outputs, storage_of(output), storage_of) > 1 ||
         (!output.is_non_overlapping_and_dense() && overlaps_itself(view_of(output)));
}

/// The root-mean-square distance, as a share of the size of `center`.
double deviation(const at::Tensor& sample, const at::Tensor& center) {
  if (sample.is_same(center) || sample.numel() == 0) return 0;
  if (sample.sizes() != center.sizes()) return 1;
  const at::Tensor wide = widened(center.detach());
  const double distance =
      widened(sample.detach()).sub(wide).nan_to_num(0, 0, 0).norm().item<double>();
  if (distance == 0) return 0;
  return is_inexact(center) ? distance / wide.nan_to_num(0, 0, 0).norm().item<double>() : 1;
}

bool reinterprets(const Step& step) {
  return step.products.size() == 1 && step.products[0].kind == Product::Kind::View &&
         !step.operands().empty() &&
         part_of(dtype_of(step.products[0].tensor)) != part_of(dtype_of(step.operands().front()));
}

}  // namespace

Ensemble::Ensemble(int disturbed_runs, uint64_t seed, Promises promises) : promises_(promises) {
  for (int run = 0; run < disturbed_runs; ++run) {
    runs_.emplace_back(run % 2 == 0 ? ShadowRun::Style::Unrounded : ShadowRun::Style::Rounded,
                       splitmix(seed, run));
  }
  runs_.emplace_back(ShadowRun::Style::Undisturbed, 0);
}

void Ensemble::adopt(const at::Tensor& tensor) {
  const at::ScalarType type = widened(tensor.scalar_type());
  for (ShadowRun& run : runs_) run.set_shadow(tensor, tensor.to(type, false, /*copy=*/true));
}

void Ensemble::adopt_constant(const at::Tensor& tensor, bool needs_gradients) {
  const at::Tensor shadow = needs_gradients ? tensor.to(at::kDouble) : tensor;
  for (ShadowRun& run : runs_) run.set_shadow(tensor, shadow.alias());
  constants_.emplace(storage_of(tensor), identity_of(tensor));
}

void Ensemble::adopt_computed(const at::Tensor& tensor) {
  adopt(tensor);
  for (ShadowRun& run : runs_) run.unround(tensor);
}

void Ensemble::adopt_view(const at::Tensor& tensor) {
  for (ShadowRun& run : runs_) run.copy_declared(tensor);
}

void Ensemble::adopt_drawn(const Product& product, Drawn how) {
  const at::Tensor& tensor = product.tensor;
  const at::Tensor values = tensor.variable_data();
  for (ShadowRun& run : runs_) {
    if (product.kind == Product::Kind::Fresh) run.copy_declared(tensor);
    run.shadow_of(tensor).variable_data().copy_(values);
    if (how.is_rounded) run.unround(tensor);
  }
  if (product.kind == Product::Kind::Written) note_written(tensor);
  gradients_undecided |= is_differentiated(tensor);
  taint_.set(tensor, how.is_known ? Mask() : all_elements());
  drawn_.emplace(storage_of(tensor), identity_of(tensor));
  if (how.is_read_back) note_read_back(tensor);
}

void Ensemble::note_read_back(const at::Tensor& tensor) {
  read_back_.emplace(storage_of(tensor), identity_of(tensor));
}

void Ensemble::scramble(const at::Tensor& mask, const Mask& where) {
  for (ShadowRun& run : runs_) run.scramble(mask, where);
}

at::Tensor Ensemble::leaf_of(const at::Tensor& tensor, bool in_shadows) {
  at::Tensor leaf = tensor.detach().requires_grad_();
  for (ShadowRun& run : runs_)
    run.set_shadow(leaf, run.shadow_of(tensor).detach().requires_grad_(in_shadows));
  release(tensor);
  if (in_shadows) effort.footprint += tensor.numel();
  return leaf;
}

at::Tensor Ensemble::derive(const at::Tensor& tensor,
                            c10::function_ref<at::Tensor(const at::Tensor&)> view) {
  refresh_if_pinned(tensor);
  at::Tensor result = view(tensor);
  for (ShadowRun& run : runs_) run.set_shadow(result, view(run.shadow_of(tensor)));
  return result;
}

at::Tensor Ensemble::derive(const std::vector<at::Tensor>& tensors,
                            c10::function_ref<at::Tensor(at::TensorList)> function) {
  for (const at::Tensor& tensor : tensors) refresh_if_pinned(tensor);
  at::Tensor result = function(tensors);
  for (ShadowRun& run : runs_) run.set_shadow(result, function(shadows_in(run, tensors)));
  return result;
}

void Ensemble::note_written(const at::Tensor& tensor) {
  written_.emplace(storage_of(tensor), identity_of(tensor));
  just_written.push_back(tensor);
  if (constants_.contains(storage_of(tensor))) unpredictable = "an operator writes in secret";
  if (read_back_.contains(storage_of(tensor))) unpredictable = "a random result is written over";
  if (pinned_.contains(storage_of(tensor))) taint_disputed_bits(tensor);
}

Stack Ensemble::run(BoundCall call) {
  if (!pinned_.empty()) {
    std::vector<at::Tensor> tensors;
    for (const c10::IValue& argument : call.arguments) collect_tensors(argument, tensors);
    for (const at::Tensor& tensor : tensors) refresh_if_pinned(tensor);
  }
  Step step = run_declared(std::move(call));
  if (std::ranges::any_of(step.products, [&](const Product& product) {
        return product.kind == Product::Kind::Fresh && product.tensor.numel() > max_new_elements;
      })) {
    throw InputError("a result has too many elements");
  }
  step.promises = promises_;
  step.weight = weight_of(step);
  note_effort(step);
  if (reinterprets(step)) {
    pin(step.operands().front());
    return std::move(step.returns);
  }
  note_unsafe_operands(step);
  if (step.reshaped_out) unpredictable = "eager gives an out= tensor a new layout";
  effort.has_misshapen_result |= step.may_misshape_result();

  std::vector<Mask> masks(step.products.size());
  if (step.makes_elements()) {
    masks = taint_.propagate(step);
    std::ranges::transform(masks, find_hazards(step, runs_.back(), effort.has_wrapped),
                           masks.begin(), either);
    masks[0] = either(masks[0], near_equalities(step, runs_));
  }
  const bool has_derivative =
      std::ranges::any_of(step.products, is_differentiated, &Product::tensor);
  gradients_undecided |= has_derivative && (selects_among_equals(step, runs_.back()) ||
                                            tests_range_of_nan(step, runs_.back()) ||
                                            derivative_wraps_target(step, runs_.back()));
  replay_everywhere(step);

  for (size_t i = 0; i < masks.size(); ++i) {
    const at::Tensor& tensor = step.products[i].tensor;
    if (step.overload.changes_layout && step.overload.hazard == Hazard::Uninitialized) {
      taint_.set(tensor, all_elements());
    }
    if (!step.products[i].has_new_elements()) continue;
    masks[i] = either(masks[i], unwritten_elements(tensor, runs_.back().shadow_of(tensor)));
    const bool any = masks[i].defined() && masks[i].any().item<bool>();
    gradients_undecided |= any && has_derivative;
    taint_.set(tensor, any ? masks[i] : Mask());
    if (step.products[i].kind == Product::Kind::Written) note_written(tensor);
  }
  return std::move(step.returns);
}

at::Tensor Ensemble::run_opaque(const at::Tensor& recorded, double slope,
                                const std::vector<at::Tensor>& operands) {
  at::Tensor result = recorded.detach().clone();
  adopt(result);
  double eagers = 0;
  for (const at::Tensor& operand : operands) {
    gradients_undecided |= operand.requires_grad();
    if (taint_.mask_of(operand).defined()) taint_.set(result, all_elements());
    eagers = std::max(eagers, deviation(operand, runs_.back().shadow_of(operand)));
  }
  for (ShadowRun& run : runs_) {
    double most = eagers;
    for (const at::Tensor& operand : operands)
      most = std::max(most, deviation(run.shadow_of(operand), runs_.back().shadow_of(operand)));
    run.blur(result, most == 0 || slope == 0 ? 0 : std::min(1.0, slope * most));
  }
  return result;
}

/// An arbitrary index or divisor can stop a correct program, and an arbitrary number can do
/// anything.
void Ensemble::note_unsafe_operands(const Step& step) {
  const auto is_steered_by = [&](const auto& is_unsafe) {
    const bool divides_integers = step.overload.divides && !step.precision;
    return (!step.overload.is_pointwise() &&
            std::ranges::any_of(step.tensors({Role::Index}), is_unsafe)) ||
           ((divides_integers || step.products.empty()) &&
            std::ranges::any_of(step.operands(), is_unsafe));
  };
  if (is_steered_by([&](const at::Tensor& t) { return has_undefined_elements(t); }))
    unpredictable = "an index, divisor or number comes from undefined behaviour";
  if (drawn_.empty()) return;
  const auto is_drawn = [&](const at::Tensor& t) { return drawn_.contains(storage_of(t)); };
  effort.is_steered_by_draws |= is_steered_by(is_drawn);
  if (std::ranges::none_of(step.tensors({Role::Data, Role::Updated, Role::Index}), is_drawn))
    return;
  for (const Product& product : step.products)
    drawn_.emplace(storage_of(product.tensor), identity_of(product.tensor));
}

void Ensemble::note_effort(const Step& step) {
  if (!step.makes_elements()) return;
  for (const at::Tensor& operand : step.operands()) effort.work += operand.numel();
  for (const Product& product : step.products) {
    const int64_t count = product.tensor.numel();
    effort.work += count;
    // A backward pass keeps them all.
    const bool is_kept =
        runs_.back()
            .shadow_of(step.operands().empty() ? product.tensor : step.operands().front())
            .requires_grad();
    effort.footprint = is_kept ? effort.footprint + count : std::max(effort.footprint, count);
  }
  effort.has_steps = effort.has_steps || has_a_step(step);
}

at::Tensor Ensemble::weight_of(const Step& step) const {
  const Family family = step.overload.family;
  if (constants_.empty() || (family != Family::Matmul && family != Family::Convolution)) return {};
  const std::vector<at::Tensor> operands = step.operands();
  at::Tensor weight;
  for (const at::Tensor& operand : operands) {
    const auto is_it = [&](const at::Tensor& other) { return other.is_same(operand); };
    if (constants_.contains(storage_of(operand)) && std::ranges::count_if(operands, is_it) == 1 &&
        (!weight.defined() || operand.numel() >= weight.numel()))
      weight = operand;
  }
  return operands.size() > 1 ? weight : at::Tensor();
}

void Ensemble::replay_everywhere(const Step& step) {
  const ShadowFill fill;
  // Each constant operand, and its own shadow, while the runs share a wide copy of it.
  std::vector<std::pair<at::Tensor, at::Tensor>> shared;
  if (!constants_.empty() && step.makes_elements()) {
    for (const at::Tensor& operand : step.tensors({Role::Data, Role::Index})) {
      const at::Tensor narrow = runs_.back().shadow_of(operand);
      if (!narrow.is_floating_point() || narrow.scalar_type() == at::kDouble) continue;
      shared.emplace_back(operand, narrow);
      const at::Tensor wide = narrow.to(at::kDouble);
      for (ShadowRun& run : runs_) run.set_shadow(operand, wide);
    }
  }
  for (ShadowRun& run : runs_) {
    const std::optional<Stack> returns = run.replay(step, runs_.back());
    if (!returns) {
      unpredictable = "an operator fails or changes shape in a shadow run";
    } else if (!same_numbers(step.returns, *returns)) {
      unpredictable = "a number depends on rounding";
    }
  }
  for (const auto& [operand, narrow] : shared) {
    for (ShadowRun& run : runs_) run.set_shadow(operand, narrow);
  }
}

void Ensemble::pin(const at::Tensor& tensor) {
  gradients_undecided |= is_differentiated(tensor);
  if (pinned_.contains(storage_of(tensor))) return;
  taint_disputed_bits(derive(tensor, [](const at::Tensor& t) {
    return t.detach().as_strided({storage_length(t)}, {1}, 0);
  }));
  pinned_.emplace(storage_of(tensor), identity_of(tensor));
}

void Ensemble::refresh_if_pinned(const at::Tensor& tensor) {
  if (!pinned_.contains(storage_of(tensor))) return;
  gradients_undecided |= is_differentiated(tensor);
  if (holds_stray_bools(tensor)) unpredictable = "bytes other than 0 and 1 are viewed as bools";
  for (ShadowRun& run : runs_) run.copy_declared(tensor);
}

void Ensemble::taint_disputed_bits(const at::Tensor& tensor) {
  const at::Tensor declared = tensor.detach().to(widened(tensor.scalar_type()));
  const auto signs_differ = [](const at::Tensor& a, const at::Tensor& b) {
    if (!a.is_complex()) return a.signbit().ne(b.signbit());
    return at::real(a)
        .signbit()
        .ne(at::real(b).signbit())
        .logical_or(at::imag(a).signbit().ne(at::imag(b).signbit()));
  };
  // A NaN's bits are not specified, and it differs from itself.
  const Mask disputed = declared.ne(declared);
  for (const ShadowRun& run : runs_) {
    const at::Tensor shadow = run.shadow_of(tensor).detach();
    if (shadow.sizes() != declared.sizes()) return taint_.add(tensor, all_elements());
    disputed.logical_or_(shadow.ne(declared)).logical_or_(signs_differ(shadow, declared));
  }
  if (disputed.any().item<bool>()) taint_.add(tensor, disputed);
}

Mask Ensemble::uncertain_elements(const at::Tensor& tensor) {
  return elements_in(envelope_of(tensor), tensor,
                     [](double, double spread) { return spread != 0; });
}

Mask Ensemble::may_vanish(const at::Tensor& tensor) {
  const double tiny = underflow_error(dtype_of(tensor));
  return elements_in(envelope_of(tensor), tensor, [&](double center, double spread) {
    return !std::isfinite(center) || std::fabs(center) <= 2 * spread_factor * spread + tiny;
  });
}

std::vector<at::Tensor> Ensemble::pull_back(const std::vector<at::Tensor>& outputs,
                                            const std::vector<at::Tensor>& cotangents,
                                            const std::vector<at::Tensor>& leaves) {
  if (outputs.empty() || leaves.empty()) return std::vector<at::Tensor>(leaves.size());
  std::vector<at::Tensor> declared = declared_gradients(outputs, cotangents, leaves, true);
  // Autograd may hand back a cotangent itself, which has shadows of its own.
  for (at::Tensor& gradient : declared) gradient = gradient.defined() ? gradient.alias() : gradient;
  const ShadowFill fill;
  for (ShadowRun& run : runs_) {
    const std::vector<at::Tensor> samples =
        shadow_gradients(run, outputs, cotangents, leaves, false, true);
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (declared[i].defined()) run.set_shadow(declared[i], samples[i]);
    }
  }
  return declared;
}

at::Tensor Ensemble::derivative_as_value(const at::Tensor& derivative) {
  at::Tensor value = derive(derivative, [](const at::Tensor& t) {
    const at::Tensor dense = at::zeros(t.sizes(), t.scalar_type());
    return t._is_zerotensor() ? dense : dense.copy_(t.variable_data());
  });
  // Whether 0 * inf is ever formed depends on how a derivative is written.
  taint_.set(value, gradients_undecided ? all_elements()
                                        : runs_.back().shadow_of(value).isfinite().logical_not());
  return value;
}

std::vector<at::Tensor> Ensemble::shadow_gradients(ShadowRun& run,
                                                   const std::vector<at::Tensor>& outputs,
                                                   const std::vector<at::Tensor>& cotangents,
                                                   const std::vector<at::Tensor>& leaves,
                                                   bool cotangents_are_rounded, bool keeps_graph) {
  std::vector<at::Tensor> wide(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    wide[i] = run.shadow_cotangent(cotangents[i],
                                   cotangents_are_rounded || may_overlap(outputs[i], outputs));
  std::vector<at::Tensor> samples(leaves.size());
  try {
    samples = gradients_of(shadows_in(run, outputs), wide, shadows_in(run, leaves), keeps_graph);
  } catch (const std::exception&) {
    gradients_undecided = true;
  }
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!samples[i].defined())
      samples[i] = at::zeros(leaves[i].sizes(), widened(leaves[i].scalar_type()));
  }
  return samples;
}

Envelope Ensemble::envelope_of(const at::Tensor& tensor) {
  refresh_if_pinned(tensor);
  Envelope envelope = envelope_around(runs_.back().shadow_of(tensor));
  if (const Mask mask = taint_.mask_of(tensor); mask.defined()) {
    const bool* marked = mask.data_ptr<bool>();
    const size_t parts = tensor.is_complex() ? 2 : 1;
    for (size_t i = 0; i < std::min(envelope.spread.size(), parts * mask.numel()); ++i) {
      if (marked[i / parts]) envelope.set_undefined(i);
    }
  }
  include(envelope, tensor);
  for (size_t run = 0; run + 1 < runs_.size(); ++run)
    include(envelope, runs_[run].shadow_of(tensor));
  return envelope;
}

std::vector<Ensemble::Gradient> Ensemble::differentiate(const std::vector<at::Tensor>& outputs,
                                                        const std::vector<at::Tensor>& cotangents,
                                                        const std::vector<at::Tensor>& leaves,
                                                        bool cotangents_are_rounded) {
  std::vector<Gradient> gradients(leaves.size());
  if (outputs.empty() || leaves.empty()) return gradients;
  const std::vector<at::Tensor> declared = declared_gradients(outputs, cotangents, leaves, false);

  const ShadowFill fill;
  for (auto run = runs_.rbegin(); run != runs_.rend(); ++run) {
    const std::vector<at::Tensor> samples =
        shadow_gradients(*run, outputs, cotangents, leaves, cotangents_are_rounded, false);
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (!declared[i].defined()) continue;
      const at::Tensor& sample = samples[i];
      if (run == runs_.rbegin()) gradients[i] = {declared[i], envelope_around(sample)};
      include(gradients[i].envelope, run == runs_.rbegin() ? declared[i] : sample);
    }
  }
  for (Gradient& gradient : gradients) {
    Envelope& envelope = gradient.envelope;
    for (size_t i = 0; i < envelope.center.size(); ++i) {
      // Whether 0 * inf is ever formed depends on how a derivative is written.
      if (!std::isfinite(envelope.center[i])) envelope.set_undefined(i);
      if (gradients_undecided) envelope.spread[i] = Envelope::undecided;
    }
  }
  return gradients;
}

void Ensemble::release(const at::Tensor& tensor) {
  for (ShadowRun& run : runs_) run.release(tensor);
}

void Ensemble::keep_only(const std::vector<at::Tensor>& tensors) {
  for (ShadowRun& run : runs_) run.keep_only(tensors);
}

}  // namespace strain::aten
