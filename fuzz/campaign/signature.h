// Telling bugs apart (docs/campaigns.md).
#pragma once

#include <optional>

#include "fuzz/reduce/reducer.h"
#include "reports/finding.h"

namespace strain {

/// The signature where the verdict alone gives it, with no need to reduce: a blamed pass, or a
/// message.
std::optional<Signature> evident_signature(const Verdict& verdict);

/// Of a reduced failure, with its blame notes.
Signature signature_of(const Failure& reduced);

bool is_same_bug(const Signature& known, const Signature& other);

/// Null if there is none. One that is not fixed goes first.
Finding* find_same_bug(std::vector<Finding>& findings, const Signature& signature);

/// The statements of an unreduced graph that a known bug needs; empty unless it has all of them.
std::vector<size_t> statements_of_bug(const Signature& known, const Graph& graph);

}  // namespace strain
