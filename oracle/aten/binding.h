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

}  // namespace strain::aten
