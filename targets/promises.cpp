#include "targets/promises.h"

#include <algorithm>

#include "graph/builtins.h"
#include "graph/operators.h"
#include "graph/traits.h"
#include "graph/walk.h"

namespace strain {
namespace {

bool has_shared_storage(const Frame& frame) {
  const auto is_tensor = [](const Value& value) {
    return std::holds_alternative<TensorView>(value) || std::holds_alternative<SameAs>(value);
  };
  return std::ranges::count_if(frame.values, is_tensor) > std::ssize(frame.storages);
}

/// Through another input, or in a later call.
bool may_read_written_input(const Test& test) {
  return std::ranges::any_of(test.graph.statements, statement_writes) &&
         (!test.graph.parameters.empty() ||
          std::ranges::any_of(test.inputs.calls, has_shared_storage));
}

}  // namespace

bool reads_layouts(std::string_view op) { return Traits(op).has(Trait::ReadsLayout); }

std::optional<std::string> beyond_promises(const Test& test, const TargetInfo& target) {
  for (const Extension extension : extensions_of(test.graph)) {
    if (const std::string name(name_of(extension)); !target.extensions.contains(name))
      return "no promise of " + name;
  }
  for (size_t call = 0; call < test.graph.calls.size(); ++call) {
    if (!target.gradients && runs_backward(test.graph, call)) return "no promise of gradients";
  }
  if (!target.promises.mutation && may_read_written_input(test))
    return "no promise of writes to inputs";
  for (const DType dtype : target.dtypes.empty() ? std::set<DType>() : dtypes_in(test.graph)) {
    if (std::ranges::count(target.dtypes, name_of(dtype)) == 0)
      return "no promise of " + std::string(name_of(dtype));
  }
  for (const Statement* one : all_statements(test.graph.statements)) {
    const Statement& statement = *one;
    if (builtin_of(statement)) continue;
    if (!target.promises.strides && reads_layouts(statement.op)) return "no promise of strides";
    if (!target.operators.empty() && std::ranges::count(target.operators, statement.op) == 0)
      return "no promise of the operator " + statement.op;
  }
  return std::nullopt;
}

}  // namespace strain
