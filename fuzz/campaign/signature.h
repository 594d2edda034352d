// Telling bugs apart (docs/reference/campaigns.md). Likeness is cheap, and only decides what waits.
// Evidence comes from reduced graphs, and alone files a failure under a finding.
#pragma once

#include <span>

#include "reports/finding.h"

namespace strain {

/// Of a reduced graph, and a verdict with its blame notes.
Signature signature_of(const Graph& graph, const Verdict& verdict);

/// Of a graph that is not reduced: all that its reduced form could turn out to need.
Signature features_of(const Graph& graph, const Verdict& verdict);

bool resembles(const Signature& features, const Signature& known);

bool is_same_bug(const Signature& known, const Signature& other);
bool is_same_bug(const Finding& known, const Signature& other);

/// Signatures of one bug have the same.
std::string group_of(const Signature& signature);

/// Null if there is none. One that is not fixed goes first, and then one with that very signature.
const Finding* find_same_bug(std::span<const Finding> findings, const Signature& signature);

}  // namespace strain
