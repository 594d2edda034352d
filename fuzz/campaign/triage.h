// What a campaign does with a suspect. Most are duplicates, so it tries the cheap ways of telling
// first.
#pragma once

#include <map>
#include <string>

#include "fuzz/campaign/store.h"
#include "fuzz/minimize.h"

namespace strain {

/// Counts a failure towards a known finding if its verdict alone says that it is one.
bool count_if_evidently_known(Store& store, const Verdict& verdict);

/// Files a suspect under a known finding, or reduces, confirms and records it. False when it does
/// not fail again in a fresh process.
bool triage(Checker& checker, Store& store, const Suspect& suspect, Clock::time_point deadline);

/// Adds the pass or the stage that is to blame to the failure's notes.
void add_blame(Checker& checker, Failure& failure);

/// Gives a finding a standalone reproducer of that failure, if the target writes such.
void attach_reproducer(Checker& checker, Store& store, const Finding& finding,
                       const Failure& reduced);

/// Factors below 1 for the operators of bugs that keep being met, so that the search moves on. None
/// reaches 0: an operator with one bug may well have another.
std::map<std::string, double> operator_weights(const std::vector<Finding>& findings);

/// The target's shares of compile options, but with a pass mostly switched off while its known bug
/// fails so many of the `graphs` that it hides others.
std::map<std::string, double> option_shares(std::map<std::string, double> shares,
                                            const std::vector<Finding>& findings, uint64_t graphs);

}  // namespace strain
