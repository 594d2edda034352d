#include "bench/oracle/rival_rules.h"

#include <algorithm>
#include <cmath>

namespace strain::bench {
namespace {

using Elements = std::vector<double>;

struct Compared {
  DType dtype;
  Elements eager;
  Elements actual;
  const Elements& in_f64;
};

Elements elements_of(const TensorView& view, const CallResult& result) {
  Elements elements;
  for (const int64_t position : element_positions(view)) {
    const std::byte* address = &result.storages[view.storage][position * size_of(view.dtype)];
    elements.push_back(as_double(load_element(view.dtype, address)));
  }
  return elements;
}

bool all_close(const Compared& tensor, double rtol, double atol) {
  return std::ranges::equal(tensor.actual, tensor.eager, [&](double actual, double eager) {
    return actual == eager || (std::isnan(actual) && std::isnan(eager)) ||
           (std::isfinite(eager) && std::fabs(actual - eager) <= atol + rtol * std::fabs(eager));
  });
}

bool passes_assert_close(const Compared& tensor) {
  switch (tensor.dtype) {
    case DType::F16: return all_close(tensor, 1e-3, 1e-5);
    case DType::BF16: return all_close(tensor, 1.6e-2, 1e-5);
    case DType::F32: return all_close(tensor, 1.3e-6, 1e-5);
    default: return all_close(tensor, 1e-7, 1e-7);
  }
}

double rmse(const Elements& values, const Elements& exact) {
  double sum = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(exact[i])) sum += (values[i] - exact[i]) * (values[i] - exact[i]);
  }
  return std::sqrt(sum / static_cast<double>(values.size()));
}

bool passes_rmse(const Compared& tensor) {
  constexpr double tolerance = 1e-4;
  if (all_close(tensor, tolerance, tolerance)) return true;
  if (tensor.actual.size() != tensor.in_f64.size()) return false;
  const double multiplier = is_half(tensor.dtype) || tensor.eager.size() < 1000 ? 3 : 2;
  return rmse(tensor.actual, tensor.in_f64) <=
         multiplier * rmse(tensor.eager, tensor.in_f64) + tolerance / 10;
}

bool passes(RivalRule rule, const Compared& tensor) {
  if (!is_floating(tensor.dtype)) return tensor.actual == tensor.eager;
  if (rule == RivalRule::AssertClose) return passes_assert_close(tensor);
  return rule == RivalRule::NnSmith ? all_close(tensor, 1e-2, 1e-3) : passes_rmse(tensor);
}

bool rejects_call(RivalRule rule, const CallExpectation& expected, const CallResult& actual) {
  const auto differs = [&](const Value& wanted, const Value& got, const Envelope& envelope) {
    const auto* left = std::get_if<TensorView>(&wanted);
    const auto* right = std::get_if<TensorView>(&got);
    return left != nullptr && right != nullptr && !envelope.center.empty() &&
           !passes(rule, {left->dtype, elements_of(*left, expected.eager),
                          elements_of(*right, actual), envelope.center});
  };
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    if (differs(expected.eager.outputs[i], actual.outputs[i], expected.outputs[i])) return true;
  }
  for (size_t i = 0; i < expected.gradients.size(); ++i) {
    if (differs(expected.eager.gradients[i], actual.gradients[i], expected.gradients[i]))
      return true;
  }
  for (int i = 0; i < std::ssize(expected.storages); ++i) {
    const Envelope& envelope = expected.storages[i];
    const TensorView flat{expected.storage_dtypes[i], {std::ssize(envelope.center)}, {1}, 0, i};
    if (differs(flat, flat, envelope)) return true;
  }
  return false;
}

}  // namespace

bool rejects(RivalRule rule, const Expectations& expected, const Outcome& outcome) {
  for (size_t call = 0; call < expected.size(); ++call) {
    if (rejects_call(rule, expected[call], outcome.calls[call])) return true;
  }
  return false;
}

}  // namespace strain::bench
