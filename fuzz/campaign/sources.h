// Where a campaign's graphs come from. A source belongs to one lane, and uses that lane's checker.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/campaign/suspect.h"
#include "fuzz/checker.h"
#include "fuzz/steered/planner.h"
#include "fuzz/steered/sieve.h"

namespace strain {

class GraphSource {
 public:
  struct Batch {
    /// Each graph with its verdict, failing or not.
    std::vector<Suspect> results;
    /// What of its time went into getting ready, and was no search.
    Seconds overhead{0};
    /// Other graphs, which passed the target's first stages and went no further.
    Sieve::Counts sieved;
  };

  virtual ~GraphSource() = default;

  /// Makes the graphs with those numbers, and has them judged.
  virtual Batch test(std::span<const uint64_t> numbers) = 0;
};

/// The user's own, numbered by their place in `options.given`. Its `test` throws InputError when
/// eager refuses one.
std::unique_ptr<GraphSource> given_graphs(Checker& checker, const CampaignOptions& options);

/// The search that `options` ask for. It reads `settings` as they are at each batch. A guided one
/// follows `lane_seed`, and not the graphs' numbers.
std::unique_ptr<GraphSource> searched_graphs(Checker& checker, const CampaignOptions& options,
                                             const GeneratorSettings& settings, Planner& planner,
                                             uint64_t seed, uint64_t lane_seed);

}  // namespace strain
