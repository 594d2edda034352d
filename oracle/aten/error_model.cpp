#include "oracle/aten/error_model.h"

#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <bit>

#include "oracle/aten/norm_terms.h"

namespace strain::aten {
namespace {

/// Vector math libraries promise about this many units in the last place.
constexpr double approximation_units = 4;
/// The short polynomials of a compiler that promises no accuracy, in f32 and f64.
constexpr double rough_approximation_units = 16;
/// A formula whose steps are each computed in f32, and rounded to f16 or bf16.
constexpr double half_approximation_units = 2;
/// The most that a sum in f16 or bf16 is disturbed by. A compiler that loses much more gives a
/// result of the wrong size, whatever the reason.
constexpr double largest_summation_error = 1.0 / 40;

/// About how many terms are added up for one element of the result.
double terms_per_result(const Step& step) {
  const Family family = step.overload.family;
  if (family == Family::Pointwise || family == Family::Foreach) return 1;
  const std::vector<at::Tensor> operands = step.operands();
  if (operands.empty()) return 1;
  const auto count = [](const at::Tensor& t) { return std::max<double>(1, t.numel()); };
  if (family == Family::Reduction || family == Family::Pool || family == Family::Loss) {
    return std::max(1.0, count(operands[0]) / count(step.products.front().tensor));
  }
  if (!step.overload.has(Trait::Backward)) {
    const auto argument = [&](auto name) { return step.overload.argument(step.arguments, name); };
    if (const c10::IValue* shape = argument("normalized_shape"))
      return std::max<double>(1, element_count(shape->toIntVector()));
    if (step.overload.has(Trait::BatchNorm) && argument("training") != nullptr &&
        !step.overload.flag(step.arguments, "training"))
      return 1;
    if (family == Family::Convolution && operands.size() > 1 && operands[1].dim() > 2) {
      const at::Tensor& filter = operands[1];
      return count(filter) / std::max<double>(1, std::min(filter.size(0), filter.size(1)));
    }
  }
  double most = 1;
  for (const at::Tensor& operand : operands) {
    for (int64_t size : operand.sizes()) most = std::max<double>(most, size);
    if ((family == Family::Convolution || family == Family::Norm) && operand.dim() > 2) {
      most = std::max(most, count(operand) / std::max<double>(1, operand.size(0)));
    }
  }
  return most;
}

/// Rounding errors of a sequential sum mostly cancel, but those of equal terms pile up.
double error_growth(double terms) {
  constexpr double longest_plain_loop = 4096;
  return std::max(std::sqrt(terms), std::min(terms, longest_plain_loop) / 16);
}

/// The number of grid points that `values` span, on the coarsest binary grid that holds them and 1.
double grid_span(const std::vector<double>& values) {
  constexpr double finest = 0x1p16;
  double largest = 1;
  auto bits = static_cast<uint64_t>(finest);
  for (double value : values) {
    if (!std::isfinite(value)) continue;
    const double scaled = std::fabs(value) * finest;
    if (scaled >= 0x1p63 || scaled != static_cast<double>(static_cast<int64_t>(scaled))) {
      return std::numeric_limits<double>::infinity();
    }
    bits |= static_cast<int64_t>(scaled);
    largest = std::max(largest, std::fabs(value));
  }
  return largest * finest / static_cast<double>(uint64_t{1} << std::countr_zero(bits));
}

/// Whether every partial sum of products of the operands, in any order, fits the precision.
bool sums_exactly(const Step& step, const std::vector<at::Tensor>& operands, double terms) {
  const double capacity = 1 / epsilon_of(*step.precision);
  double span = terms;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const c10::IValue& argument = step.arguments[i];
    if (argument.isTensor() && argument.toTensor().defined() &&
        is_wrapped_number(argument.toTensor())) {
      span *= grid_span(doubles_of(argument.toTensor()));
    } else if (step.roles[i] == Role::Number && argument.isScalar()) {
      span *= grid_span({argument.toScalar().toDouble()});
    } else if (step.roles[i] == Role::Number && argument.isList()) {
      return false;
    }
  }
  for (const at::Tensor& operand : operands) {
    if (span <= capacity) span *= grid_span(doubles_of(operand));
  }
  return span <= capacity;
}

/// An interpolation's weights are the fractions of coordinates, and as coarse as the largest of
/// those. This is that coordinate times the largest value that it weighs.
double largest_weighed_coordinate(const Step& step, const std::vector<at::Tensor>& operands) {
  const bool interpolates =
      step.overload.family == Family::Interpolation || step.overload.has(Trait::SamplesGrid);
  if (!interpolates || operands.empty() || operands[0].dim() < 3) return 0;
  return static_cast<double>(std::ranges::max(operands[0].sizes().slice(2))) * largest(operands[0]);
}

/// An activation such as x * sigmoid(x) multiplies its gate's absolute error by x.
double largest_gated_value(const Step& step, const std::vector<at::Tensor>& operands) {
  return step.overload.has(Trait::Gated) && !step.promises.accuracy ? largest(operands[0]) : 0;
}

/// Moving the first operand moves both distances alike, so the runs do not show how they cancel.
double largest_subtracted_distance(const Step& step, const std::vector<at::Tensor>& operands) {
  if (!step.overload.has(Trait::SubtractsDistances)) return 0;
  double most = 0;
  for (const at::Tensor& other : operands)
    most = std::max(most, largest(widened(operands[0]).sub(widened(other)).abs().sum(-1)));
  return most;
}

/// Integer operands are never disturbed, so what that would expose must be added to the results.
double largest_integer(const std::vector<at::Tensor>& operands) {
  double most = 0;
  for (const at::Tensor& operand : operands) {
    if (!is_inexact(operand)) most = std::max(most, largest(operand.to(at::kDouble)));
  }
  return most;
}

/// A plain range reduction moves an angle by a unit in its last place. This is the largest integer
/// angle, times the largest slope.
double largest_angle(const Step& step, const std::vector<at::Tensor>& operands) {
  if (!step.overload.has(Trait::Periodic)) return 0;
  const double result =
      step.overload.has(Trait::HasPoles) ? largest(step.products.front().tensor) : 0;
  return largest_integer(operands) * (1 + result * result);
}

/// Attention's backward pass takes the difference of two products of the gradient with the values,
/// which are equal where one key has all the weight, and multiplies it by the queries and the keys.
/// This is the largest such term for a gradient of 1.
double largest_attention_term(const Step& step, const std::vector<at::Tensor>& operands) {
  if (!step.overload.has(Trait::Attention) || operands.size() < 3) return 0;
  const auto root_of_width = [](const at::Tensor& t) {
    return std::sqrt(std::max<double>(1, t.size(-1)));
  };
  const c10::IValue* given = step.overload.argument(step.arguments, "scale");
  const double scale = given != nullptr && given->isDouble() ? std::fabs(given->toDouble())
                                                             : 1 / root_of_width(operands[0]);
  return scale * std::max(largest(operands[0]), largest(operands[1])) * largest(operands[2]) *
         root_of_width(operands[2]);
}

/// The dtype that it had before a cast widened it, as far as autograd remembers.
DType dtype_before_cast(const at::Tensor& tensor) {
  const auto& node = tensor.grad_fn();
  if (!node || node->name() != "ToCopyBackward0") return dtype_of(tensor);
  const torch::autograd::Edge& source = node->next_edge(0);
  const DType before =
      dtype_of(source.function->input_metadata(source.input_nr).options().dtype().toScalarType());
  return is_half(before) ? before : dtype_of(tensor);
}

/// A softmax between two products may become attention. Its backward pass then takes the mean of
/// the gradient from the rounded result, and that error does not cancel as the others do. This is
/// its share in each element, for a gradient of 1. Undefined for other operators.
at::Tensor error_of_fused_softmax(const Step& step) {
  const Overload& overload = step.overload;
  const at::Tensor& weights = step.products.front().tensor;
  if (overload.family != Family::Softmax || overload.has(Trait::Logarithmic) ||
      overload.has(Trait::Attention) || overload.has(Trait::Backward) || !weights.requires_grad())
    return {};
  const double error = rounding_error(dtype_before_cast(step.operands().front()));
  return weights.detach().to(at::kDouble).nan_to_num(0).mul(error);
}

/// Whether each result is one element of an operand, or its magnitude.
bool selects_elements(const Step& step) {
  const auto argument = [&](std::string_view name) {
    return step.overload.argument(step.arguments, name);
  };
  if (const c10::IValue* how = argument("reduce"); how != nullptr && how->isString())
    return how->toStringRef() == "amax" || how->toStringRef() == "amin";
  for (const c10::IValue* order : {argument("ord"), argument("p")}) {
    if (order != nullptr && order->isDouble() && std::isinf(order->toDouble())) return true;
  }
  const Family family = step.overload.family;
  return step.rounding == Rounding::Exact &&
         (family == Family::Reduction || family == Family::Sort);
}

/// Whether a plain formula for it adds to or takes from a number near 1, as log(1 + x) does.
bool may_cancel_at_one(const Step& step) {
  const Family family = step.overload.family;
  if (family == Family::Softmax || family == Family::Matmul)
    return step.overload.has(Trait::Logarithmic);
  return !step.overload.has(Trait::KeepsRelativeError);
}

/// The size of the terms that its formula may cancel. It is 1, unless its results shrink with its
/// operands, as an optimizer's averages do. A backward operator multiplies them by its gradient.
double size_of_terms(const Step& step, const std::vector<at::Tensor>& operands) {
  if (step.overload.has(Trait::Backward)) return largest(operands.at(0));
  if (!step.overload.has(Trait::ScalesWithOperands)) return 1;
  double most = 0;
  for (const at::Tensor& operand : operands) most = std::max(most, largest(widened(operand)));
  return std::min(1.0, most);
}

bool keeps_dtype(const Step& step) {
  return std::ranges::all_of(step.operands(), [&](const at::Tensor& operand) {
    return operand.scalar_type() == step.products.front().tensor.scalar_type();
  });
}

}  // namespace

double largest(const at::Tensor& tensor) {
  return tensor.numel() == 0 ? 0 : tensor.detach().nan_to_num(0, 0, 0).abs().max().item<double>();
}

ErrorModel error_model(const Step& step, const std::vector<at::Tensor>& operands) {
  ErrorModel model;
  model.is_plain_copy = step.rounding == Rounding::Copy && keeps_dtype(step);
  if (!step.precision) return model;

  const DType precision = *step.precision;
  const DType compute = step.working_dtype();
  const double terms = terms_per_result(step);
  // Scatters add in the tensor's own dtype; all else adds half types in f32.
  const DType accumulator = step.overload.family == Family::Index ? precision : compute;
  const double summation = terms > 1 ? std::min(rounding_error(accumulator) * error_growth(terms),
                                                is_half(compute) ? largest_summation_error : 1.0)
                                     : 0;
  const bool is_accurate = step.promises.accuracy;
  const auto approximation_in = [&](DType dtype) {
    const double rough = is_half(dtype) ? half_approximation_units : rough_approximation_units;
    return (is_accurate ? approximation_units : rough) * epsilon_of(dtype);
  };
  const double approximation = approximation_in(compute);
  const double at_one =
      may_cancel_at_one(step) ? approximation : approximation_in(compute_dtype(precision));
  const double one_rounding = rounding_error(precision);

  // The gradient of a broadcast operand is a sum over the results.
  const auto results = static_cast<double>(step.products.front().tensor.numel());
  model.gradient_error =
      2 * one_rounding + summation +
      std::min(rounding_error(compute) * error_growth(results), largest_summation_error);
  const double constants = step.overload.has(Trait::DerivativeInSingle) && precision == DType::F64
                               ? epsilon_of(DType::F32)
                               : 0;
  model.gradient_error += constants;
  model.matches_results = is_differentiated(step.products.front().tensor) && selects_elements(step);
  model.gradient_cancellation = epsilon_of(compute) * largest_attention_term(step, operands);
  // Eager makes a cosine of several operators, so its terms are saved in the declared dtype.
  const DType of_terms = step.overload.has(Trait::Cosine) ? precision : compute;
  for (const at::Tensor& terms : norm_gradient_terms(step, operands))
    model.element_cancellation.push_back(doubles_of(terms.mul(epsilon_of(of_terms))));
  if (const at::Tensor errors = error_of_fused_softmax(step); errors.defined())
    model.element_cancellation = {doubles_of(errors)};

  if (step.rounding == Rounding::Sum && !sums_exactly(step, operands, terms)) {
    model.operand_error = (one_rounding + summation) * (step.weight.defined() ? std::sqrt(2) : 1);
    model.results = {summation};
    if (!is_accurate)
      model.results.absolute = summation * std::sqrt(terms) * largest_integer(operands);
  } else if (step.rounding == Rounding::Approximate) {
    // A softmax sums what it has computed, not its operand.
    const bool sums_operand = step.overload.family != Family::Softmax || !is_half(compute);
    model.operand_error = epsilon_of(compute) + (sums_operand ? summation : 0);
    model.results = {approximation + summation};
    if (!is_accurate)
      model.results.absolute = at_one + epsilon_of(compute) * largest_angle(step, operands);
  } else if (step.rounding == Rounding::Composite) {
    model.operand_error = one_rounding + approximation + summation;
    const double hidden_term =
        largest_scaled_mean(step, operands) + largest_weighed_coordinate(step, operands) +
        largest_gated_value(step, operands) + largest_subtracted_distance(step, operands);
    model.results = {model.operand_error,
                     at_one * size_of_terms(step, operands) + epsilon_of(compute) * hidden_term};
    model.results.absolute +=
        error_of_shortest_distance(step, operands, epsilon_of(compute) + summation);
    // The gradient of its own gradient operand has the same terms, however small that operand is.
    if (step.overload.has(Trait::Backward)) model.gradient_cancellation += at_one;
  } else {
    return model;
  }
  if (step.overload.has(Trait::Backward)) model.results.relative += constants;
  model.always_rounds = true;
  return model;
}

}  // namespace strain::aten
