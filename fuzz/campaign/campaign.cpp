#include "fuzz/campaign/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "fuzz/campaign/recheck.h"
#include "fuzz/campaign/sources.h"
#include "fuzz/campaign/steering.h"
#include "fuzz/campaign/triage.h"
#include "fuzz/guided/guided_search.h"
#include "process/interrupt.h"
#include "reports/text.h"

namespace strain {
namespace {

constexpr auto progress_interval = std::chrono::milliseconds(200);
constexpr Seconds save_interval{2};
constexpr Seconds least_reduce_time{120};
/// Failures that resemble a finding get no more than this beyond triage's share.
constexpr Seconds least_time_for_lookalikes{20};
/// During the search, a failure gets a turn while triage has had less than this share of its time:
/// a serious one that is like no finding, and any other.
constexpr double share_for_the_urgent = 0.45;
constexpr double share_for_the_rest = 0.25;
constexpr Seconds time_for_one_reduction{120};
constexpr int64_t max_saved_reference_deaths = 20;

Seconds since(Clock::time_point start) { return Clock::now() - start; }

class Campaign {
 public:
  explicit Campaign(const CampaignOptions& options)
      : options_(options),
        store_(options.folder, options.target.name),
        seed_(choose_seed(options, store_.last_seed())),
        shard_(fmt::format("{}/{}", options.shard, options.shards)),
        to_recheck_(store_.findings()),
        first_(store_.position(seed_, shard_)),
        next_(first_) {}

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
    CampaignReport report{.folder = options_.folder, .seed = seed_};
    if (is_open_) {
      save_progress();
      report = store_.end_run();
    }
    for (std::future<void>& lane : lanes) lane.get();
    if (observer.on_end) observer.on_end(report);
    if (is_open_ && !options_.is_part) store_.mark_reported();
    return report;
  }

 private:
  void watch(const CampaignObserver& observer) {
    if (const size_t operators = operators_to_probe_.exchange(0);
        operators > 0 && observer.on_probe)
      observer.on_probe(operators);
    if (!is_open_) return;
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_announced_, true)) observer.on_start(run_.subject, seed_);
    for (const Finding& finding : store_.take_news()) {
      ++news_;
      if (observer.on_finding) observer.on_finding(finding);
    }
    if (!is_searching_) return;
    observer.on_progress(run_.tally, store_.finding_count(), since(start_).count());
    if (since(last_save_) >= save_interval) save_progress();
  }

  void save_progress() {
    last_save_ = Clock::now();
    if (is_searching_) run_.note({since(start_).count(), run_.tally.graphs, news_});
    store_.save_progress(run_, unfinished_.empty() ? next_ : *unfinished_.begin());
  }

  void run_lane(int lane) {
    try {
      Checker checker(options_.target);
      checker.target().info();
      if (lane == 0) open(checker);
      if (!wait_for(is_open_)) return;
      recheck_findings(checker);
      if (!wait_for(is_searching_)) return;
      check_given_graphs(checker);
      search(checker, lane);
      finish_triage(checker);
    } catch (const Interrupted&) {
      return;
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  }

  bool wait_for(const std::atomic<bool>& condition) const {
    while (!condition && !should_stop()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return condition;
  }

  void open(Checker& checker) {
    checker.prove_that_failures_show();
    const auto announce = [this](size_t operators) { operators_to_probe_ = operators; };
    if (options_.count != 0)
      settings_ = fitted_to(checker, options_.generator, options_.jobs, announce);
    Subject subject = checker.subject();
    subject.search_flags = options_.drawing_flags();
    subject.search_flags.insert(subject.search_flags.end(),
                                {"--seed", std::to_string(seed_), "--shard", shard_});
    run_ = store_.begin_run({.seed = seed_, .shard = shard_, .subject = subject});
    begun_ = run_;
    if (to_recheck_.empty()) start_search(checker);
    is_open_ = true;
  }

  /// This comes before the search, or a bug that is fixed would take the blame for its failures.
  void recheck_findings(Checker& checker) {
    for (size_t i = next_recheck_++; i < to_recheck_.size(); i = next_recheck_++) {
      recheck(checker, store_, begun_, to_recheck_[i]);
      if (++rechecked_ == to_recheck_.size()) start_search(checker);
    }
  }

  /// The clock starts here, so that a slow start-up does not eat the search's time.
  void start_search(Checker& checker) {
    planner_.emplace(checker, options_, begun_, store_.findings());
    start_ = last_save_ = Clock::now();
    is_searching_ = true;
  }

  bool should_stop() const { return has_failed_ || interrupting_signal() != 0; }

  /// Triage comes first while it is within its share, since knowing a bug saves time.
  void search(Checker& checker, int lane) {
    GeneratorSettings settings = settings_;
    steer_away_from_known_bugs(settings);
    const uint64_t lane_seed = splitmix(splitmix(splitmix(seed_, first_), options_.shard), lane);
    const auto source = searched_graphs(checker, options_, settings, *planner_, seed_, lane_seed);
    Seconds searching{0};
    Seconds triaging{0};
    size_t batch = 1;
    const bool reduces = options_.reduce_time != Seconds(0);
    while (!should_stop() && (!options_.time || since(start_) < *options_.time)) {
      const Clock::time_point begin = Clock::now();
      if (reduces && triaging <= share_for_the_urgent * searching &&
          triage_next(checker, triaging < share_for_the_rest * searching ? Queue::Turn::Any
                                                                         : Queue::Turn::Urgent)) {
        triaging += since(begin);
        steer_away_from_known_bugs(settings);
        continue;
      }
      const std::vector<uint64_t> indices = claim(batch);
      if (indices.empty()) return;
      const Seconds overhead = take_from(*source, indices, checker);
      searching += since(begin);
      batch = next_batch(checker.target().info().batch, since(begin) / indices.size());
      const std::scoped_lock lock(mutex_);
      run_.search_seconds += (since(begin) - overhead).count();
    }
  }

  void steer_away_from_known_bugs(GeneratorSettings& settings) {
    const std::vector<Finding> findings = store_.findings();
    const Counts sightings = store_.sightings();
    planner_->note(findings);
    settings.weights = operator_weights(findings, sightings);
    const std::scoped_lock lock(mutex_);
    settings.options = option_shares(settings_.options, findings, sightings, next_);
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
    if (options_.max_failures && run_.tally.failing >= *options_.max_failures) return indices;
    while (indices.size() < most &&
           (!options_.count || std::cmp_less(next_ - first_, *options_.count))) {
      unfinished_.insert(next_);
      indices.push_back(next_++ * options_.shards + options_.shard - 1);
    }
    return indices;
  }

  void check_given_graphs(Checker& checker) {
    const auto source = given_graphs(checker, options_);
    for (uint64_t i = next_given_++; i < options_.given.size() && !should_stop(); i = next_given_++)
      take_from(*source, {&i, 1}, checker);
  }

  /// Returns the batch's overhead.
  Seconds take_from(GraphSource& source, std::span<const uint64_t> numbers, Checker& checker) {
    const GraphSource::Batch batch = source.test(numbers);
    for (const Suspect& result : batch.results) count(checker, result);
    const std::scoped_lock lock(mutex_);
    run_.tally.sieved += batch.sieved.passed;
    if (batch.sieved.lost > 0)
      run_.tally.skips["sieved: the reference died, or ran out of time"] += batch.sieved.lost;
    return batch.overhead;
  }

  void count(Checker& checker, const Suspect& result) {
    const Verdict& verdict = result.failure.verdict;
    const Origin& origin = result.origin;
    if (verdict.is_finding()) note_failure(checker, store_, result);
    const std::scoped_lock lock(mutex_);
    if (origin.file.empty()) unfinished_.erase(origin.index / options_.shards);
    run_.tally.count(verdict);
    if (verdict.status == Verdict::Status::Agree || verdict.is_finding() ||
        verdict.reason == only_compiled) {
      run_.tally.count_tested(result.failure.graph, operator_names(result.failure.graph));
    }
    // Only the reference's deaths are undecided with a detail.
    if (verdict.status == Verdict::Status::Undecided && !verdict.detail.empty() &&
        ++reference_deaths_ <= max_saved_reference_deaths) {
      store_.show_text(fmt::format("reference/{}-{}.txt", origin.seed, origin.index),
                       printable(fmt::format("On {}, {}; {}\n{}", describe_origin(origin),
                                             verdict.reason, verdict.detail, verdict.log)));
    }
  }

  bool triage_next(Checker& checker, Queue::Turn turn) {
    const Promises promises = checker.target().info().promises;
    const std::optional<Suspect> suspect =
        store_.take_suspect(turn, [&](const Subject& then, const Verdict& failure) {
          return can_show(begun_.subject, promises, then, failure);
        });
    if (!suspect) return false;
    const Clock::time_point begin = Clock::now();
    const bool is_filed = triage(checker, store_, *suspect, after(time_for_one_reduction));
    const std::scoped_lock lock(mutex_);
    run_.triage_seconds += since(begin).count();
    if (!is_filed)
      ++run_.tally.skips[fmt::format("failing: kind {}, like a finding, and did not repeat",
                                     suspect->failure.verdict.word())];
    return true;
  }

  /// What is left of its share, for each lane.
  Seconds owed_to_triage() {
    const std::scoped_lock lock(mutex_);
    return Seconds(share_for_the_urgent * run_.search_seconds - run_.triage_seconds) /
           options_.jobs;
  }

  /// A reduction that is cut short is no evidence, so one that has begun goes on past the end.
  void finish_triage(Checker& checker) {
    const Seconds owed = owed_to_triage();
    // A run that does not search is there to reduce.
    const Seconds least = options_.count == 0 ? least_reduce_time : least_time_for_lookalikes;
    const auto end = after(options_.reduce_time.value_or(std::max(owed, least_reduce_time)));
    const auto end_for_lookalikes = after(options_.reduce_time.value_or(std::max(owed, least)));
    while (!should_stop() && Clock::now() < end &&
           triage_next(checker, Clock::now() < end_for_lookalikes ? Queue::Turn::Any
                                                                  : Queue::Turn::Unexplained)) {
    }
  }

  const CampaignOptions& options_;
  Store store_;
  const uint64_t seed_;
  const std::string shard_;
  const std::vector<Finding> to_recheck_;
  const uint64_t first_;
  /// Set before `is_open_`.
  GeneratorSettings settings_;
  Run begun_;
  std::atomic<size_t> next_given_ = 0;
  std::atomic<size_t> operators_to_probe_ = 0;
  std::atomic<size_t> next_recheck_ = 0;
  std::atomic<size_t> rechecked_ = 0;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_searching_ = false;
  std::atomic<bool> has_failed_ = false;
  /// Set before `is_searching_`.
  Clock::time_point start_;
  std::optional<Planner> planner_;

  /// Guards all below it.
  std::mutex mutex_;
  Run run_;
  uint64_t next_ = 0;
  /// The positions that lanes are working on. A run that is cut short resumes at the first.
  std::set<uint64_t> unfinished_;
  int64_t news_ = 0;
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
