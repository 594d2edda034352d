// From a statement to an ATen overload and its complete arguments.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"
#include "oracle/aten/overloads.h"

namespace strain::aten {

using Variables = std::unordered_map<std::string, c10::IValue>;

struct BoundCall {
  const Overload* overload = nullptr;
  /// One for each argument of the schema, coerced and defaulted.
  Stack arguments;
};

/// Uses the statement's overload, or else the one that fits best (docs/reference/language.md).
/// Throws InputError when none fits or the best is not unique.
BoundCall bind_call(const Statement& statement, const Variables& variables);

/// A foreach call on tensors of several dtypes, as one call for each member, since each is computed
/// in a precision of its own. Empty for any other call.
std::vector<BoundCall> members_of_mixed_foreach(const BoundCall& call);

}  // namespace strain::aten
