#include "fuzz/campaign/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "fuzz/campaign/signature.h"
#include "fuzz/minimize.h"
#include "graph/files.h"

namespace strain {
namespace {

constexpr int64_t max_waiting_of_a_sort = 64;

std::string sort_of(const Suspect& suspect) {
  const Verdict& verdict = suspect.failure.verdict;
  return fmt::format("{} {}", name_of(verdict.kind), verdict.reason);
}

std::string position_key(uint64_t seed, const std::string& shard) {
  return fmt::format("{} {}", seed, shard);
}

int64_t milliseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace

Store::Store(std::filesystem::path folder, const std::string& target)
    : folder_(std::move(folder), target), contents_(folder_.load()) {
  std::ranges::move(std::exchange(contents_.pending, {}), std::back_inserter(waiting_));
}

void Store::write(const std::string& name, const std::string& content) const {
  write_file(folder_.path() / name, content);
}

std::optional<uint64_t> Store::last_seed() const {
  const std::scoped_lock lock(mutex_);
  return contents_.state.seed;
}

uint64_t Store::position(uint64_t seed, const std::string& shard) const {
  const std::scoped_lock lock(mutex_);
  const auto found = contents_.state.positions.find(position_key(seed, shard));
  return found == contents_.state.positions.end() ? 0 : found->second;
}

Run Store::begin_run(Run run) {
  const std::scoped_lock lock(mutex_);
  std::random_device random;
  run.id = fmt::format("{:08x}{:08x}", random(), random());
  run.batch = contents_.next_batch();
  run.started = milliseconds_now();
  contents_.state.seed = run.seed;
  folder_.save_state(contents_.state);
  folder_.save({&run, 1}, age_findings(contents_.findings));
  return contents_.runs.emplace_back(std::move(run));
}

void Store::save_progress(const Run& run, uint64_t position) {
  const std::scoped_lock lock(mutex_);
  contents_.runs.back() = run;
  std::vector<Finding> changed;
  for (const std::string& id : std::exchange(with_unsaved_hits_, {}))
    changed.push_back(finding_with(id));
  folder_.save({&run, 1}, changed);
  contents_.state.positions[position_key(run.seed, run.shard)] = position;
  folder_.save_state(contents_.state);
}

void Store::mark_reported() {
  const std::scoped_lock lock(mutex_);
  folder_.mark_reported();
}

CampaignReport Store::report() const {
  const std::scoped_lock lock(mutex_);
  CampaignReport report = contents_.report(folder_.path());
  report.pending = std::ssize(waiting_) + taken_;
  return report;
}

bool Store::add_suspect(const Suspect& suspect) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(waiting_, sort_of(suspect), sort_of) >= max_waiting_of_a_sort)
    return false;
  if (folder_.add_suspect(suspect)) waiting_.push_back(suspect);
  return true;
}

std::optional<Suspect> Store::take_suspect() {
  const std::scoped_lock lock(mutex_);
  const auto next = std::ranges::min_element(waiting_, {}, [&](const Suspect& suspect) {
    const Failure& failure = suspect.failure;
    // Wrong strides are common and mild, so they get a third of the turns.
    const int cost_of_a_turn = failure.verdict.kind == Kind::Stride ? 3 : 1;
    return std::tuple(turns_[sort_of(suspect)] * cost_of_a_turn, failure.verdict.kind,
                      failure.graph.statements.size());
  });
  if (next == waiting_.end()) return std::nullopt;
  Suspect suspect = std::move(*next);
  waiting_.erase(next);
  ++turns_[sort_of(suspect)];
  ++taken_;
  return suspect;
}

void Store::settle(const Suspect& suspect) {
  const std::scoped_lock lock(mutex_);
  folder_.remove_suspect(suspect);
  --taken_;
}

std::vector<Finding> Store::findings() const {
  const std::scoped_lock lock(mutex_);
  return contents_.findings;
}

size_t Store::finding_count() const {
  const std::scoped_lock lock(mutex_);
  return contents_.findings.size() - std::ranges::count_if(contents_.findings, &Finding::is_fixed);
}

std::vector<Finding> Store::take_news() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

Finding& Store::finding_with(const std::string& id) {
  return *std::ranges::find(contents_.findings, id, &Finding::id);
}

void Store::add_hit(Finding& finding, Kind kind) {
  const std::string name(name_of(kind));
  ++finding.hits[name];
  ++finding.hits_by_run[contents_.runs.back().id][name];
}

void Store::count_hit(const std::string& id, Kind kind) {
  const std::scoped_lock lock(mutex_);
  add_hit(finding_with(id), kind);
  with_unsaved_hits_.insert(id);
}

void Store::commit(Finding changed) {
  const auto before = std::ranges::find(contents_.findings, changed.id, &Finding::id);
  const bool is_first = before == contents_.findings.end();
  const bool has_turned = is_first || before->is_fixed() != changed.is_fixed();
  if (has_turned) {
    const Run& run = contents_.runs.back();
    changed.is_new = !changed.is_fixed();
    changed.is_reported = false;
    const Standing failing = is_first ? Standing::New : Standing::Returned;
    changed.history.push_back({milliseconds_now(), run.id,
                               changed.is_new ? failing : Standing::Fixed, run.subject.release});
    if (changed.is_new) changed.subject = run.subject;
  }
  folder_.save({}, {&changed, 1});
  if (has_turned && changed.is_new) news_.push_back(changed);
  (is_first ? contents_.findings.emplace_back() : *before) = std::move(changed);
}

std::optional<Finding> Store::record(const Signature& signature, const Suspect& origin,
                                     const Failure& reduced) {
  const std::scoped_lock lock(mutex_);
  const Finding* known = find_same_bug(contents_.findings, signature);
  Finding finding = known != nullptr ? *known : Finding{unused_id(contents_.findings), signature};
  if (known == nullptr)
    save_graph(origin.failure.graph, folder_.path_of(finding) / "original.graph");
  add_hit(finding, reduced.verdict.kind);
  if (signature.operators.size() < finding.signature.operators.size())
    finding.signature = signature;

  const bool is_kept = finding.has_room_for_a_variant();
  if (is_kept) {
    const std::string file = finding.next_variant_file();
    save_graph(reduced.graph, folder_.path_of(finding) / file);
    finding.variants.push_back(
        {reduced.verdict, file, operator_names(reduced.graph), origin.seed, origin.index});
  }
  const bool is_best = is_kept && &finding.best() == &finding.variants.back();
  commit(finding);
  return is_best ? std::optional(finding_with(finding.id)) : std::nullopt;
}

void Store::revise(const Finding& rechecked) {
  const std::scoped_lock lock(mutex_);
  Finding finding = finding_with(rechecked.id);
  finding.signature = rechecked.signature;
  finding.variants = rechecked.variants;
  commit(std::move(finding));
}

Graph Store::graph_of(const Finding& finding, const Variant& variant) const {
  return load_graph(folder_.path_of(finding) / variant.file);
}

void Store::attach(const std::string& id, const std::map<std::string, std::string>& files) {
  const std::scoped_lock lock(mutex_);
  const Finding& finding = finding_with(id);
  for (const auto& [name, text] : files) write_file(folder_.path_of(finding) / name, text);
  commit(finding);
}

bool Store::has_reproducer(const Finding& finding) const {
  return !folder_.reproducers_of(finding).empty();
}

}  // namespace strain
