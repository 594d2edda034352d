// Decides where a campaign's next graph comes from, by what has been giving new coverage and new
// causes (docs/guides/steering.md). All lanes share one.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "fuzz/campaign/options.h"
#include "fuzz/campaign/suspect.h"
#include "fuzz/checker.h"
#include "fuzz/steered/reach.h"
#include "fuzz/steered/yield.h"
#include "graph/random.h"

namespace strain {

/// Its methods may be called from any thread.
class Planner {
 public:
  enum class Source : uint8_t {
    Generator,
    Common,
    Tangles,
    OperatorSieve,
    PassSieve,
    Corpus,
    Target,
    Given,
    Fixed
  };

  struct Plan {
    Source source = Source::Generator;
    /// Null for new graphs from the generator.
    std::shared_ptr<const Graph> seed;
    /// The seed's first turn, in which it runs as it is.
    bool is_unchanged = false;
    Tags tags;
  };

  /// Gathers the seeds, with that checker's help. `run` is the running one.
  Planner(Checker& checker, const CampaignOptions& options, const Run& run,
          const std::vector<Finding>& findings);

  /// False when there is nothing to steer by, and no seed.
  bool is_needed() const;
  bool follows_reach() const { return follows_reach_; }

  Plan plan(Random& random);
  /// Makes operators and extensions as likely as their yield deserves.
  void weigh(GeneratorSettings& settings) const;

  /// A graph that has reached a new place, and has not failed, joins the working corpus.
  void note(const Plan& plan, const Suspect& result, const Reach& reach);
  /// Credits the graphs behind those that are serious and new.
  void note(const std::vector<Finding>& findings);
  void save() const;

 private:
  struct Seed {
    std::shared_ptr<const Graph> graph;
    std::string tag;
    bool has_run = false;
    bool is_mutated = true;
  };

  void add(Source source, Graph graph, bool has_run, bool is_mutated = true);
  void add_cuttings(Checker& checker, Source source, const Graph& graph);
  double weight_of(Source source) const;
  Source draw_source(Random& random) const;
  std::vector<Seed>::iterator draw_seed(Source source, Random& random);

  const std::filesystem::path folder_;
  const std::string run_;
  const StoredReach stored_;
  const bool follows_reach_;
  std::set<Source> seedless_ = {Source::Generator};

  mutable std::mutex mutex_;
  std::array<std::vector<Seed>, 9> seeds_;
  Places reached_;
  Places reached_in_this_run_;
  Yield yield_;
  /// By the graph's number, until it has been credited with a finding.
  std::map<uint64_t, Tags> failing_;
};

}  // namespace strain
