#include "fuzz/campaign/sources.h"

#include "fuzz/guided/guided_search.h"
#include "fuzz/guided/working_corpus.h"

namespace strain {
namespace {

/// Of a guided search's time, what may go into reading the working corpus at the start.
constexpr double most_replay_share = 0.5;

class GivenGraphs : public GraphSource {
 public:
  GivenGraphs(Checker& checker, const CampaignOptions& options)
      : checker_(checker), options_(options) {}

  Batch test(std::span<const uint64_t> numbers) override {
    Batch batch;
    for (const uint64_t number : numbers) {
      const auto& [file, graph] = options_.given.at(number);
      Failure& given = batch.results.emplace_back(Suspect{{graph, {}}, {.file = file}}).failure;
      try {
        given.verdict = checker_.confirm(given.graph);
      } catch (const InputError& error) {
        throw error.in_file(file);
      }
      given.verdict.rate = {};
    }
    return batch;
  }

 private:
  Checker& checker_;
  const CampaignOptions& options_;
};

class GeneratedGraphs : public GraphSource {
 public:
  GeneratedGraphs(Checker& checker, const GeneratorSettings& settings, uint64_t seed)
      : checker_(checker), settings_(settings), seed_(seed) {}

  Batch test(std::span<const uint64_t> numbers) override {
    Batch batch;
    std::vector<PreparedTest> tests;
    std::vector<Suspect> made;
    for (const uint64_t number : numbers) {
      OrDeath<PreparedTest> generated = checker_.reference().generate(settings_, seed_, number);
      if (const auto* death = std::get_if<Death>(&generated)) {
        batch.results.push_back({{{}, verdict_on_reference(*death)}, {seed_, number}});
        continue;
      }
      tests.push_back(std::get<PreparedTest>(std::move(generated)));
      made.push_back({{tests.back().test.graph, {}}, {seed_, number}});
    }
    std::vector<Verdict> verdicts = checker_.check(std::move(tests));
    for (size_t i = 0; i < verdicts.size(); ++i) {
      made[i].failure.verdict = std::move(verdicts[i]);
      batch.results.push_back(std::move(made[i]));
    }
    return batch;
  }

 private:
  Checker& checker_;
  const GeneratorSettings& settings_;
  uint64_t seed_;
};

class GuidedGraphs : public GraphSource {
 public:
  GuidedGraphs(Checker& checker, const CampaignOptions& options, const GeneratorSettings& settings,
               uint64_t seed, uint64_t lane_seed)
      : search_(checker, settings, working_corpus_of(options.folder), lane_seed,
                options.time ? *options.time * most_replay_share : Seconds::max()),
        seed_(seed) {}

  /// A stored graph counts only if it fails.
  Batch test(std::span<const uint64_t> numbers) override {
    Batch batch;
    while (batch.results.size() < numbers.size()) {
      const Clock::time_point begin = Clock::now();
      GuidedSearch::Result result = search_.next();
      if (result.is_fresh || result.failure.verdict.is_finding()) {
        batch.results.push_back(
            {std::move(result.failure), {seed_, numbers[batch.results.size()]}});
      } else {
        batch.overhead += Clock::now() - begin;
      }
    }
    return batch;
  }

 private:
  GuidedSearch search_;
  uint64_t seed_;
};

}  // namespace

std::unique_ptr<GraphSource> given_graphs(Checker& checker, const CampaignOptions& options) {
  return std::make_unique<GivenGraphs>(checker, options);
}

std::unique_ptr<GraphSource> searched_graphs(Checker& checker, const CampaignOptions& options,
                                             const GeneratorSettings& settings, uint64_t seed,
                                             uint64_t lane_seed) {
  if (!options.is_guided) return std::make_unique<GeneratedGraphs>(checker, settings, seed);
  return std::make_unique<GuidedGraphs>(checker, options, settings, seed, lane_seed);
}

}  // namespace strain
