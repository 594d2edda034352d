#include "oracle/aten/step.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/native/TypeProperties.h>

#include <algorithm>
#include <regex>

#include "graph/verifier.h"
#include "oracle/aten/confinement.h"
#include "oracle/aten/guard_zones.h"
#include "oracle/refusals.h"

namespace strain::aten {
namespace {

/// The norms update their running statistics in training, and their schemas do not say so.
std::vector<Role> roles_in(const BoundCall& call) {
  const Overload& overload = *call.overload;
  std::vector<Role> roles = overload.roles;
  if (overload.family != Family::Norm || (!overload.flag(call.arguments, "training") &&
                                          !overload.flag(call.arguments, "use_input_stats"))) {
    return roles;
  }
  for (size_t i = 0; i < roles.size(); ++i) {
    if (overload.schema->arguments()[i].name().starts_with("running_")) roles[i] = Role::Updated;
  }
  return roles;
}

bool divides_by_a_power_of_two(const BoundCall& call) {
  if (!call.overload->has(Trait::Quotient) || call.arguments.size() != 2) return false;
  const c10::IValue& divisor = call.arguments[1];
  const bool is_wrapped = divisor.isTensor() && is_wrapped_number(divisor.toTensor());
  if (!is_wrapped && !divisor.isScalar()) return false;
  int exponent = 0;
  const double number = (is_wrapped ? divisor.toTensor().item() : divisor.toScalar()).toDouble();
  return std::fabs(std::frexp(number, &exponent)) == 0.5 && std::abs(exponent) < 14;
}

/// Scatters that add are listed as copies, since most of their forms are.
Rounding rounding_of(const BoundCall& call) {
  if (call.overload->flag(call.arguments, "accumulate")) return Rounding::Sum;
  if (divides_by_a_power_of_two(call)) return Rounding::Once;
  const auto has = [&](auto name) {
    return call.overload->argument(call.arguments, name) != nullptr;
  };
  return has("reduce") || has("decimals") ? Rounding::Composite : call.overload->rounding;
}

Stack call_in_eager(const Overload& overload, const Stack& arguments) {
  try {
    return overload.call(arguments);
  } catch (const c10::Error& error) {
    // Many of ATen's own gaps are raised as any other error.
    static const std::regex own_gap("not (yet )?implemented|INTERNAL ASSERT");
    if (dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr ||
        std::regex_search(complaint_of(error), own_gap))
      throw;
    throw EagerRefusal(overload.op, complaint_of(error));
  }
}

Stack call_without_randomness(const Overload& overload, const Stack& arguments) {
  if (!overload.is_random) return call_in_eager(overload, arguments);
  const at::Generator& generator = at::detail::getDefaultCPUGenerator();
  const at::Tensor before = generator.get_state();
  Stack returns = call_in_eager(overload, arguments);
  if (before.equal(generator.get_state())) return returns;
  const bool has_law = overload.family == Family::Random || overload.has(Trait::Dropout);
  throw InputError(has_law ? "it draws random numbers, which needs options(seed=N)"
                           : "it draws random numbers, so two runs cannot be compared");
}

/// Complex arithmetic is a formula in the parts, where the real one is a single operation.
Rounding rounding_with_parts(const Step& step) {
  const auto is_complex = [](const Product& product) { return product.tensor.is_complex(); };
  const bool has_parts = std::ranges::any_of(step.products, is_complex) ||
                         std::ranges::any_of(step.operands(), &at::Tensor::is_complex);
  const bool compares = step.rounding == Rounding::Exact && !step.products.empty() &&
                        !is_inexact(step.products.front().tensor);
  return has_parts && step.rounding != Rounding::Copy && !compares ? Rounding::Composite
                                                                   : step.rounding;
}

std::vector<Product> classify_products(const Step& step) {
  const std::vector<at::Tensor> written = step.tensors({Role::Updated, Role::Out});
  const std::vector<at::Tensor> read = step.tensors({Role::Data, Role::Index});
  std::vector<Product> products;
  for (const at::Tensor& tensor : step.products_in(step.arguments, step.returns)) {
    if (tensor.layout() != at::kStrided || tensor.is_nested() || !tensor.is_cpu()) {
      throw InputError("its result is not a dense tensor");
    }
    if (view_of(tensor).extent() > storage_length(tensor)) {
      throw InputError("its result reaches outside its storage");
    }
    if (tensor.numel() > static_cast<int64_t>(max_computed_bytes) / tensor.element_size())
      throw InputError("a tensor would take more than 2 GiB");
    const auto is_it = [&](const at::Tensor& other) { return other.is_same(tensor); };
    const auto shares = [&](const at::Tensor& other) { return other.is_alias_of(tensor); };
    Product::Kind kind = Product::Kind::Fresh;
    if (std::ranges::any_of(written, is_it)) {
      const bool is_listed = std::ranges::any_of(products, is_it, &Product::tensor);
      kind =
          is_listed || step.overload.changes_layout ? Product::Kind::Same : Product::Kind::Written;
    } else if (std::ranges::any_of(read, is_it)) {
      kind = Product::Kind::Same;
    } else if (std::ranges::any_of(read, shares)) {
      kind = Product::Kind::View;
    }
    products.push_back({tensor, kind});
  }
  return products;
}

std::optional<DType> floating(at::ScalarType type) {
  const bool rounds = at::isFloatingType(type) || at::isComplexType(type);
  return rounds ? std::optional(part_of(dtype_of(type))) : std::nullopt;
}

at::ScalarType promoted_type(const Step& step) {
  at::native::ResultTypeState state;
  std::vector<at::Tensor> tensors;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const c10::IValue& argument = step.arguments[i];
    if (step.roles[i] == Role::Data || step.roles[i] == Role::Updated) {
      collect_tensors(argument, tensors);
    } else if (step.roles[i] == Role::Number && argument.isScalar() &&
               step.overload.is_pointwise()) {
      state = at::native::update_result_type_state(argument.toScalar(), state);
    }
  }
  for (const at::Tensor& tensor : tensors) {
    state = at::native::update_result_type_state(tensor, state);
  }
  return at::native::result_type(state);
}

/// The one that rounds more, of those that round at all.
std::optional<DType> coarser(std::optional<DType> left, std::optional<DType> right) {
  return !left || (right && epsilon_of(*right) > epsilon_of(*left)) ? right : left;
}

std::optional<DType> precision_of(const Step& step) {
  const auto first = std::ranges::find_if(step.products, &Product::has_new_elements);
  if (first == step.products.end()) return std::nullopt;
  std::optional<DType> result = floating(first->tensor.scalar_type());
  // For the few mixed lists that are not run member by member.
  if (step.overload.op.starts_with("_foreach")) {
    for (const Product& product : step.products)
      result = coarser(result, floating(product.tensor.scalar_type()));
  }
  if (step.rounding == Rounding::Copy || step.overload.family == Family::Factory ||
      step.is_given_dtype()) {
    return result;
  }
  const std::optional<DType> promoted = floating(promoted_type(step));
  if (!result) return promoted;
  // The sine of an integer is computed in f32, whatever it is then stored in.
  result = coarser(result, promoted.value_or(DType::F32));
  if (step.overload.has(Trait::PromotesLate)) {
    for (const at::Tensor& operand : step.operands())
      result = coarser(result, floating(operand.scalar_type()));
  }
  return result;
}

}  // namespace

std::vector<at::Tensor> Step::tensors(std::initializer_list<Role> wanted) const {
  std::vector<at::Tensor> found;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (std::ranges::find(wanted, roles[i]) != wanted.end()) collect_tensors(arguments[i], found);
  }
  std::erase_if(found, is_wrapped_number);
  return found;
}

std::vector<at::Tensor> Step::products_in(const Stack& run_arguments,
                                          const Stack& run_returns) const {
  std::vector<at::Tensor> found;
  for (const c10::IValue& value : run_returns) collect_tensors(value, found);
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == Role::Updated || roles[i] == Role::Out)
      collect_tensors(run_arguments[i], found);
  }
  return found;
}

bool Step::makes_elements() const {
  return std::ranges::any_of(products, &Product::has_new_elements);
}

bool Step::may_misshape_result() const {
  return overload.has(Trait::MisshapesEmpty) &&
         std::ranges::any_of(operands(), [](const at::Tensor& one) { return one.numel() == 0; });
}

bool Step::is_given_dtype() const {
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == Role::DType && !arguments[i].isNone()) return true;
  }
  return false;
}

Step run_declared(BoundCall call, bool may_draw) {
  std::vector<Role> roles = roles_in(call);
  const Rounding rounding = rounding_of(call);
  Step step{*call.overload, std::move(call.arguments), std::move(roles), rounding};
  try {
    const std::vector<at::Tensor> outs = step.tensors({Role::Out});
    // Some losses grow an `out` to hold their terms, and then shrink it again.
    const auto layout_of = [](const at::Tensor& out) {
      return std::pair(view_of(out), storage_length(out));
    };
    std::vector<std::pair<TensorView, int64_t>> layouts;
    std::ranges::transform(outs, std::back_inserter(layouts), layout_of);
    check_trusted_arguments(step.overload, step.arguments);
    const BufferLimit limit(max_computed_bytes);
    step.returns =
        (may_draw ? call_in_eager : call_without_randomness)(step.overload, step.arguments);
    check_guard_zones(step.arguments);
    check_guard_zones(step.returns);
    step.reshaped_out =
        !std::ranges::equal(outs, layouts, [&](const at::Tensor& out, const auto& before) {
          return element_count(before.first.shape) == 0 || layout_of(out) == before;
        });
    step.products = classify_products(step);
    step.rounding = rounding_with_parts(step);
    step.precision = precision_of(step);
  } catch (const EagerRefusal&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError("eager refuses " + step.overload.op + ": " + complaint_of(error));
  }
  return step;
}

std::string complaint_of(const std::exception& error) {
  const auto* from_libtorch = dynamic_cast<const c10::Error*>(&error);
  const std::string text = from_libtorch != nullptr ? from_libtorch->msg() : error.what();
  return text.substr(0, text.find('\n'));
}

}  // namespace strain::aten
