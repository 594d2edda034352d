#include "oracle/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/printer.h"

namespace strain {
namespace {

/// A tensor of a call result.
struct Elements {
  const TensorView& view;
  const Bytes& storage;

  Elements(const TensorView& view, const CallResult& result)
      : view(view), storage(result.storages[view.storage]) {}

  std::vector<Number> read() const {
    const int64_t size = size_of(view.dtype);
    const std::vector<int64_t> positions = element_positions(view);
    std::vector<Number> numbers;
    numbers.reserve(positions.size());
    for (int64_t p : positions) numbers.push_back(load_element(view.dtype, &storage[p * size]));
    return numbers;
  }
};

Shape index_of(int64_t element, const Shape& shape) {
  Shape index(shape.size());
  for (size_t d = shape.size(); d-- > 0; element /= shape[d]) index[d] = element % shape[d];
  return index;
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
               const CallResult& eager, Promises promises)
      : expected_(expected), actual_(actual), eager_(eager), promises_(promises) {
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
    compare_elements(Kind::WrongValue, name, "output " + name, expected_.outputs[i],
                     {*wanted, eager_}, {*got, actual_});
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
    const Bytes& wanted = eager_.storages[index];
    const Bytes& got = actual_.storages[index];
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
    const int64_t length = std::min(std::ssize(envelope.center), std::ssize(got) / size_of(dtype));
    const TensorView flat{dtype, {length}, {1}, 0, static_cast<int>(index)};
    compare_elements(Kind::Mutation, name, "after the call, the storage of input " + name, envelope,
                     {flat, eager_}, {flat, actual_});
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
      return compare_elements(Kind::Gradient, name, "the gradient of " + name,
                              expected_.gradients[i], {*wanted, eager_}, {*got, actual_});
    }
    // No gradient and a gradient of zeros say the same.
    const auto says_zero = [](const TensorView* view, const CallResult& result) {
      return view == nullptr || std::ranges::none_of(Elements(*view, result).read(), [](Number n) {
               return std::isfinite(as_double(n)) && as_double(n) != 0;
             });
    };
    const bool one_is_missing = wanted == nullptr || got == nullptr;
    if (one_is_missing && says_zero(wanted, eager_) && says_zero(got, actual_)) return;
    report(Kind::Gradient, name, "the gradient of {} is {}; eager's is {}", name,
           got != nullptr ? describe(*got) : "None",
           wanted != nullptr ? describe(*wanted) : "None");
  }

  void compare_elements(Kind kind, const std::string& variable, const std::string& subject,
                        const Envelope& envelope, const Elements& eager, const Elements& actual) {
    const std::vector<Number> wanted = eager.read();
    const std::vector<Number> got = actual.read();
    result_.elements += std::ssize(wanted);
    if (envelope.center.size() != wanted.size()) return;  // This release's eager has other shapes.

    Envelope widened = envelope;
    for (size_t i = 0; i < wanted.size(); ++i) widened.include(i, as_double(wanted[i]));
    const std::vector<double> tolerances = widened.tolerances(eager.view.dtype);
    std::vector<size_t> wrong;
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (tolerances[i] == Envelope::undecided) continue;
      ++result_.judged;
      const double value = as_double(got[i]);
      const bool is_right =
          got[i] == wanted[i] || (std::isnan(value) && std::isnan(envelope.center[i])) ||
          (tolerances[i] > 0 && std::fabs(value - envelope.center[i]) <= tolerances[i]);
      if (!is_right) wrong.push_back(i);
    }
    if (wrong.empty()) return;

    const size_t first = wrong.front();
    std::string detail = fmt::format(
        "{} is wrong in {} of {} elements: at {} it is {}; eager has {}", subject, wrong.size(),
        wanted.size(), print_shape(index_of(static_cast<int64_t>(first), eager.view.shape)),
        print_number(got[first]), print_number(wanted[first]));
    if (tolerances[first] > 0) {
      detail += fmt::format(", and honest rounding allows {:.9g} +/- {:.2g}",
                            envelope.center[first], tolerances[first]);
    }
    result_.add({kind, variable, std::move(detail), true});
  }

  const CallExpectation& expected_;
  const CallResult& actual_;
  const CallResult& eager_;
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
  if (!mismatch || other.kind < mismatch->kind) mismatch = std::move(other);
}

Comparison compare_call(const Graph& graph, const CallExpectation& expected,
                        const CallResult& actual, const CallResult* own_eager, Promises promises) {
  const bool usable = own_eager != nullptr && has_same_outline(*own_eager, expected);
  return CallComparer(graph, expected, actual, usable ? *own_eager : expected.eager, promises)
      .run();
}

}  // namespace strain
