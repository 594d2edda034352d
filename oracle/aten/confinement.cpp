#include "oracle/aten/confinement.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/builtins.h"
#include "graph/walk.h"

namespace strain::aten {
namespace {

class Arguments {
 public:
  Arguments(const Overload& overload, const Stack& values) : overload_(overload), values_(values) {}

  /// Undefined unless it is there, and a tensor.
  at::Tensor tensor(std::string_view name) const {
    const c10::IValue* value = overload_.argument(values_, name);
    return value != nullptr && value->isTensor() ? value->toTensor() : at::Tensor();
  }

  std::vector<int64_t> integers(std::string_view name) const {
    return overload_.argument(values_, name)->toIntVector();
  }

  int64_t integer(std::string_view name) const {
    return overload_.argument(values_, name)->toInt();
  }

  void require_within(std::string_view name, int64_t low, int64_t high) const {
    const at::Tensor values = tensor(name);
    if (!values.defined() || values.numel() == 0) return;
    // A NaN fails both comparisons.
    const bool is_within = values.min().item<double>() >= static_cast<double>(low) &&
                           values.max().item<double>() <= static_cast<double>(high);
    if (!is_within) throw InputError(fmt::format("'{}' must lie in [{}, {}]", name, low, high));
  }

 private:
  const Overload& overload_;
  const Stack& values_;
};

void check_alias(const Arguments& arguments) {
  const at::Tensor base = arguments.tensor("self");
  const std::vector<int64_t> sizes = arguments.integers("size");
  const std::vector<int64_t> strides = arguments.integers("stride");
  bool fits = sizes.size() == strides.size();
  auto last = static_cast<double>(base.storage_offset());
  for (size_t d = 0; fits && d < sizes.size(); ++d) {
    fits = sizes[d] >= 0 && strides[d] >= 0;
    last += (static_cast<double>(sizes[d]) - 1) * static_cast<double>(strides[d]);
  }
  if (!fits ||
      (std::ranges::count(sizes, 0) == 0 && last >= static_cast<double>(storage_length(base))))
    throw InputError("its result reaches outside its storage");
}

void check_pool_indices(const Arguments& arguments, int64_t dimensions) {
  const at::Tensor input = arguments.tensor("self");
  int64_t plane = 1;
  for (int64_t d = 1; d <= dimensions; ++d) plane *= input.size(-d);
  arguments.require_within("indices", 0, plane - 1);
}

void check_channels(const Arguments& arguments) {
  const at::Tensor input = arguments.tensor("input");
  if (!input.defined() || input.numel() == 0) return;
  for (const char* name : {"weight", "bias", "running_mean", "running_var"}) {
    const at::Tensor given = arguments.tensor(name);
    if (given.defined() && given.numel() != input.size(1))
      throw InputError(
          fmt::format("'{}' must have an element for each of {} channels", name, input.size(1)));
  }
}

void check_windows(const Arguments& arguments) {
  const at::Tensor gradient = arguments.tensor("grad_in");
  const at::Tensor windows =
      gradient.new_empty({})
          .expand(arguments.integers("input_sizes"))
          .unfold(arguments.integer("dim"), arguments.integer("size"), arguments.integer("step"));
  if (gradient.sizes() != windows.sizes())
    throw InputError("its gradient must have the shape of the windows");
}

}  // namespace

void refuse_unconfined_operator(const std::string& op) {
  const Traits traits(op);
  if (traits.has(Trait::ReachesFiles))
    throw InputError(fmt::format("'{}' reaches outside the graph", op));
  if (traits.has(Trait::TrustsItsTensors))
    throw InputError(
        fmt::format("'{}' is refused, since it could reach memory outside its tensors", op));
}

void check_trusted_arguments(const Overload& overload, const Stack& values) {
  const Arguments arguments(overload, values);
  if (overload.has(Trait::TrustsStrides)) check_alias(arguments);
  if (overload.has(Trait::TrustsPoolIndices))
    check_pool_indices(arguments, overload.has(Trait::Spatial3) ? 3 : 2);
  if (overload.has(Trait::TrustsChannels)) check_channels(arguments);
  if (overload.has(Trait::TrustsWindows)) check_windows(arguments);
  if (overload.has(Trait::TrustsInputDtype) &&
      overload.argument(values, "input_dtype")->toScalarType() !=
          arguments.tensor("grad_output").scalar_type())
    throw InputError("on a CPU, 'input_dtype' must be that of the gradient");
  if (overload.has(Trait::TrustsSamples)) arguments.require_within("random_samples", 0, 1);
  if (overload.has(Trait::TrustsBagOffsets))
    arguments.require_within("offsets", 0, arguments.tensor("indices").numel());
  if (overload.has(Trait::TrustsTargets))
    arguments.require_within("targets", 0, arguments.tensor("log_probs").size(-1) - 1);
  if (overload.has(Trait::TrustsPivots)) {
    const int64_t rows = arguments.tensor("LD").size(-1);
    arguments.require_within("pivots", -rows, rows);
  }
  if (overload.has(Trait::TrustsSegments)) {
    const int64_t length = arguments.tensor("data").size(arguments.integer("axis"));
    arguments.require_within("offsets", 0, length);
    if (overload.flag(values, "unsafe"))
      throw InputError("unsafe=True would leave its lengths unchecked");
  }
}

bool needs_fences(const Graph& graph) {
  return std::ranges::any_of(all_statements(graph.statements), [](const Statement* statement) {
    const std::string& op = statement->op;
    return !builtin_of(*statement) && (find_operator(op) == nullptr || op.starts_with("native_") ||
                                       (op.starts_with('_') && !op.starts_with("_foreach")));
  });
}

}  // namespace strain::aten
