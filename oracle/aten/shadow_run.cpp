#include "oracle/aten/shadow_run.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/zeros.h>
#include <c10/core/DefaultDtype.h>

#include <algorithm>

namespace strain::aten {
namespace {

/// `contiguous` keeps any stride of a dimension of size 1, and eager's triu steps by that.
at::Tensor plainly_dense(const at::Tensor& tensor) {
  const Shape strides = contiguous_strides(tensor.sizes().vec());
  const bool is_plain = tensor.numel() == 0 || tensor.strides().equals(strides);
  return is_plain ? tensor : tensor.clone(at::MemoryFormat::Contiguous);
}

/// While it lives, integers promote to f64, and factories make f64.
class WideDefault {
 public:
  WideDefault() { c10::set_default_dtype(caffe2::TypeMeta::Make<double>()); }
  WideDefault(const WideDefault&) = delete;
  WideDefault& operator=(const WideDefault&) = delete;
  ~WideDefault() { c10::set_default_dtype(caffe2::TypeMeta::Make<float>()); }
};

void disturb_all(const at::Tensor& wide, Noise& noise, const Amplitude& amplitude) {
  for_each_part(
      wide, [&](double& part, double size) { part = noise.disturb(part, amplitude.beside(size)); });
}

c10::IValue widened_dtype(const c10::IValue& dtype) {
  return dtype.isNone() ? dtype : c10::IValue(widened(dtype.toScalarType()));
}

bool mirrors(const at::Tensor& shadow, const at::Tensor& declared) {
  return shadow.scalar_type() == widened(declared.scalar_type()) &&
         shadow.strides() == declared.strides() &&
         shadow.storage_offset() == declared.storage_offset() && !shadow.is_conj() &&
         !shadow.is_neg();
}

/// `tensor`'s values on a new storage, laid out as `layout`'s is. Gradients flow through it.
at::Tensor widened_like(const at::Tensor& tensor, const at::Tensor& layout) {
  at::Tensor result = at::zeros({storage_length(layout)}, widened(layout.scalar_type()))
                          .as_strided(layout.sizes(), layout.strides(), layout.storage_offset());
  // copy_ refuses an expanded destination, so each such dimension is written once.
  at::Tensor destination = result;
  at::Tensor source = tensor;
  for (int64_t d = 0; d < layout.dim(); ++d) {
    if (layout.stride(d) != 0 || layout.size(d) < 2) continue;
    destination = destination.narrow(d, 0, 1);
    source = source.narrow(d, 0, 1);
  }
  destination.copy_(source);
  return result;
}

/// An f64 result that needs more bits than f32 has may already have been rounded.
bool is_exact_in(DType dtype, double value) {
  return round_to(dtype == DType::F64 ? DType::F32 : dtype, value) == value;
}

bool has_large_integers(const at::Tensor& tensor, DType precision) {
  const double limit = 2 / epsilon_of(precision);
  if (static_cast<double>(highest_integer(dtype_of(tensor))) <= limit) return false;
  return std::ranges::any_of(doubles_of(tensor), [&](double v) { return std::fabs(v) > limit; });
}

}  // namespace

const at::Tensor& ShadowRun::shadow_of(const at::Tensor& declared) const {
  const auto found = entries_.find(declared.unsafeGetTensorImpl());
  return found == entries_.end() ? declared : found->second.shadow;
}

void ShadowRun::set_shadow(const at::Tensor& declared, at::Tensor shadow) {
  entries_[declared.unsafeGetTensorImpl()] = {declared, std::move(shadow)};
}

void ShadowRun::copy_declared(const at::Tensor& declared) {
  set_shadow(declared,
             declared.detach()
                 .as_strided({storage_length(declared)}, {1}, 0)
                 .to(widened(declared.scalar_type()), false, /*copy=*/true)
                 .as_strided(declared.sizes(), declared.strides(), declared.storage_offset()));
}

void ShadowRun::keep_only(const std::vector<at::Tensor>& declared) {
  decltype(entries_) kept;
  for (const at::Tensor& tensor : declared)
    kept.insert(entries_.extract(tensor.unsafeGetTensorImpl()));
  entries_ = std::move(kept);
  exact_terms_.clear();
}

void ShadowRun::unround(const at::Tensor& declared) {
  if (style_ != Style::Unrounded || !is_inexact(declared) || declared.numel() == 0) return;
  const at::Tensor& shadow = shadow_of(declared);
  const DType dtype = dtype_of(declared);
  // It may also have been computed twice, by formulas that cancel differently.
  const double typical = shadow.abs().nan_to_num(0, 0, 0).median().item<double>();
  const Amplitude amplitude{
      rounding_error(dtype), 0,
      underflow_error(dtype) + 2 * epsilon_of(compute_dtype(dtype)) * typical};
  disturb_all(shadow, noise_, amplitude);
}

void ShadowRun::blur(const at::Tensor& declared, double share) {
  if (style_ == Style::Undisturbed || declared.numel() == 0) return;
  const at::Tensor& shadow = shadow_of(declared);
  if (!is_inexact(declared)) {
    if (share > 0) shadow.copy_(shadow.eq(0));
    return;
  }
  const DType dtype = dtype_of(declared);
  const double typical = shadow.nan_to_num(0, 0, 0).abs().square().mean().sqrt().item<double>();
  const double relative = share + 4 * epsilon_of(compute_dtype(dtype));
  const Amplitude amplitude{relative + rounding_error(dtype), relative * typical};
  disturb_all(shadow, noise_, amplitude);
}

void ShadowRun::scramble(const at::Tensor& declared, const at::Tensor& where) {
  if (style_ == Style::Undisturbed) return;
  const at::Tensor coins = at::zeros(declared.sizes(), at::kBool);
  for (bool& coin : std::span(coins.data_ptr<bool>(), coins.numel())) coin = noise_.coin();
  shadow_of(declared).copy_(coins.where(where, shadow_of(declared)));
}

at::Tensor ShadowRun::shadow_cotangent(const at::Tensor& declared, bool overlaps) {
  at::Tensor shadow =
      shadow_of(declared).detach().to(widened(declared.scalar_type()), false, /*copy=*/true);
  if (style_ == Style::Undisturbed || !overlaps) return shadow;
  const Amplitude amplitude{rounding_error(dtype_of(declared))};
  disturb_all(shadow, noise_, amplitude);
  return shadow;
}

std::optional<Stack> ShadowRun::replay(const Step& step, const ShadowRun& undisturbed) {
  try {
    const WideDefault wide;
    return step.makes_elements() ? replay_arithmetic(step, undisturbed) : replay_layout(step);
  } catch (const std::exception&) {
    for (const Product& product : step.products) copy_declared(product.tensor);
    return std::nullopt;
  }
}

Stack ShadowRun::replay_layout(const Step& step) {
  const auto is_view = [](const Product& product) { return product.kind == Product::Kind::View; };
  const bool returns_its_operand = !step.products.empty() && !step.overload.changes_layout &&
                                   std::ranges::none_of(step.products, is_view);
  if (returns_its_operand) return step.returns;

  Stack arguments;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    arguments.push_back(
        step.roles[i] == Role::DType
            ? widened_dtype(step.arguments[i])
            : map_tensors(step.arguments[i], [&](const at::Tensor& t) { return shadow_of(t); }));
  }
  Stack returns = step.overload.call(arguments);
  const std::vector<at::Tensor> shadows = step.products_in(arguments, returns);
  for (size_t i = 0; i < step.products.size(); ++i) {
    if (is_view(step.products[i])) set_shadow(step.products[i].tensor, shadows.at(i));
  }
  return returns;
}

Stack ShadowRun::replay_arithmetic(const Step& step, const ShadowRun& undisturbed) {
  std::vector<at::Tensor> operands = step.operands();
  for (at::Tensor& operand : operands) operand = shadow_of(operand);
  ErrorModel model;
  if (style_ != Style::Undisturbed) {
    model = error_model(step, operands);
    allow_regrouping(step, model);
  }
  const bool cancels = model.gradient_cancellation > 0 || !model.element_cancellation.empty();
  largest_gradient_ = cancels ? std::make_shared<double>(0) : nullptr;

  Stack arguments;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    arguments.push_back(shadow_argument(step, i, model, undisturbed));
  }
  Stack returns = step.overload.call(arguments);

  const std::vector<at::Tensor> shadows = step.products_in(arguments, returns);
  for (size_t i = 0; i < step.products.size(); ++i) {
    const auto& [declared, kind] = step.products[i];
    at::Tensor shadow = shadows.at(i);
    TORCH_CHECK(shadow.sizes() == declared.sizes(), "a shape depends on rounding");
    if (kind == Product::Kind::Fresh) {
      // A cast between floating dtypes returns its operand here, and must be a copy.
      const auto shares = [&](const at::Tensor& operand) { return operand.is_alias_of(shadow); };
      if (!mirrors(shadow, declared) || std::ranges::any_of(operands, shares)) {
        shadow = widened_like(shadow, declared);
      }
    }
    if (kind == Product::Kind::Fresh || kind == Product::Kind::View) {
      set_shadow(declared, shadow);
    } else if (kind == Product::Kind::Written && !shadow.is_same(shadow_of(declared))) {
      shadow_of(declared).copy_(shadow);
    }
    if (step.products[i].has_new_elements()) disturb_result(step, declared, model);
  }
  return returns;
}

void ShadowRun::allow_regrouping(const Step& step, ErrorModel& model) {
  if (step.rounding != Rounding::Sum || !step.overload.is_pointwise() || !step.precision) return;
  double term = 0;
  for (const at::Tensor& operand : step.operands()) {
    if (const auto found = exact_terms_.find(storage_of(operand)); found != exact_terms_.end())
      term = std::max(term, found->second.second);
    if (!model.always_rounds && operand.is_floating_point())
      term = std::max(term, largest(shadow_of(operand)));
  }
  if (model.always_rounds) {
    model.results.absolute += rounding_error(step.working_dtype()) * term;
  } else {
    const at::Tensor& sum = step.products.front().tensor;
    exact_terms_.insert_or_assign(storage_of(sum), std::pair(identity_of(sum), term));
  }
}

c10::IValue ShadowRun::shadow_argument(const Step& step, size_t position, const ErrorModel& model,
                                       const ShadowRun& undisturbed) {
  const c10::IValue& argument = step.arguments[position];
  const Role role = step.roles[position];
  if (role == Role::DType) return widened_dtype(argument);
  if (role == Role::Number && argument.isScalar()) return shadow_number(step, argument.toScalar());
  if (argument.isNone() && step.precision && step.overload.has(Trait::RootMeanSquare) &&
      step.overload.schema->arguments()[position].name() == "eps") {
    return epsilon_of(compute_dtype(*step.precision));  // The default follows the dtype.
  }
  return map_tensors(argument, [&](const at::Tensor& tensor) {
    if (is_wrapped_number(tensor)) return wrapped_number(shadow_number(step, tensor.item()));
    // Several of eager's kernels write a strided `out` as if it were dense. Giving these runs a
    // dense one makes the runs disagree, where they would otherwise all make the same mistake.
    if (role == Role::Out && style_ != Style::Undisturbed) return plainly_dense(shadow_of(tensor));
    if ((role != Role::Data && role != Role::Updated) || tensor.is_same(step.weight))
      return shadow_of(tensor);
    const at::Tensor operand =
        shadow_operand(step, tensor, role == Role::Updated, model, undisturbed);
    // The same goes for operands: eager's median reads an expanded one as if it were dense.
    const bool may_move = role == Role::Data && !step.overload.has(Trait::ReadsLayout);
    return may_move && style_ == Style::Rounded ? operand.contiguous() : operand;
  });
}

at::Scalar ShadowRun::shadow_number(const Step& step, const at::Scalar& number) {
  // A range's length is computed from its bounds as they were written.
  const bool is_range = step.overload.family == Family::Factory && step.rounding != Rounding::Copy;
  if (!step.precision || is_range) return number;
  const double value = number.toDouble();
  double rounded = round_to(compute_dtype(*step.precision), value);
  if (style_ != Style::Undisturbed && noise_.coin()) {
    // A number that meets a half tensor may or may not be rounded to it first.
    const double narrow = round_to(*step.precision, value);
    if (std::isnormal(narrow)) rounded = narrow;
  }
  // A sum of constants may be folded in f64, which shows where its terms cancel.
  if (style_ == Style::Unrounded && step.rounding == Rounding::Sum && std::isnormal(rounded) &&
      noise_.coin())
    return number;
  return rounded == value ? number : at::Scalar(rounded);
}

at::Tensor ShadowRun::shadow_operand(const Step& step, const at::Tensor& declared, bool in_place,
                                     const ErrorModel& model, const ShadowRun& undisturbed) {
  const at::Tensor& shadow = shadow_of(declared);
  if (style_ == Style::Undisturbed || step.overload.family == Family::Factory) return shadow;
  const bool floating = is_inexact(declared);
  const bool has_derivative = is_differentiated(shadow);
  const bool is_converted = step.overload.is_pointwise() || step.is_given_dtype();
  if (!floating && (in_place || !step.precision || !is_converted ||
                    !has_large_integers(shadow, *step.precision))) {
    return shadow;
  }
  if (model.is_plain_copy && !has_derivative) return shadow;

  const DType precision = step.precision.value_or(dtype_of(declared));
  const bool narrows = !floating || epsilon_of(precision) > epsilon_of(dtype_of(declared));
  // A compiler may compute a value anew for each use, and round it in only some of them.
  const double per_use = floating ? rounding_error(dtype_of(declared)) : 0;
  const at::Tensor& exact = undisturbed.shadow_of(declared);
  TORCH_CHECK(shadow.sizes() == exact.sizes(), "the runs have parted");
  at::Tensor copy =
      has_derivative ? shadow.clone(at::MemoryFormat::Contiguous)
                     : at::Tensor(at::detail::empty_cpu(
                           shadow.sizes(), shadow.is_complex() ? at::kComplexDouble : at::kDouble));
  const std::span values(storage_doubles(copy), copy.numel() * (copy.is_complex() ? 2 : 1));
  with_doubles(shadow,
               [&](std::span<const double> given) { std::ranges::copy(given, values.begin()); });
  bool changed = false;
  const auto disturb = [&](std::span<const double> centers) {
    for (size_t i = 0; i < values.size(); ++i) {
      // A value that rounding could make zero sometimes is: a test for zero flips at that one
      // point.
      if (style_ == Style::Rounded &&
          std::fabs(centers[i]) < spread_factor * std::fabs(values[i] - centers[i]) &&
          std::isfinite(values[i]) && noise_.coin()) {
        values[i] = 0;
        changed = true;
      }
      double relative = std::max(model.operand_error, values[i] != centers[i] ? per_use : 0);
      const bool is_cast = narrows && round_to(precision, values[i]) != values[i];
      if (is_cast) relative = std::max(relative, rounding_error(precision));
      if (relative == 0) continue;
      values[i] = is_cast && style_ == Style::Rounded ? round_to(precision, values[i])
                                                      : noise_.disturb(values[i], {relative});
      changed = true;
    }
  };
  if (!model.is_plain_copy) with_doubles(exact, disturb);
  if (!changed && !has_derivative) return shadow;
  if (in_place && (shadow.is_conj() || shadow.is_neg())) {
    shadow.variable_data().copy_(copy.variable_data());
    return shadow;
  }
  if (in_place) {
    const TensorView view = parts_of(view_of(shadow));
    PositionWalker positions(view);
    double* storage = storage_doubles(shadow);
    for (const double value : values) storage[positions.next()] = value;
    return shadow;
  }
  std::vector<double> cancellation;
  if (largest_gradient_) {
    for (size_t i = 0; i < model.element_cancellation.size(); ++i) {
      if (declared.is_same(step.operands()[i])) cancellation = model.element_cancellation[i];
    }
    cancellation.resize(values.size());
    for (double& error : cancellation) error += model.gradient_cancellation;
  }
  disturb_gradient(
      copy, {model.gradient_error + per_use, model.results.absolute, underflow_error(precision)},
      std::move(cancellation));
  return copy;
}

void ShadowRun::disturb_result(const Step& step, const at::Tensor& declared,
                               const ErrorModel& model) {
  if (style_ == Style::Undisturbed || !is_inexact(declared)) return;
  const at::Tensor& shadow = shadow_of(declared);
  const DType dtype = dtype_of(declared);
  const DType precision = step.precision.value_or(dtype);
  // Going forward, it is at the results that a derivative's terms have cancelled.
  const double cancelled =
      shadow.requires_grad() ? 0 : model.results.absolute + model.gradient_cancellation;
  disturb_gradient(shadow, {model.gradient_error, cancelled, underflow_error(precision)});
  if (largest_gradient_ && shadow.requires_grad()) {
    shadow.register_hook([most = largest_gradient_](const at::Tensor& gradient) {
      if (gradient.defined()) *most = std::max(*most, largest(gradient));
    });
  }
  // A conversion need not keep a NaN's sign, and halves may be copied by way of f32.
  if (step.rounding == Rounding::Copy && (size_of(dtype) < 4 || !model.is_plain_copy))
    disturb_signs_of_nans(shadow);
  if (model.is_plain_copy) return;

  const Amplitude amplitude{model.results.relative + rounding_error(precision),
                            model.results.absolute, underflow_error(precision)};
  const auto is_rounded = [&](double value) {
    if (model.matches_results) return false;
    if (model.always_rounds) return true;
    if (step.rounding == Rounding::Once) return !is_exact_in(precision, value);
    return round_to(dtype, value) != value;
  };
  for_each_part(shadow, [&](double& value, double size) {
    if (is_rounded(value)) {
      value = noise_.disturb(value, amplitude.beside(size));
      if (style_ == Style::Rounded) value = round_to(dtype, value);
    }
    // Which zero or which NaN comes out of max(0, -0) or of a sum is not specified.
    if (!(std::fabs(value) > 0) && step.rounding != Rounding::Copy && noise_.coin()) value = -value;
  });
}

void ShadowRun::disturb_signs_of_nans(const at::Tensor& shadow) {
  for_each_part(shadow, [&](double& value, double) {
    if (std::isnan(value) && noise_.coin()) value = -value;
  });
}

void ShadowRun::disturb_gradient(const at::Tensor& shadow, const Amplitude& amplitude,
                                 std::vector<double> cancellation) {
  const auto disturb = [amplitude](const at::Tensor& derivative, Noise& noise,
                                   std::span<const double> errors, double scale) {
    size_t next = 0;
    for_each_part(derivative, [&](double& part, double size) {
      Amplitude total = amplitude.beside(size);
      if (next < errors.size()) total.absolute += errors[next++] * scale;
      part = noise.disturb(part, total);
    });
  };
  if (const at::Tensor& tangent = shadow._fw_grad(0);
      tangent.defined() && !tangent._is_zerotensor())
    disturb(tangent, noise_, cancellation, cancellation.empty() ? 0 : largest(tangent));
  if (!shadow.requires_grad()) return;
  const auto noise = std::make_shared<Noise>(noise_.fork());
  shadow.register_hook([disturb, cancellation = std::move(cancellation), most = largest_gradient_,
                        noise](const at::Tensor& gradient) {
    if (!gradient.defined()) return gradient;
    at::Tensor copy = gradient.clone(at::MemoryFormat::Contiguous);
    disturb(copy, *noise, cancellation, cancellation.empty() ? 0 : *most);
    return copy;
  });
}

}  // namespace strain::aten
