#include "fuzz/campaign/needs.h"

#include <algorithm>
#include <cmath>

#include "graph/builtins.h"
#include "graph/inputs.h"
#include "graph/operators.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int64_t least_large_elements = 4096;

std::vector<const TensorSpec*> tensors_of(const Graph& graph) {
  std::vector<const TensorSpec*> tensors;
  tensors.reserve(graph.parameters.size());
  for (const Parameter& parameter : graph.parameters) tensors.push_back(&parameter.tensor);
  for (const Call& call : graph.calls) {
    for (const CallArgument& argument : call.arguments) {
      if (const auto* tensor = std::get_if<TensorSpec>(&argument)) tensors.push_back(tensor);
    }
  }
  return tensors;
}

std::string class_of(DType dtype) {
  if (is_half(dtype)) return "half";
  if (const std::optional<Extension> extension = extension_of(dtype))
    return std::string(name_of(*extension));
  if (is_integer(dtype)) return size_of(dtype) == 1 ? "byte" : "integer";
  return std::string(name_of(dtype));
}

bool has_plain_strides(const TensorSpec& tensor) {
  return !tensor.strides || *tensor.strides == contiguous_strides(tensor.shape);
}

bool is_non_finite(const Argument& value) {
  return value.is<double>() && !std::isfinite(*value.get_if<double>());
}

/// For each argument, the first one that shares its storage.
std::vector<size_t> sharing_of(const Call& call) {
  std::vector<size_t> firsts;
  for (const CallArgument& argument : call.arguments) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    const auto first = std::ranges::find_if(call.arguments, [&](const CallArgument& other) {
      if (tensor == nullptr) return std::get<Argument>(argument).is<Name>() || &other == &argument;
      const auto* theirs = std::get_if<TensorSpec>(&other);
      return theirs == tensor ||
             (theirs != nullptr && !tensor->storage.empty() && theirs->storage == tensor->storage);
    });
    firsts.push_back(first - call.arguments.begin());
  }
  return firsts;
}

bool shares_a_storage(const Call& call) {
  const std::vector<size_t> firsts = sharing_of(call);
  return std::set(firsts.begin(), firsts.end()).size() < firsts.size();
}

/// Compilers treat these two lengths apart from all others.
bool shrinks_to_0_or_1(const Shape& before, const Shape& after) {
  for (size_t d = 0; d < std::min(before.size(), after.size()); ++d) {
    if (before[d] > 1 && after[d] <= 1) return true;
  }
  return false;
}

}  // namespace

Needs dtype_needs(const Graph& graph) {
  Needs needs;
  for (const DType dtype : dtypes_in(graph)) needs.insert(class_of(dtype));
  needs.erase("f32");
  return needs;
}

Needs input_needs(const Graph& graph) {
  Needs needs;
  for (const TensorSpec* tensor : tensors_of(graph)) {
    const int64_t elements = element_count(tensor->shape);
    if (!has_plain_strides(*tensor)) needs.insert("strides");
    if (tensor->offset != 0) needs.insert("offset");
    if (elements == 0) needs.insert("empty");
    if (elements >= least_large_elements) needs.insert("large");
    if (tensor->edges || std::ranges::any_of(tensor->values, is_non_finite))
      needs.insert("non-finite");
  }
  if (std::ranges::any_of(graph.calls, shares_a_storage)) needs.insert("shared");
  return needs;
}

Needs statement_needs(const Graph& graph) {
  Needs needs;
  for (const Extension extension : extensions_of(graph)) needs.emplace(name_of(extension));
  if (find_keyword(graph.options, "spelling") != nullptr)
    needs.emplace(name_of(Extension::Spellings));
  for (const Statement* one : all_statements(graph.statements)) {
    const Statement& statement = *one;
    if (builtin_of(statement) == Builtin::GraphBreak) needs.insert("graph break");
    if (builtin_of(statement) || !statement_writes(statement)) continue;
    const Operator* row = find_operator(statement.op);
    needs.insert(row != nullptr && row->family == Family::View ? "layout change" : "write");
  }
  if (std::ranges::any_of(tensors_of(graph), &TensorSpec::grad)) needs.insert("gradient");
  if (const Argument* dynamic = find_keyword(graph.options, "dynamic");
      dynamic != nullptr && *dynamic == Argument{true})
    needs.insert("dynamic");
  return needs;
}

std::vector<std::string> changes_between(const Call& before, const Call& after) {
  std::map<int, std::string> changes;
  if (sharing_of(before) != sharing_of(after)) changes[0] = "sharing changes";
  for (size_t i = 0; i < after.arguments.size(); ++i) {
    const auto* old = std::get_if<TensorSpec>(&before.arguments[i]);
    const auto* now = std::get_if<TensorSpec>(&after.arguments[i]);
    if (old == nullptr || now == nullptr) {
      if (before.arguments[i] != after.arguments[i]) changes[4] = "numbers change";
      continue;
    }
    if (old->dtype != now->dtype) changes[1] = "dtypes change";
    if (shrinks_to_0_or_1(old->shape, now->shape)) changes[2] = "a size becomes 0 or 1";
    if (old->shape != now->shape) changes[3] = "sizes change";
    if (old->offset != now->offset) changes[5] = "offsets change";
    if (old->view().strides != now->view().strides) changes[6] = "strides change";
  }
  std::vector<std::string> names;
  names.reserve(changes.size());
  for (const auto& [rank, name] : changes) names.push_back(name);
  return names;
}

}  // namespace strain
