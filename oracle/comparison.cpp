#include "oracle/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/printer.h"
#include "oracle/elements.h"

namespace strain {
namespace {

Elements elements_of(const TensorView& view, const CallResult& result) {
  return {parts_of(view), result.storages[view.storage]};
}

bool is_all_zeros(const Elements& elements) {
  const DType dtype = elements.view.dtype;
  return std::ranges::none_of(element_positions(elements.view), [&](int64_t position) {
    const double value =
        as_double(load_element(dtype, &elements.storage[position * size_of(dtype)]));
    return std::isfinite(value) && value != 0;
  });
}

bool same_strides(const TensorView& left, const TensorView& right) {
  if (element_count(left.shape) == 0) return true;
  for (size_t d = 0; d < left.shape.size(); ++d) {
    if (left.shape[d] > 1 && left.strides[d] != right.strides[d]) return false;
  }
  return true;
}

std::string describe(const Value& value) {
  if (const auto* view = std::get_if<TensorView>(&value)) {
    return fmt::format("{}({})", name_of(view->dtype), print_shape(view->shape));
  }
  if (const auto* flag = std::get_if<bool>(&value)) return print_number(*flag);
  if (const auto* integer = std::get_if<int64_t>(&value)) return print_number(*integer);
  if (const auto* real = std::get_if<double>(&value)) return print_number(*real);
  return "None";
}

/// The distance in bytes from one tensor to another on the same storage. Empty tensors share
/// nothing.
std::optional<int64_t> shared_distance(const Value& from, const Value& to) {
  const auto* left = std::get_if<TensorView>(&from);
  const auto* right = std::get_if<TensorView>(&to);
  if (left == nullptr || right == nullptr || left->storage != right->storage ||
      element_count(left->shape) == 0 || element_count(right->shape) == 0) {
    return std::nullopt;
  }
  return right->offset * size_of(right->dtype) - left->offset * size_of(left->dtype);
}

class CallComparer {
 public:
  CallComparer(const Graph& graph, const CallExpectation& expected, const CallResult& actual,
               const CallResult& eager, const CallResult& honest, Promises promises)
      : expected_(expected), actual_(actual), eager_(eager), honest_(honest), promises_(promises) {
    for (const Parameter& parameter : graph.parameters) input_names_.push_back(parameter.name);
    input_names_.insert(input_names_.end(), graph.inputs.begin(), graph.inputs.end());
    for (const Argument& output : graph.outputs)
      output_names_.push_back(output.get_if<Name>()->text);
  }

  Comparison run() && {
    if (actual_.outputs.size() != eager_.outputs.size() ||
        actual_.inputs.size() != eager_.inputs.size() ||
        actual_.storages.size() < expected_.storages.size()) {
      report(Kind::WrongShape, "", "the result has {} outputs and {} inputs; eager has {} and {}",
             actual_.outputs.size(), actual_.inputs.size(), eager_.outputs.size(),
             eager_.inputs.size());
      return std::move(result_);
    }
    for (size_t i = 0; i < eager_.outputs.size(); ++i) compare_output(i);
    for (size_t i = 0; i < expected_.storages.size(); ++i) compare_storage(i);
    for (size_t i = 0; promises_.mutation && i < eager_.inputs.size(); ++i) compare_input_layout(i);
    for (size_t i = 0; i < expected_.gradients.size(); ++i) compare_gradient(i);
    return std::move(result_);
  }

 private:
  template <typename... Arguments>
  void report(Kind kind, const std::string& variable, fmt::format_string<Arguments...> format,
              Arguments&&... arguments) {
    result_.add({kind, variable, fmt::format(format, std::forward<Arguments>(arguments)...)});
  }

  void compare_output(size_t i) {
    const std::string& name = output_names_[i];
    const auto* wanted = std::get_if<TensorView>(&eager_.outputs[i]);
    const auto* got = std::get_if<TensorView>(&actual_.outputs[i]);
    const auto differ = [&](Kind kind) {
      report(kind, name, "output {} is {}; eager's is {}", name, describe(actual_.outputs[i]),
             describe(eager_.outputs[i]));
    };
    if (wanted == nullptr || got == nullptr) {
      if (describe(eager_.outputs[i]) == describe(actual_.outputs[i])) return;
      const bool same_type = eager_.outputs[i].index() == actual_.outputs[i].index();
      return differ(same_type ? Kind::WrongValue : Kind::WrongDType);
    }
    if (got->shape != wanted->shape) return differ(Kind::WrongShape);
    if (got->dtype != wanted->dtype) return differ(Kind::WrongDType);
    compare_values(Kind::WrongValue, name, "output " + name, expected_.outputs[i],
                   honest_.outputs[i], *got);
    for (size_t j = 0; j < eager_.inputs.size(); ++j) {
      compare_sharing(i, "input " + input_names_[j], eager_.inputs[j], actual_.inputs[j]);
    }
    for (size_t j = 0; j < i; ++j) {
      if (share_in_another_layout(i, j)) continue;
      compare_sharing(i, "output " + output_names_[j], eager_.outputs[j], actual_.outputs[j]);
    }
    if (promises_.strides && !same_strides(*wanted, *got)) {
      report(Kind::Stride, name, "output {}, of shape {}, has strides {}; eager's has {}", name,
             print_shape(got->shape), print_shape(got->strides), print_shape(wanted->strides));
    }
  }

  /// A temporary in another layout has its pieces in other places. That is a matter of strides.
  bool share_in_another_layout(size_t i, size_t j) const {
    const auto has_other_strides = [&](size_t output) {
      const auto& wanted = std::get<TensorView>(eager_.outputs[output]);
      const auto& got = std::get<TensorView>(actual_.outputs[output]);
      return wanted.shape == got.shape && !same_strides(wanted, got);
    };
    return shared_distance(eager_.outputs[i], eager_.outputs[j]) &&
           shared_distance(actual_.outputs[i], actual_.outputs[j]) &&
           (has_other_strides(i) || has_other_strides(j));
  }

  void compare_sharing(size_t output, const std::string& other, const Value& in_eager,
                       const Value& in_target) {
    const std::optional<int64_t> wanted = shared_distance(in_eager, eager_.outputs[output]);
    const std::optional<int64_t> got = shared_distance(in_target, actual_.outputs[output]);
    if (wanted == got || !promises_.aliasing) return;
    const auto relation = [&](std::optional<int64_t> distance) {
      return distance ? fmt::format("shares storage with {}, {} bytes from it", other, *distance)
                      : fmt::format("shares no storage with {}", other);
    };
    const std::string& name = output_names_[output];
    report(Kind::Alias, name, "output {} {}; eager's {}", name, relation(got), relation(wanted));
  }

  /// The whole storage, so that the bytes between and around strided inputs count too.
  void compare_storage(size_t index) {
    const Envelope& envelope = expected_.storages[index];
    const Buffer& wanted = eager_.storages[index];
    const Buffer& got = actual_.storages[index];
    // A storage that eager leaves alone must stay as it was, whatever is promised.
    if (envelope.center.empty() ? wanted == got : !promises_.mutation) return;

    std::string name;
    for (size_t i = eager_.inputs.size(); i-- > 0;) {
      const auto* view = std::get_if<TensorView>(&eager_.inputs[i]);
      if (view != nullptr && view->storage == static_cast<int>(index)) name = input_names_[i];
    }
    const DType dtype = expected_.storage_dtypes[index];
    if (envelope.center.empty() || got.size() != wanted.size()) {
      const auto first = std::ranges::mismatch(wanted, got).in1 - wanted.begin();
      report(Kind::Mutation, name, "the storage of input {} changed at element {}; eager's did not",
             name, first / size_of(dtype));
      return;
    }
    const int64_t length =
        std::min(std::ssize(envelope.center) / parts_in(dtype), std::ssize(got) / size_of(dtype));
    const TensorView flat{dtype, {length}, {1}, 0, static_cast<int>(index)};
    compare_values(Kind::Mutation, name, "after the call, the storage of input " + name, envelope,
                   flat, flat);
  }

  void compare_input_layout(size_t i) {
    const auto* wanted = std::get_if<TensorView>(&eager_.inputs[i]);
    const auto* got = std::get_if<TensorView>(&actual_.inputs[i]);
    if (wanted == nullptr || got == nullptr) return;
    const bool is_empty = element_count(wanted->shape) == 0;
    if (got->shape == wanted->shape && same_strides(*wanted, *got) &&
        (is_empty || got->offset == wanted->offset)) {
      return;
    }
    const auto layout = [](const TensorView& view) {
      return fmt::format("shape {}, strides {} and offset {}", print_shape(view.shape),
                         print_shape(view.strides), view.offset);
    };
    report(Kind::Mutation, input_names_[i], "after the call, input {} has {}; eager's has {}",
           input_names_[i], layout(*got), layout(*wanted));
  }

  void compare_gradient(size_t i) {
    const auto gradient_in = [&](const CallResult& result) {
      return i < result.gradients.size() ? std::get_if<TensorView>(&result.gradients[i]) : nullptr;
    };
    const TensorView* wanted = gradient_in(eager_);
    const TensorView* got = gradient_in(actual_);
    const std::string& name = input_names_[i];
    if (wanted != nullptr && got != nullptr && wanted->shape == got->shape &&
        wanted->dtype == got->dtype) {
      return compare_values(Kind::Gradient, name, "the gradient of " + name, expected_.gradients[i],
                            honest_.gradients.at(i), *got);
    }
    // No gradient and a gradient of zeros say the same.
    const auto says_zero = [](const TensorView* view, const CallResult& result) {
      return view == nullptr || is_all_zeros(elements_of(*view, result));
    };
    const bool one_is_missing = wanted == nullptr || got == nullptr;
    if (one_is_missing && says_zero(wanted, eager_) && says_zero(got, actual_)) return;
    report(Kind::Gradient, name, "the gradient of {} is {}; eager's is {}", name,
           got != nullptr ? describe(*got) : "None",
           wanted != nullptr ? describe(*wanted) : "None");
  }

  void compare_values(Kind kind, const std::string& variable, const std::string& subject,
                      const Envelope& envelope, const Value& honest, const TensorView& got) {
    const auto* wanted = std::get_if<TensorView>(&honest);
    const int64_t count = element_count(got.shape);
    const ElementComparison values =
        wanted != nullptr && wanted->shape == got.shape && wanted->dtype == got.dtype
            ? compare_elements(envelope, elements_of(*wanted, honest_), elements_of(got, actual_))
            : ElementComparison{{.elements = count, .disputed = count}};
    result_.coverage += values.coverage;
    result_.strain = std::max(result_.strain, values.strain);
    if (values.difference)
      result_.add({kind, variable, subject + " " + *values.difference, true, values.is_gross});
  }

  const CallExpectation& expected_;
  const CallResult& actual_;
  const CallResult& eager_;
  /// The eager run whose values count.
  const CallResult& honest_;
  Promises promises_;
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  Comparison result_;
};

bool has_same_outline(const CallResult& own, const CallExpectation& expected) {
  return own.outputs.size() == expected.eager.outputs.size() &&
         own.inputs.size() == expected.eager.inputs.size() &&
         own.storages.size() >= expected.storages.size();
}

}  // namespace

void Comparison::add(Mismatch other) {
  const auto rank = [](const Mismatch& one) { return std::pair(one.kind, !one.is_gross); };
  if (!mismatch || rank(other) < rank(*mismatch)) mismatch = std::move(other);
}

Comparison compare_call(const Graph& graph, const CallExpectation& expected,
                        const CallResult& actual, const CallResult* own_eager, Promises promises,
                        bool has_same_draws) {
  const bool usable = own_eager != nullptr && has_same_outline(*own_eager, expected);
  const CallResult& eager = usable ? *own_eager : expected.eager;
  return CallComparer(graph, expected, actual, eager, has_same_draws ? eager : expected.eager,
                      promises)
      .run();
}

}  // namespace strain
