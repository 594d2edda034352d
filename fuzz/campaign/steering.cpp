#include "fuzz/campaign/steering.h"

#include <algorithm>
#include <cmath>

namespace strain {
namespace {

constexpr double least_weight = 0.1;
/// A bug is a nuisance from this many sightings, and this share of the graphs, on.
constexpr double nuisance_sightings = 5;
constexpr double nuisance_share = 0.02;

double sightings_of(const Finding& finding, const Counts& sightings) {
  const bool counts = finding.is_reduced() && !finding.is_fixed() && sightings.contains(finding.id);
  return counts ? static_cast<double>(sightings.at(finding.id)) : 0;
}

}  // namespace

std::map<std::string, double> operator_weights(const std::vector<Finding>& findings,
                                               const Counts& sightings) {
  std::map<std::string, double> weights;
  for (const Finding& finding : findings) {
    const double seen = sightings_of(finding, sightings);
    const std::set<std::string>& operators = finding.best().signature.operators;
    if (seen <= 1) continue;
    // Of several operators, it is not known which one is at fault.
    const double each =
        std::pow(std::max(least_weight, 1 / seen), 1 / static_cast<double>(operators.size()));
    for (const std::string& op : operators) {
      double& weight = weights.try_emplace(op, 1).first->second;
      weight = std::min(weight, each);
    }
  }
  return weights;
}

std::map<std::string, double> option_shares(std::map<std::string, double> shares,
                                            const std::vector<Finding>& findings,
                                            const Counts& sightings, uint64_t graphs) {
  for (const Finding& finding : findings) {
    const auto& notes = finding.best().verdict.notes;
    if (!notes.contains("pass") ||
        sightings_of(finding, sightings) <
            std::max(nuisance_sightings, nuisance_share * static_cast<double>(graphs)))
      continue;
    std::string option = notes.at("pass") + "=False";
    std::ranges::replace(option, '-', '_');
    if (shares.contains(option)) shares[option] = 1 - least_weight;
  }
  return shares;
}

}  // namespace strain
