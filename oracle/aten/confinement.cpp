#include "oracle/aten/confinement.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/builtins.h"

namespace strain::aten {
namespace {

constexpr std::array<std::string_view, 2> reach_files = {"from_file", "_print"};

/// Parts of the names of operators that keep addresses in tensors, or follow offsets that cannot be
/// checked from outside.
constexpr std::array<std::string_view, 18> trust_their_tensors = {"fbgemm_",
                                                                  "_wrapped_",
                                                                  "quantized_",
                                                                  "int4",
                                                                  "_dyn_quant",
                                                                  "_sparse_",
                                                                  "_spdiags",
                                                                  "_nested_",
                                                                  "jagged",
                                                                  "_sobol_",
                                                                  "_convert_indices",
                                                                  "_packed_sequence",
                                                                  "_pack_padded",
                                                                  "_cummax_helper",
                                                                  "_cummin_helper",
                                                                  "_ctc_loss_backward",
                                                                  "_segment_reduce_backward",
                                                                  "_compute_linear_combination"};

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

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

  void require_within(std::string_view name, int64_t low, int64_t high) const {
    const at::Tensor indices = tensor(name);
    if (!indices.defined() || indices.numel() == 0) return;
    if (indices.min().item<int64_t>() < low || indices.max().item<int64_t>() > high)
      throw InputError(fmt::format("'{}' must lie in [{}, {}]", name, low, high));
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

}  // namespace

void refuse_unconfined_operator(const std::string& op) {
  if (std::ranges::count(reach_files, op) != 0)
    throw InputError(fmt::format("'{}' reaches outside the graph", op));
  if (std::ranges::any_of(trust_their_tensors,
                          [&](std::string_view part) { return has(op, part); }) ||
      (op.starts_with("_embedding_bag") && op.ends_with("backward")))
    throw InputError(
        fmt::format("'{}' is refused, since it could reach memory outside its tensors", op));
}

void check_trusted_arguments(const Overload& overload, const Stack& values) {
  const std::string& op = overload.op;
  const Arguments arguments(overload, values);
  if (op.starts_with("_reshape_alias")) check_alias(arguments);
  if (has(op, "max_pool") && op.ends_with("backward"))
    check_pool_indices(arguments, has(op, "3d") ? 3 : 2);
  if (has(op, "batch_norm") && op != "batch_norm") check_channels(arguments);
  if (has(op, "embedding_bag"))
    arguments.require_within("offsets", 0, arguments.tensor("indices").numel());
  if (op.ends_with("ctc_loss"))
    arguments.require_within("targets", 0, arguments.tensor("log_probs").size(-1) - 1);
  if (op == "linalg_ldl_solve") {
    const int64_t rows = arguments.tensor("LD").size(-1);
    arguments.require_within("pivots", -rows, rows);
  }
  if (op == "segment_reduce") {
    const int64_t length =
        arguments.tensor("data").size(overload.argument(values, "axis")->toInt());
    arguments.require_within("offsets", 0, length);
    if (overload.flag(values, "unsafe"))
      throw InputError("unsafe=True would leave its lengths unchecked");
  }
}

bool needs_fences(const Graph& graph) {
  return std::ranges::any_of(graph.statements, [](const Statement& statement) {
    const std::string& op = statement.op;
    return !builtin_of(statement) && (find_operator(op) == nullptr || op.starts_with("native_") ||
                                      (op.starts_with('_') && !op.starts_with("_foreach")));
  });
}

}  // namespace strain::aten
