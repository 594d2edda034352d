#include "fuzz/campaign/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "fuzz/campaign/signature.h"
#include "graph/edits.h"

namespace strain {
namespace {

/// While no variant with a signature is this small, a smaller one is kept too.
constexpr int small_enough = 3;

std::string position_key(uint64_t seed, const std::string& shard) {
  return fmt::format("{} {}", seed, shard);
}

bool adds_to(const Finding& finding, const Failure& reduced, const Signature& signature) {
  const int size = std::max(operator_count(reduced.graph), small_enough);
  const auto is_as_good = [&](const Variant& variant) {
    return !variant.is_fixed() && variant.signature == signature &&
           variant.verdict.kind == reduced.verdict.kind && operator_count(*variant.graph) <= size;
  };
  return finding.has_room_for_a_variant() && std::ranges::none_of(finding.variants, is_as_good);
}

}  // namespace

Store::Store(std::filesystem::path folder, const std::string& target)
    : folder_(std::move(folder), CampaignFolder::Access::Write, target) {}

void Store::show_text(const std::string& name, const std::string& text) const {
  folder_.views().show_text(name, text);
}

std::optional<uint64_t> Store::last_seed() const {
  const std::scoped_lock lock(mutex_);
  return folder_.state.seed;
}

uint64_t Store::position(uint64_t seed, const std::string& shard) const {
  const std::scoped_lock lock(mutex_);
  const auto found = folder_.state.positions.find(position_key(seed, shard));
  return found == folder_.state.positions.end() ? 0 : found->second;
}

Run Store::begin_run(Run run) {
  const std::scoped_lock lock(mutex_);
  std::random_device random;
  run.id = fmt::format("{:08x}{:08x}", random(), random());
  run.batch = folder_.next_batch();
  run.started = time_now();
  folder_.state.seed = run.seed;
  Memory& memory = folder_.memory();
  memory.database().transaction([&] {
    memory.save(folder_.state);
    memory.save(run);
    for (const std::string& id : folder_.age_findings()) memory.save(*folder_.find(id));
  });
  folder_.views().show(folder_.state);
  return folder_.runs.emplace_back(std::move(run));
}

void Store::save_progress(const Run& run, uint64_t position) {
  const std::scoped_lock lock(mutex_);
  folder_.runs.back() = run;
  folder_.state.positions[position_key(run.seed, run.shard)] = position;
  folder_.memory().database().transaction([&] {
    folder_.memory().save(run);
    folder_.memory().save(folder_.state);
  });
  folder_.views().show(folder_.state);
}

CampaignReport Store::end_run() {
  const std::scoped_lock lock(mutex_);
  folder_.make_findings_of_unexplained();
  return folder_.publish();
}

void Store::mark_reported() {
  const std::scoped_lock lock(mutex_);
  folder_.memory().mark_reported();
}

Suspect Store::add_suspect(Suspect suspect) {
  const std::scoped_lock lock(mutex_);
  suspect.run = run().id;
  suspect.id = fmt::format("{}-{}", run().id, ++suspects_added_);
  suspect.time = time_now();
  folder_.memory().save(suspect);
  folder_.queue.add(suspect, folder_.findings);
  return suspect;
}

void Store::annotate(const Suspect& suspect) {
  const std::scoped_lock lock(mutex_);
  const Queue::Entry* entry = folder_.queue.find(suspect.id);
  if (entry == nullptr || entry->is_taken) return;
  folder_.memory().save(suspect);
  folder_.queue.add(suspect, folder_.findings);
}

std::optional<Suspect> Store::take_suspect(
    Queue::Turn turn, const std::function<bool(const Subject&, const Verdict&)>& wanted) {
  const std::scoped_lock lock(mutex_);
  while (const Queue::Entry* entry = folder_.queue.take(turn)) {
    Suspect suspect = folder_.memory().suspect(entry->id);
    const auto met_by = std::ranges::find(folder_.runs, suspect.run, &Run::id);
    if (met_by == folder_.runs.end() || wanted(met_by->subject, suspect.failure.verdict))
      return suspect;
  }
  return std::nullopt;
}

std::set<std::string> Store::likely_passes(const Suspect& suspect) const {
  const Signature features = features_of(suspect.failure.graph, suspect.failure.verdict);
  std::set<std::string> passes;
  const std::scoped_lock lock(mutex_);
  for (const Finding& finding : folder_.findings) {
    for (const Variant& variant : finding.variants) {
      const auto& notes = variant.verdict.notes;
      if (notes.contains("pass") && resembles(features, variant.signature))
        passes.insert(notes.at("pass"));
    }
  }
  return passes;
}

bool Store::is_lookalike(const Suspect& suspect) const {
  const Signature features = features_of(suspect.failure.graph, suspect.failure.verdict);
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(folder_.findings, [&](const Finding& finding) {
    return is_like(features, suspect.time, finding);
  });
}

bool Store::would_keep(const Failure& reduced) const {
  const Signature signature = signature_of(reduced.graph, reduced.verdict);
  const std::scoped_lock lock(mutex_);
  const Finding* known = find_same_bug(folder_.findings, signature);
  return known == nullptr || adds_to(*known, reduced, signature);
}

Variant Store::variant_of(const Failure& failure, const Origin& origin, bool is_reduced) const {
  return {.verdict = failure.verdict,
          .graph = std::make_shared<const Graph>(without_remarks(failure.graph)),
          .origin = origin,
          .is_reduced = is_reduced,
          .shown_by = {run().subject},
          .failed_at = time_now(),
          .signature = signature_of(failure.graph, failure.verdict)};
}

/// The finding that has been showing this very failure while it waited, if any.
const Finding* Store::stand_in_for(const Suspect& suspect) {
  const Finding* finding = folder_.find(suspect.finding);
  const bool shows_it = finding != nullptr && !finding->is_reduced() &&
                        id_of(*finding->best().graph) == id_of(suspect.failure.graph);
  return shows_it ? finding : nullptr;
}

/// Without variants yet.
Finding Store::new_finding(const Suspect& suspect) {
  const Finding* stand_in = stand_in_for(suspect);
  Finding finding = stand_in != nullptr ? *stand_in : Finding{folder_.new_id()};
  finding.variants.clear();
  finding.hits.clear();
  finding.hits_by_run.clear();
  finding.original = std::make_shared<const Graph>(suspect.failure.graph);
  return finding;
}

std::optional<Finding> Store::file(Suspect suspect, const Failure& reduced) {
  const std::scoped_lock lock(mutex_);
  Variant variant = variant_of(reduced, suspect.origin, true);
  const Finding* known = find_same_bug(folder_.findings, variant.signature);
  const Finding* stand_in = stand_in_for(suspect);
  const std::string duplicate = known != nullptr && stand_in != nullptr ? stand_in->id : "";
  Finding finding = known != nullptr ? *known : new_finding(suspect);
  const bool is_kept = adds_to(finding, reduced, variant.signature);
  if (is_kept) finding.variants.push_back(std::move(variant));
  finding.count_hit(run().id, reduced.verdict.kind);
  const bool is_best = is_kept && &finding.best() == &finding.variants.back();

  suspect.fate = Suspect::Fate::Filed;
  suspect.finding = finding.id;
  suspect.reduced = reduced;
  commit(std::move(finding), &suspect);
  if (!duplicate.empty()) folder_.remove(duplicate);
  return is_best ? std::optional(*folder_.find(suspect.finding)) : std::nullopt;
}

bool Store::file_unrepeated(Suspect suspect, Rate rate) {
  const bool resembles_one = is_lookalike(suspect);
  const std::scoped_lock lock(mutex_);
  suspect.failure.verdict.rate = rate;
  const bool has_stand_in = stand_in_for(suspect) != nullptr;
  if (resembles_one && !has_stand_in) {
    suspect.fate = Suspect::Fate::Unrepeated;
    folder_.memory().save(suspect);
    folder_.queue.remove(suspect.id);
    return false;
  }
  Variant variant = variant_of(suspect.failure, suspect.origin, false);
  // A bad night could bring hundreds. One that fails the job anyway may as well list them all.
  const auto fellow = std::ranges::find_if(folder_.findings, [&](const Finding& finding) {
    return finding.is_new && !finding.is_reduced() && !finding.is_waiting() &&
           finding.best().signature.symptom == variant.signature.symptom;
  });
  Finding finding =
      has_stand_in || fellow == folder_.findings.end() ? new_finding(suspect) : *fellow;
  if (finding.has_room_for_a_variant()) finding.variants.push_back(std::move(variant));
  finding.count_hit(run().id, suspect.failure.verdict.kind);
  suspect.fate = Suspect::Fate::Filed;
  suspect.finding = finding.id;
  commit(std::move(finding), &suspect);
  return true;
}

std::vector<Finding> Store::findings() const {
  const std::scoped_lock lock(mutex_);
  return folder_.findings;
}

std::map<std::string, int64_t> Store::sightings() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, int64_t> counts;
  for (const Finding& finding : folder_.findings) counts[finding.id] = finding.total_hits();
  for (const Queue::Entry& entry : folder_.queue.entries()) ++counts[entry.like];
  return counts;
}

size_t Store::finding_count() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(folder_.findings, false, &Finding::is_fixed);
}

std::vector<Finding> Store::take_news() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

void Store::revise(const std::string& id, const std::function<void(Finding&)>& change) {
  const std::scoped_lock lock(mutex_);
  if (const Finding* present = folder_.find(id)) {
    Finding finding = *present;
    change(finding);
    commit(std::move(finding));
  }
}

void Store::commit(Finding changed, const Suspect* settled) {
  Finding* before = folder_.find(changed.id);
  const bool has_turned = before == nullptr || before->is_fixed() != changed.is_fixed();
  if (has_turned) {
    changed.is_new = changed.may_fail_the_job();
    changed.is_reported = false;
    const Standing failing = before == nullptr ? Standing::New : Standing::Returned;
    changed.history.push_back({time_now(), run().id, changed.is_fixed() ? Standing::Fixed : failing,
                               run().subject.release});
    if (!changed.is_fixed()) changed.subject = run().subject;
  }
  Memory& memory = folder_.memory();
  memory.database().transaction([&] {
    memory.save(changed);
    if (before == nullptr) memory.save(folder_.state);
    if (settled != nullptr) memory.save(*settled);
  });
  const std::string id = changed.id;
  (before == nullptr ? folder_.findings.emplace_back() : *before) = std::move(changed);
  if (settled != nullptr) folder_.queue.remove(settled->id);
  folder_.queue.compare_anew(id, folder_.findings);
  folder_.show({id});
  if (has_turned && folder_.find(id)->is_new) news_.push_back(*folder_.find(id));
}

}  // namespace strain
