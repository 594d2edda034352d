#include "graph/extensions.h"

#include <algorithm>

#include "graph/builtins.h"
#include "graph/walk.h"

namespace strain {
namespace {

template <typename T>
std::optional<T> option_of(const Graph& graph, std::string_view name) {
  const Argument* option = find_keyword(graph.options, name);
  return option != nullptr && option->is<T>() ? std::optional(*option->get_if<T>()) : std::nullopt;
}

}  // namespace

std::pair<std::optional<Extension>, std::string_view> split_condition(std::string_view entry) {
  const size_t end = entry.find(": ");
  const auto* name = std::ranges::find(extension_names, entry.substr(0, end));
  if (end == entry.npos || name == extension_names.end()) return {std::nullopt, entry};
  return {static_cast<Extension>(name - extension_names.begin()), entry.substr(end + 2)};
}

std::optional<Extension> extension_of(DType dtype) {
  if (is_basic(dtype)) return std::nullopt;
  return is_complex(dtype) ? Extension::Complex : Extension::Float8;
}

std::set<DType> dtypes_in(const Graph& graph) {
  std::set<DType> dtypes;
  for (const Parameter& parameter : graph.parameters) dtypes.insert(parameter.tensor.dtype);
  for (const Call& call : graph.calls) {
    for (const CallArgument& argument : call.arguments) {
      if (const auto* tensor = std::get_if<TensorSpec>(&argument)) dtypes.insert(tensor->dtype);
    }
  }
  for (const Statement& statement : graph.statements) {
    for_each_argument(statement, [&](const Argument& argument) {
      if (const auto* dtype = argument.get_if<DType>()) dtypes.insert(*dtype);
    });
  }
  return dtypes;
}

std::set<Extension> extensions_of(const Graph& graph) {
  std::set<Extension> extensions;
  const auto add = [&](std::optional<Extension> extension) {
    if (extension) extensions.insert(*extension);
  };
  const auto add_builtin = [&](const Statement& statement) {
    if (const BuiltinRow* row = find_builtin(statement)) add(row->extension);
  };
  for (const Statement* statement : all_statements(graph.statements)) {
    add_builtin(*statement);
    for (const Statement& context : statement->contexts) add_builtin(context);
  }
  for (const DType dtype : dtypes_in(graph)) add(extension_of(dtype));
  if (callers_autocast(graph)) add(Extension::Autocast);
  if (random_seed(graph)) add(Extension::Random);
  if (is_refused(graph)) add(Extension::Refusals);
  return extensions;
}

std::optional<DType> callers_autocast(const Graph& graph) {
  return option_of<DType>(graph, "autocast");
}

std::optional<int64_t> random_seed(const Graph& graph) { return option_of<int64_t>(graph, "seed"); }

bool is_refused(const Graph& graph) { return option_flag(graph, "refused", false); }

}  // namespace strain
