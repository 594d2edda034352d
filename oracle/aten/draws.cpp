#include "oracle/aten/draws.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/ones_like.h>

#include "oracle/aten/interpreter.h"

namespace strain::aten {
namespace {

at::Generator generator() { return at::detail::getDefaultCPUGenerator(); }

/// Nothing where the argument is a tensor.
std::optional<double> parameter(const BoundCall& call, std::string_view name, double otherwise) {
  const c10::IValue* given = call.overload->argument(call.arguments, name);
  if (given == nullptr) return otherwise;
  const std::optional<Number> number = number_in(*given);
  return number ? std::optional(as_double(*number)) : std::nullopt;
}

/// The tensor that holds each element's probability or mean, if there is one.
at::Tensor parameter_tensor(const BoundCall& call) {
  for (const char* name : {"p", "mean", "std", "high"}) {
    const c10::IValue* given = call.overload->argument(call.arguments, name);
    if (given != nullptr && given->isTensor()) return given->toTensor();
  }
  const bool is_self = call.overload->has(Trait::Bernoulli) &&
                       call.overload->argument(call.arguments, "p") == nullptr;
  return is_self ? call.arguments.at(0).toTensor() : at::Tensor();
}

Law law_of(const BoundCall& call, const at::Tensor& result) {
  const Overload& overload = *call.overload;
  const DType dtype = dtype_of(result);
  const at::Tensor varying = parameter_tensor(call);
  if (overload.has(Trait::Bernoulli)) {
    const double share = varying.defined() ? varying.detach().to(at::kDouble).mean().item<double>()
                                           : *parameter(call, "p", 0.5);
    return {Law::Shape::Coin, dtype, share};
  }
  if (varying.defined() || is_complex(dtype)) return {Law::Shape::Unknown, dtype};
  const auto with = [&](Law::Shape shape, const char* first, const char* second) {
    return Law{shape, dtype, *parameter(call, first, 0), *parameter(call, second, 1)};
  };
  if (overload.has(Trait::Uniform)) return with(Law::Shape::Uniform, "from", "to");
  if (overload.has(Trait::Normal)) return with(Law::Shape::Normal, "mean", "std");
  if (overload.has(Trait::Integers)) return with(Law::Shape::Integers, "low", "high");
  if (overload.has(Trait::Exponential)) return with(Law::Shape::Exponential, "", "lambd");
  return {Law::Shape::Permutation, dtype};
}

}  // namespace

KeptStream::KeptStream() : state_(generator().get_state()) {}
KeptStream::~KeptStream() { generator().set_state(state_); }

void Draws::seed(uint64_t seed) {
  is_seeded_ = true;
  generator().set_current_seed(seed);
}

void Draws::read_from(const std::vector<Argument>& outputs, const CallResult& result) {
  returned_.emplace();
  for (size_t i = 0; i < std::min(outputs.size(), result.outputs.size()); ++i) {
    const auto* view = std::get_if<TensorView>(&result.outputs[i]);
    if (view == nullptr) continue;
    (*returned_)[outputs[i].get_if<Name>()->text] =
        flat_tensor(view->dtype, packed_elements(*view, result.storages[view->storage]))
            .view(view->shape);
  }
}

Draws Draws::for_rehearsal() const {
  Draws plain;
  plain.is_seeded_ = is_seeded_;
  return plain;
}

bool Draws::is_drawing(const BoundCall& call) const {
  const Overload& overload = *call.overload;
  if (!is_seeded_) return false;
  if (!overload.has(Trait::Dropout)) return overload.family == Family::Random;
  const double share = *parameter(call, "p", 0);
  const bool trains = overload.flag(call.arguments, "train") ||
                      overload.argument(call.arguments, "train")->isNone();
  return trains && share > 0 && share < 1;
}

at::Tensor Draws::returned(const std::vector<std::string>& names, size_t position,
                           const at::Tensor& like) const {
  const auto found = position < names.size() ? returned_->find(names[position]) : returned_->end();
  const bool fits = found != returned_->end() && found->second.sizes() == like.sizes() &&
                    found->second.scalar_type() == like.scalar_type();
  return fits ? found->second : at::Tensor();
}

void Draws::check(const std::string& name, const Law& law, std::vector<double> values) {
  Draw sample{name, law, std::move(values)};
  if (!broken_law) broken_law = find_broken_law(sample, earlier_);
  earlier_.push_back(std::move(sample));
}

Stack Draws::run(const BoundCall& call, const std::vector<std::string>& names,
                 Interpreter& interpreter) {
  if (call.overload->has(Trait::Dropout)) return run_dropout(call, names, interpreter);
  Ensemble& ensemble = interpreter.ensemble;
  const at::Tensor varying = parameter_tensor(call);
  const bool is_exact =
      !varying.defined() || !ensemble.uncertain_elements(varying).any().item<bool>();
  const Step step = run_declared(call, /*may_draw=*/true);
  const Product& product = step.products.at(0);
  Ensemble::Drawn how{.is_known = is_exact};
  if (returned_) {
    const at::Tensor theirs = returned(names, 0, product.tensor);
    how = {.is_known = theirs.defined(), .is_read_back = true};
    if (theirs.defined()) {
      const Law law = law_of(call, theirs);
      how.is_rounded = law.is_continuous();
      check(names[0], law, doubles_of(theirs));
      product.tensor.variable_data().copy_(theirs);
    }
  }
  ensemble.adopt_drawn(product, how);
  return step.returns;
}

/// As a product with its mask, which the backward pass then shares.
Stack Draws::run_dropout(const BoundCall& call, const std::vector<std::string>& names,
                         Interpreter& interpreter) {
  Ensemble& ensemble = interpreter.ensemble;
  const at::Tensor x = call.arguments[0].toTensor();
  const double share = 1 - *parameter(call, "p", 0);
  BoundCall on_ones = call;
  on_ones.arguments[0] = at::ones_like(x);
  const Step step = run_declared(std::move(on_ones), /*may_draw=*/true);
  ensemble.effort.has_misshapen_result |= step.may_misshape_result();
  const at::Tensor kept = step.returns[0].toTensor().ne(0);

  const at::Tensor mask = returned_ ? returned(names, 1, kept) : at::Tensor();
  const at::Tensor result = returned_ ? returned(names, 0, x) : at::Tensor();
  Mask hidden;
  if (mask.defined() || result.defined()) {
    kept.copy_(mask.defined() ? mask : result.ne(0));
    // A result that may be 0 or NaN anyway does not show whether it was dropped.
    hidden = mask.defined() ? kept.logical_and(kept.logical_not())
                            : ensemble.may_vanish(x).logical_or(result.isnan());
    check(names[0], {Law::Shape::Mask, DType::Bool, share},
          doubles_of(kept.to(at::kDouble).masked_fill(hidden, std::nan(""))));
  }
  ensemble.adopt_drawn({kept, Product::Kind::Fresh}, {.is_known = !returned_ || hidden.defined()});
  if (hidden.defined()) ensemble.scramble(kept, hidden);

  const bool in_place = call.overload->roles[0] == Role::Updated;
  const std::string multiply = in_place ? "mul_" : "mul";
  Stack results = {
      interpreter.apply(multiply, {interpreter.apply(multiply, {x, kept}), 1 / share})};
  if (returned_) ensemble.note_read_back(results[0].toTensor());
  if (step.returns.size() > 1) results.emplace_back(kept);
  return results;
}

}  // namespace strain::aten
