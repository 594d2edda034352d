#include "fuzz/campaign/store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "fuzz/campaign/signature.h"
#include "fuzz/minimize.h"
#include "graph/files.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr int folder_format = 1;
constexpr int64_t max_waiting_of_a_sort = 64;
constexpr size_t max_variants = 12;

std::string sort_of(const Suspect& suspect) {
  const Verdict& verdict = suspect.failure.verdict;
  return fmt::format("{} {}", name_of(verdict.kind), verdict.reason);
}

template <typename Read>
void read_json(const fs::path& path, const Read& read) {
  const std::string text = read_file(path);
  try {
    read(Json::parse(text));
  } catch (const Json::exception& error) {
    throw InputError(std::string("it is damaged: ") + error.what()).in_file(path.string());
  } catch (const InputError& error) {
    throw error.in_file(path.string());
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code missing;
  std::vector<fs::path> paths(fs::directory_iterator(folder, missing), {});
  std::ranges::sort(paths);
  return paths;
}

std::string position_key(uint64_t seed, const std::string& shard) {
  return fmt::format("{} {}", seed, shard);
}

}  // namespace

std::optional<std::string> target_of_campaign(const fs::path& folder) {
  std::optional<std::string> target;
  if (fs::is_regular_file(folder / "campaign.json"))
    read_json(folder / "campaign.json",
              [&](const Json& state) { target = state.at("target").get<std::string>(); });
  return target;
}

Store::Store(fs::path folder, const std::string& target)
    : folder_(std::move(folder)), target_(target) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    throw InputError(fmt::format("cannot make {} a folder: {}", folder_.string(), error.message()));
  lock_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  try {
    if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw InputError("another campaign is using " + folder_.string());
    }
    load(target);
  } catch (...) {
    close(lock_);
    throw;
  }
}

Store::~Store() { close(lock_); }

void Store::load(const std::string& target) {
  if (!fs::exists(folder_ / "campaign.json")) {
    // A name that ends in a tilde is a write that was cut short.
    const auto is_foreign = [](const fs::path& path) {
      return !path.filename().string().starts_with("campaign.json.");
    };
    if (std::ranges::any_of(entries_of(folder_), is_foreign)) {
      throw InputError(folder_.string() +
                       " is not empty and holds no campaign; choose another --out");
    }
    return save_state();
  }
  read_json(folder_ / "campaign.json", [&](const Json& state) {
    if (state.at("format") != folder_format) throw InputError("a later Strain wrote this campaign");
    if (state.at("target") != target) {
      throw InputError(fmt::format("this is a campaign on {}; choose another --out",
                                   state["target"].get<std::string>()));
    }
    if (state.contains("seed")) last_seed_ = state["seed"].get<uint64_t>();
    state.at("positions").get_to(positions_);
  });
  load_findings();
  load_suspects();
}

void Store::load_findings() {
  for (const fs::path& path : entries_of(folder_ / "findings")) {
    // The record is written last, so a folder without one was never reported.
    if (!fs::exists(path / "finding.json")) continue;
    read_json(path / "finding.json",
              [&](const Json& json) { findings_.push_back(finding_from_json(json)); });
    findings_.back().id = path.filename().string();
  }
}

void Store::load_suspects() {
  for (const fs::path& path : entries_of(folder_ / "pending")) {
    if (path.extension() != ".json") continue;
    read_json(path, [&](const Json& json) {
      const Graph graph = load_graph(fs::path(path).replace_extension(".graph"));
      waiting_.push_back({{graph, verdict_from_json(json)},
                          json.at("seed"),
                          json.at("index"),
                          json.value("branch", 0)});
    });
  }
}

void Store::save_state() const {
  Json state = {{"format", folder_format}, {"target", target_}, {"positions", positions_}};
  if (last_seed_) state["seed"] = *last_seed_;
  write("campaign.json", print_json(state));
}

void Store::write(const std::string& name, const std::string& content) const {
  write_file(folder_ / name, content);
}

std::optional<uint64_t> Store::last_seed() const {
  const std::scoped_lock lock(mutex_);
  return last_seed_;
}

uint64_t Store::position(uint64_t seed, const std::string& shard) const {
  const std::scoped_lock lock(mutex_);
  const auto found = positions_.find(position_key(seed, shard));
  return found == positions_.end() ? 0 : found->second;
}

void Store::save_position(uint64_t seed, const std::string& shard, uint64_t position) {
  const std::scoped_lock lock(mutex_);
  last_seed_ = seed;
  positions_[position_key(seed, shard)] = position;
  save_state();
}

fs::path Store::suspect_path(const Suspect& suspect, const char* extension) const {
  const std::string branch = suspect.branch == 0 ? "" : fmt::format("-{}", suspect.branch);
  return folder_ / "pending" /
         fmt::format("{}-{}{}{}", suspect.seed, suspect.index, branch, extension);
}

bool Store::add_suspect(const Suspect& suspect) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(waiting_, sort_of(suspect), sort_of) >= max_waiting_of_a_sort)
    return false;
  Json json = verdict_to_json(suspect.failure.verdict);
  json["seed"] = suspect.seed;
  json["index"] = suspect.index;
  json["branch"] = suspect.branch;
  save_graph(suspect.failure.graph, suspect_path(suspect, ".graph"));
  write_file(suspect_path(suspect, ".json"), print_json(json));
  waiting_.push_back(suspect);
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
  std::error_code ignored;
  for (const char* extension : {".json", ".graph"})
    fs::remove(suspect_path(suspect, extension), ignored);
  --taken_;
}

int64_t Store::unsettled_count() const {
  const std::scoped_lock lock(mutex_);
  return std::ssize(waiting_) + taken_;
}

std::vector<Finding> Store::findings() const {
  const std::scoped_lock lock(mutex_);
  return findings_;
}

size_t Store::finding_count() const {
  const std::scoped_lock lock(mutex_);
  return findings_.size();
}

void Store::count_hit(const std::string& id, Kind kind) {
  const std::scoped_lock lock(mutex_);
  Finding& finding = *std::ranges::find(findings_, id, &Finding::id);
  ++finding.hits[std::string(name_of(kind))];
  save_finding(finding);
}

std::optional<Finding> Store::record(const Signature& signature, const Subject& subject,
                                     const Suspect& origin, const Failure& reduced) {
  const std::scoped_lock lock(mutex_);
  auto finding = std::ranges::find_if(
      findings_, [&](const Finding& known) { return is_same_bug(known.signature, signature); });
  if (finding == findings_.end()) {
    int number = 1;
    const auto id = [&] { return fmt::format("{:03}", number); };
    while (std::ranges::count(findings_, id(), &Finding::id) != 0) ++number;
    finding = findings_.insert(
        finding, {.id = id(), .signature = signature, .subject = subject, .is_new = true});
    save_graph(origin.failure.graph, folder_ / "findings" / finding->id / "original.graph");
  }
  ++finding->hits[std::string(name_of(reduced.verdict.kind))];
  if (signature.operators.size() < finding->signature.operators.size())
    finding->signature = signature;

  const size_t count = finding->variants.size();
  const bool is_kept = count < max_variants;
  if (is_kept) {
    const std::string file =
        count == 0 ? "reduced.graph" : fmt::format("reduced-{}.graph", count + 1);
    save_graph(reduced.graph, folder_ / "findings" / finding->id / file);
    finding->variants.push_back(
        {reduced.verdict, file, operator_names(reduced.graph), origin.seed, origin.index});
  }
  save_finding(*finding);
  return is_kept && &finding->best() == &finding->variants.back() ? std::optional(*finding)
                                                                  : std::nullopt;
}

void Store::attach(const std::string& id, const std::map<std::string, std::string>& files) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, text] : files) write_file(folder_ / "findings" / id / name, text);
  save_finding(*std::ranges::find(findings_, id, &Finding::id));
}

void Store::save_finding(const Finding& finding) const {
  const fs::path folder = folder_ / "findings" / finding.id;
  std::vector<std::string> reproducers;
  for (const fs::path& path : entries_of(folder)) {
    const std::string name = path.filename().string();
    const bool is_ours = name == "README.md" || name == "finding.json" || name.ends_with('~') ||
                         name.starts_with("reduced") || name.starts_with("original");
    if (!is_ours) reproducers.push_back(name);
  }
  write_file(folder / "README.md",
             finding_readme(finding, read_file(folder / finding.best().file), reproducers));
  write_file(folder / "finding.json", print_json(finding_to_json(finding)));
}

}  // namespace strain
