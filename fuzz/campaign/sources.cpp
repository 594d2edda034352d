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

/// From the generator, or as the planner says if it has a say.
class PlannedGraphs : public GraphSource {
 public:
  PlannedGraphs(Checker& checker, const GeneratorSettings& settings, Planner& planner,
                uint64_t seed)
      : checker_(checker), settings_(settings), planner_(planner), seed_(seed) {}

  Batch test(std::span<const uint64_t> numbers) override {
    const Clock::time_point begin = Clock::now();
    GeneratorSettings settings = settings_;
    planner_.weigh(settings);
    Batch batch;
    std::vector<PreparedTest> tests;
    std::vector<std::pair<Suspect, Planner::Plan>> made;
    std::vector<Seconds> times_to_make;
    for (const uint64_t number : numbers) {
      Random random(splitmix(~seed_, number));
      Planner::Plan plan = planner_.plan(random);
      const Clock::time_point making = Clock::now();
      OrDeath<PreparedTest> test = make(plan, settings, number);
      if (const auto* death = std::get_if<Death>(&test)) {
        batch.results.push_back({{{}, verdict_on_reference(*death)}, {seed_, number}});
        continue;
      }
      tests.push_back(std::get<PreparedTest>(std::move(test)));
      made.emplace_back(Suspect{{tests.back().test.graph, {}}, {seed_, number}}, std::move(plan));
      times_to_make.emplace_back(Clock::now() - making);
    }
    std::vector<Reach> reached;
    std::vector<Verdict> verdicts =
        checker_.check(std::move(tests), planner_.follows_reach() ? &reached : nullptr);
    reached.resize(verdicts.size());
    for (size_t i = 0; i < reached.size(); ++i) reached[i].seconds += times_to_make[i].count();
    share_out(Clock::now() - begin, reached);
    for (size_t i = 0; i < verdicts.size(); ++i) {
      auto& [result, plan] = made[i];
      result.failure.verdict = std::move(verdicts[i]);
      if (is_planned_) planner_.note(plan, result, reached[i]);
      batch.results.push_back(std::move(result));
    }
    batch.sieved = operator_sieve_.take_counts() + pass_sieve_.take_counts();
    planner_.save();
    return batch;
  }

 private:
  OrDeath<PreparedTest> make(Planner::Plan& plan, const GeneratorSettings& settings,
                             uint64_t number) {
    using enum Planner::Source;
    Reference& reference = checker_.reference();
    Random random(splitmix(seed_, number));
    std::optional<Graph> ready = plan.is_unchanged ? std::optional(*plan.seed) : std::nullopt;
    const Planner::Source drawer = plan.source == PassSieve && !plan.seed
                                       ? random.pick({Tangles, Tangles, Tangles, Common, Generator})
                                       : plan.source;
    const GeneratorSettings suited = drawer == Common || drawer == Tangles
                                         ? of_common_operators(settings_, drawer == Tangles)
                                         : settings;
    if (plan.source == OperatorSieve) ready = operator_sieve_.next_operator(suited, random.next());
    if (plan.source == PassSieve)
      ready = pass_sieve_.next_through_passes(suited, random.next(), plan.seed.get());
    try {
      if (ready) return reference.prepare(*ready);
    } catch (const InputError&) {
      plan.is_unchanged = false;  // Mutating it draws anew whatever eager refuses.
    }
    return reference.generate(suited, seed_, number, plan.seed.get());
  }

  /// They are long, since compiling a graph costs as much as a dozen more operators do.
  static GeneratorSettings of_common_operators(GeneratorSettings settings, bool is_tangle) {
    settings.min_operators = 8;
    settings.max_operators = is_tangle ? 14 : 20;
    (is_tangle ? settings.only : settings.without).emplace_back("tangles");
    settings.large_share = settings.sample_share = 0;
    settings.extensions.clear();
    return settings;
  }

  /// Each test gets an equal part of the time that the target has put down to none.
  static void share_out(Seconds whole, std::vector<Reach>& reached) {
    double rest = whole.count();
    for (const Reach& reach : reached) rest -= reach.seconds;
    for (Reach& reach : reached)
      reach.seconds += std::max(rest, 0.0) / static_cast<double>(reached.size());
  }

  Checker& checker_;
  const GeneratorSettings& settings_;
  Planner& planner_;
  Sieve operator_sieve_{checker_};
  Sieve pass_sieve_{checker_};
  const bool is_planned_ = planner_.is_needed();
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
                                             const GeneratorSettings& settings, Planner& planner,
                                             uint64_t seed, uint64_t lane_seed) {
  if (!options.is_guided) return std::make_unique<PlannedGraphs>(checker, settings, planner, seed);
  return std::make_unique<GuidedGraphs>(checker, options, settings, seed, lane_seed);
}

}  // namespace strain
