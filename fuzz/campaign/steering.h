// Turning the search away from bugs that it keeps meeting.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/finding.h"

namespace strain {

/// `sightings` is by the findings' ids. Factors below 1 for the operators of those bugs. None
/// reaches 0: an operator with one bug may well have another.
std::map<std::string, double> operator_weights(const std::vector<Finding>& findings,
                                               const Counts& sightings);

/// The target's shares of compile options, but with a pass mostly switched off while its known bug
/// fails so many of the `graphs` that it hides others.
std::map<std::string, double> option_shares(std::map<std::string, double> shares,
                                            const std::vector<Finding>& findings,
                                            const Counts& sightings, uint64_t graphs);

}  // namespace strain
