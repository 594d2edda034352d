#include "fuzz/campaign/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <random>

#include "fuzz/campaign/triage.h"
#include "fuzz/guided/guided_search.h"
#include "fuzz/guided/working_corpus.h"
#include "process/interrupt.h"
#include "reports/json.h"

namespace strain {
namespace {

constexpr auto progress_interval = std::chrono::milliseconds(200);
constexpr Seconds save_interval{5};
constexpr Seconds least_reduce_time{120};
constexpr Seconds time_for_one_reduction{120};
/// Of a guided search's time, what may go into reading the working corpus at the start.
constexpr double most_replay_share = 0.5;
constexpr int64_t max_saved_reference_deaths = 20;

Seconds since(Clock::time_point start) { return Clock::now() - start; }

class Campaign {
 public:
  explicit Campaign(const CampaignOptions& options)
      : options_(options),
        store_(options.folder, options.target.name),
        shard_(fmt::format("{}/{}", options.shard, options.shards)) {
    report_.folder = options.folder.string();
    report_.seed =
        options.seed.value_or(store_.last_seed().value_or(std::random_device()() % 1000000));
    first_ = next_ = store_.position(report_.seed, shard_);
  }

  CampaignReport run(const CampaignObserver& observer) {
    std::vector<std::future<void>> lanes;
    lanes.reserve(options_.jobs);
    for (int lane = 0; lane < options_.jobs; ++lane) {
      lanes.push_back(std::async(std::launch::async, [this, lane] { run_lane(lane); }));
    }
    try {
      for (const std::future<void>& lane : lanes) {
        while (lane.wait_for(progress_interval) != std::future_status::ready) watch(observer);
      }
    } catch (...) {
      has_failed_ = true;
      throw;
    }
    watch(observer);
    finish_report();
    for (std::future<void>& lane : lanes) lane.get();
    return report_;
  }

 private:
  void watch(const CampaignObserver& observer) {
    if (const size_t operators = operators_to_probe_.exchange(0);
        operators > 0 && observer.on_probe)
      observer.on_probe(operators);
    if (!is_open_) return;
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_announced_, true)) observer.on_start(report_.subject, report_.seed);
    observer.on_progress(report_.tally, store_.finding_count(), since(start_).count());
    if (since(last_save_) < save_interval) return;
    last_save_ = Clock::now();
    store_.save_position(report_.seed, shard_, next_);
  }

  void finish_report() {
    if (!is_open_) return;
    store_.save_position(report_.seed, shard_, next_);
    report_.pending = store_.unsettled_count();
    report_.findings = store_.findings();
    // What corrupts memory or gives wrong numbers in silence comes before what fails aloud.
    std::ranges::stable_sort(report_.findings, {}, [](const Finding& finding) {
      const Kind kind = finding.best().verdict.kind;
      const bool is_loud = kind == Kind::Error || kind == Kind::Timeout;
      return std::pair(is_loud ? Kind::Alias : kind, is_loud);
    });
    store_.write("report.json", print_json(report_to_json(report_)));
  }

  void run_lane(int lane) {
    try {
      Checker checker(options_.target);
      checker.target().info();
      if (lane == 0) open(checker);
      while (!is_open_ && !should_stop())
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      search(checker, lane);
      const Clock::time_point deadline = reduction_deadline();
      while (!should_stop() && Clock::now() < deadline && triage_next(checker, deadline)) {
      }
    } catch (const Interrupted&) {
      return;
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  }

  /// The clock starts here, so that a slow start-up does not eat the search's time.
  void open(Checker& checker) {
    checker.prove_that_failures_show();
    const auto announce = [this](size_t operators) { operators_to_probe_ = operators; };
    if (options_.count != 0)
      settings_ = fitted_to(checker, options_.generator, options_.jobs, announce);
    report_.subject = checker.subject();
    start_ = last_save_ = Clock::now();
    is_open_ = true;
  }

  bool should_stop() const { return has_failed_ || interrupting_signal() != 0; }

  /// Triage comes first while it has had less time than the search, since knowing a bug saves both.
  void search(Checker& checker, int lane) {
    if (!is_open_) return;
    GeneratorSettings settings = settings_;
    std::optional<GuidedSearch> guided;
    if (options_.is_guided) {
      const uint64_t seed =
          splitmix(splitmix(splitmix(report_.seed, first_), options_.shard), lane);
      guided.emplace(checker, settings, working_corpus_of(options_.folder), seed,
                     options_.time ? *options_.time * most_replay_share : Seconds::max());
    }
    Seconds searching{0};
    Seconds triaging{0};
    size_t batch = 1;
    const bool reduces = options_.reduce_time != Seconds(0);
    while (!should_stop() && (!options_.time || since(start_) < *options_.time)) {
      const Clock::time_point begin = Clock::now();
      if (reduces && triaging <= searching && triage_next(checker, Clock::time_point::max())) {
        triaging += since(begin);
        steer_away_from_known_bugs(settings);
        continue;
      }
      const std::vector<uint64_t> indices = claim(batch);
      if (indices.empty()) return;
      Seconds replaying{0};
      if (guided) {
        replaying = check_guided_graph(*guided, indices.front());
      } else {
        check_graphs(checker, settings, indices);
      }
      searching += since(begin);
      batch = next_batch(checker.target().info().batch, since(begin) / indices.size());
      const std::scoped_lock lock(mutex_);
      report_.search_seconds += (since(begin) - replaying).count();
    }
  }

  void steer_away_from_known_bugs(GeneratorSettings& settings) {
    const std::vector<Finding> findings = store_.findings();
    settings.weights = operator_weights(findings);
    const std::scoped_lock lock(mutex_);
    settings.options = option_shares(settings_.options, findings, next_);
  }

  /// The target's own, unless that would run far past the end of the search.
  size_t next_batch(size_t wanted, Seconds per_graph) const {
    if (!options_.time) return wanted;
    return static_cast<size_t>(
        std::clamp((*options_.time - since(start_)) / per_graph, 1.0, static_cast<double>(wanted)));
  }

  std::vector<uint64_t> claim(size_t most) {
    const std::scoped_lock lock(mutex_);
    std::vector<uint64_t> indices;
    if (options_.max_failures && report_.tally.failing >= *options_.max_failures) return indices;
    while (indices.size() < most &&
           (!options_.count || std::cmp_less(next_ - first_, *options_.count))) {
      indices.push_back(next_++ * options_.shards + options_.shard - 1);
    }
    return indices;
  }

  void check_graphs(Checker& checker, const GeneratorSettings& settings,
                    const std::vector<uint64_t>& indices) {
    std::vector<PreparedTest> tests;
    std::vector<Suspect> origins;
    for (const uint64_t index : indices) {
      OrDeath<PreparedTest> generated = checker.reference().generate(settings, report_.seed, index);
      if (const auto* death = std::get_if<Death>(&generated)) {
        count({{{}, verdict_on_reference(*death)}, report_.seed, index});
        continue;
      }
      tests.push_back(std::get<PreparedTest>(std::move(generated)));
      origins.push_back({{tests.back().test.graph, {}}, report_.seed, index});
    }
    std::vector<Verdict> verdicts = checker.check(std::move(tests));
    for (size_t i = 0; i < verdicts.size(); ++i) {
      origins[i].failure.verdict = std::move(verdicts[i]);
      count(origins[i]);
    }
  }

  /// Goes on to the next graph that is new, or that fails. Returns the time that went into starting
  /// the fuzzer and into stored graphs.
  Seconds check_guided_graph(GuidedSearch& guided, uint64_t index) {
    for (const Clock::time_point begin = Clock::now();;) {
      const Seconds replaying = since(begin);
      GuidedSearch::Result result = guided.next();
      if (!result.is_fresh && !result.failure.verdict.is_finding()) continue;
      count({std::move(result.failure), report_.seed, index});
      return replaying;
    }
  }

  void count(const Suspect& result) {
    const Verdict& verdict = result.failure.verdict;
    const bool is_dropped = verdict.is_finding() && !count_if_evidently_known(store_, verdict) &&
                            !store_.add_suspect(result);
    const std::scoped_lock lock(mutex_);
    report_.tally.count(verdict);
    if (verdict.status == Verdict::Status::Agree || verdict.is_finding() ||
        verdict.reason == only_compiled) {
      for (const std::string& op : operator_names(result.failure.graph))
        ++report_.tally.operators[op];
    }
    if (is_dropped)
      ++report_.tally
            .skips[fmt::format("failing: too many of kind {} wait to be reduced", verdict.word())];
    // Only the reference's deaths are undecided with a detail.
    if (verdict.status == Verdict::Status::Undecided && !verdict.detail.empty() &&
        ++reference_deaths_ <= max_saved_reference_deaths) {
      store_.write(fmt::format("reference/{}-{}.txt", result.seed, result.index),
                   fmt::format("On graph {} of seed {}, {}; {}\n{}", result.index, result.seed,
                               verdict.reason, verdict.detail, verdict.log));
    }
  }

  bool triage_next(Checker& checker, Clock::time_point deadline) {
    const std::optional<Suspect> suspect = store_.take_suspect();
    if (!suspect) return false;
    const Clock::time_point begin = Clock::now();
    const bool is_real = triage(checker, store_, report_.subject, *suspect,
                                std::min(deadline, after(time_for_one_reduction)));
    store_.settle(*suspect);
    const std::scoped_lock lock(mutex_);
    report_.triage_seconds += since(begin).count();
    if (!is_real)
      ++report_.tally.skips[fmt::format("failing: kind {}, but not when checked again",
                                        suspect->failure.verdict.word())];
    return true;
  }

  Clock::time_point reduction_deadline() const {
    return after(options_.reduce_time.value_or(std::max(since(start_), least_reduce_time)));
  }

  const CampaignOptions& options_;
  Store store_;
  std::string shard_;
  /// Set before `is_open_`.
  GeneratorSettings settings_;
  std::atomic<size_t> operators_to_probe_ = 0;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> has_failed_ = false;
  Clock::time_point start_ = Clock::now();

  /// Guards all below it.
  std::mutex mutex_;
  CampaignReport report_;
  uint64_t first_ = 0;
  uint64_t next_ = 0;
  int64_t reference_deaths_ = 0;
  bool has_announced_ = false;
  Clock::time_point last_save_;
};

}  // namespace

CampaignReport run_campaign(const CampaignOptions& options, const CampaignObserver& observer) {
  // Bad flags are refused before a folder is made for them.
  check_settings(options.generator);
  if (plan_target(options.target).may_not_exist) Target(options.target).info();
  if (options.is_guided) guided_fuzzer(options.target);
  return Campaign(options).run(observer);
}

}  // namespace strain
