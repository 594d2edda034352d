#include "targets/promises.h"

#include <algorithm>

#include "graph/builtins.h"
#include "graph/operators.h"

namespace strain {
namespace {

std::set<DType> dtypes_in(const Test& test) {
  std::set<DType> dtypes;
  const auto add_frame = [&](const Frame& frame) {
    for (const Value& value : frame.values) {
      if (const auto* view = std::get_if<TensorView>(&value)) dtypes.insert(view->dtype);
    }
  };
  const auto add_argument = [&](const Argument& argument) {
    if (const auto* dtype = argument.get_if<DType>()) dtypes.insert(*dtype);
  };
  add_frame(test.inputs.parameters);
  std::ranges::for_each(test.inputs.calls, add_frame);
  for (const Statement& statement : test.graph.statements) {
    std::ranges::for_each(statement.arguments, add_argument);
    std::ranges::for_each(statement.keywords, add_argument, &Keyword::value);
  }
  return dtypes;
}

bool has_shared_storage(const Frame& frame) {
  const auto is_tensor = [](const Value& value) {
    return std::holds_alternative<TensorView>(value) || std::holds_alternative<SameAs>(value);
  };
  return std::ranges::count_if(frame.values, is_tensor) > std::ssize(frame.storages);
}

/// Through another input, or in a later call.
bool may_read_written_input(const Test& test) {
  const auto writes = [](const Statement& one) {
    return !builtin_of(one) && statement_writes(one);
  };
  return std::ranges::any_of(test.graph.statements, writes) &&
         (!test.graph.parameters.empty() ||
          std::ranges::any_of(test.inputs.calls, has_shared_storage));
}

}  // namespace

bool reads_layouts(std::string_view op) { return op.starts_with("as_strided"); }

std::optional<std::string> beyond_promises(const Test& test, const TargetInfo& target) {
  for (size_t call = 0; call < test.graph.calls.size(); ++call) {
    if (!target.gradients && runs_backward(test.graph, call)) return "no promise of gradients";
  }
  if (!target.promises.mutation && may_read_written_input(test))
    return "no promise of writes to inputs";
  for (const DType dtype : target.dtypes.empty() ? std::set<DType>() : dtypes_in(test)) {
    if (std::ranges::count(target.dtypes, name_of(dtype)) == 0)
      return "no promise of " + std::string(name_of(dtype));
  }
  for (const Statement& statement : test.graph.statements) {
    if (builtin_of(statement)) continue;
    if (!target.promises.strides && reads_layouts(statement.op)) return "no promise of strides";
    if (!target.operators.empty() && std::ranges::count(target.operators, statement.op) == 0)
      return "no promise of the operator " + statement.op;
  }
  return std::nullopt;
}

}  // namespace strain
