#include "fuzz/campaign/folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>

#include "graph/files.h"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/markdown.h"

namespace strain {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int folder_format = 1;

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

CampaignState read_state(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "campaign.json"))
    throw InputError(folder.string() + " holds no campaign");
  CampaignState state;
  read_json(folder / "campaign.json", [&](const Json& json) {
    if (json.at("format") != folder_format) throw InputError("a later Strain wrote this campaign");
    json.at("target").get_to(state.target);
    if (json.contains("seed")) state.seed = json["seed"].get<uint64_t>();
    json.at("positions").get_to(state.positions);
  });
  return state;
}

/// For what happened before a folder had a memory. Copies of the folder get the same.
std::string id_of_earlier_run(const Json& record) {
  return fmt::format("earlier-{:016x}", std::hash<std::string>()(print_json(record)));
}

std::vector<Finding> read_findings(const fs::path& folder, std::optional<Memory>& memory) {
  std::vector<Finding> findings;
  for (const fs::path& path : entries_of(folder / "findings")) {
    // The record is written last, so a folder without one was never reported.
    if (!fs::exists(path / "finding.json")) continue;
    read_json(path / "finding.json",
              [&](const Json& json) { findings.push_back(finding_from_json(json)); });
    Finding& finding = findings.back();
    finding.id = path.filename().string();
    if (!memory || !memory->recall(finding))
      finding.hits_by_run[id_of_earlier_run(finding_to_json(finding))] = finding.hits;
  }
  return findings;
}

std::vector<Suspect> read_suspects(const fs::path& folder) {
  std::vector<Suspect> suspects;
  for (const fs::path& path : entries_of(folder / "pending")) {
    if (path.extension() != ".json") continue;
    try {
      const Graph graph = load_graph(fs::path(path).replace_extension(".graph"));
      read_json(path, [&](const Json& json) {
        suspects.push_back({{graph, verdict_from_json(json)},
                            json.at("seed"),
                            json.at("index"),
                            json.value("branch", 0)});
      });
    } catch (const InputError&) {
      // A running campaign may just have settled it.
      if (fs::exists(path)) throw;
    }
  }
  return suspects;
}

void remove_partial_files(const fs::path& campaign) {
  std::vector<fs::path> folders = entries_of(campaign / "findings");
  folders.insert(folders.end(), {campaign, campaign / "pending", campaign / "reference"});
  for (const fs::path& folder : folders) {
    for (const fs::path& path : entries_of(folder)) {
      std::error_code ignored;
      if (is_partial_file(path)) fs::remove(path, ignored);
    }
  }
}

}  // namespace

std::string Suspect::name() const {
  return fmt::format("{}-{}{}", seed, index, branch == 0 ? "" : fmt::format("-{}", branch));
}

CampaignReport CampaignContents::report(const fs::path& folder) const {
  return report_on(folder.string(), state.target, runs, findings, std::ssize(pending));
}

std::optional<std::string> target_of_campaign(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "campaign.json")) return std::nullopt;
  return read_state(folder).target;
}

CampaignContents read_campaign(const fs::path& folder) {
  CampaignContents contents{read_state(folder)};
  std::optional<Memory> memory;
  if (fs::exists(Memory::path_in(folder))) contents.runs = memory.emplace(folder).runs();
  if (contents.runs.empty() && fs::exists(folder / "report.json")) {
    read_json(folder / "report.json", [&](const Json& json) {
      Run run = run_from_json(json);
      run.id = id_of_earlier_run(run_to_json(run));
      if (run.tally.graphs > 0) contents.runs.push_back(std::move(run));
    });
  }
  contents.findings = read_findings(folder, memory);
  contents.pending = read_suspects(folder);
  return contents;
}

void write_reports(const CampaignReport& report) {
  for (const ReportFormat& format : report_formats())
    write_file(fs::path(report.folder) / format.file, format.render(report));
}

std::string unused_id(const std::vector<Finding>& findings) {
  for (int number = 1;; ++number) {
    std::string id = fmt::format("{:03}", number);
    if (std::ranges::count(findings, id, &Finding::id) == 0) return id;
  }
}

std::vector<Finding> age_findings(std::vector<Finding>& findings) {
  std::vector<Finding> aged;
  for (Finding& finding : findings) {
    if (finding.is_reported && std::exchange(finding.is_new, false)) aged.push_back(finding);
  }
  return aged;
}

CampaignFolder::CampaignFolder(fs::path path, const std::string& target) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) {
    const std::string cause =
        fmt::format("cannot make {} a folder: {}", path_.string(), error.message());
    if (error == std::errc::no_space_on_device) throw EnvironmentError(cause);
    throw InputError(cause);
  }
  lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError("another campaign is using " + path_.string());

  const auto is_ours = [](const fs::path& entry) {
    return is_partial_file(entry) && entry.filename().string().starts_with("campaign.json.");
  };
  if (const std::optional<std::string> present = target_of_campaign(path_)) {
    if (*present != target)
      throw InputError(fmt::format("{}: this is a campaign on {}; choose another --out",
                                   path_.string(), *present));
  } else if (std::ranges::all_of(entries_of(path_), is_ours)) {
    save_state({target});
  } else {
    throw InputError(path_.string() + " is not empty and holds no campaign; choose another --out");
  }
  memory_ = std::make_unique<Memory>(path_);
}

CampaignContents CampaignFolder::load() {
  CampaignContents contents = read_campaign(path_);
  remove_partial_files(path_);
  if (memory_->runs().empty()) memory_->save(contents.runs, contents.findings);
  return contents;
}

void CampaignFolder::save_state(const CampaignState& state) const {
  Json json = {{"format", folder_format}, {"target", state.target}, {"positions", state.positions}};
  if (state.seed) json["seed"] = *state.seed;
  write_file(path_ / "campaign.json", print_json(json));
}

void CampaignFolder::save(std::span<const Run> runs, std::span<const Finding> findings) {
  // The memory goes first: a record that it lacked would pass for a known finding.
  memory_->save(runs, findings);
  for (const Finding& finding : findings) {
    const fs::path folder = path_of(finding);
    write_file(
        folder / "README.md",
        finding_readme(finding, read_file(folder / finding.best().file), reproducers_of(finding)));
    write_file(folder / "finding.json", print_json(finding_to_json(finding)));
  }
}

void CampaignFolder::mark_reported() { memory_->mark_reported(); }

std::vector<std::string> CampaignFolder::reproducers_of(const Finding& finding) const {
  std::vector<std::string> reproducers;
  for (const fs::path& path : entries_of(path_of(finding))) {
    const std::string name = path.filename().string();
    const bool is_ours = name == "README.md" || name == "finding.json" || name.ends_with('~') ||
                         name.starts_with("reduced") || name.starts_with("original");
    if (!is_ours) reproducers.push_back(name);
  }
  return reproducers;
}

fs::path CampaignFolder::suspect_path(const Suspect& suspect, const char* extension) const {
  return path_ / "pending" / (suspect.name() + extension);
}

bool CampaignFolder::add_suspect(const Suspect& suspect) const {
  if (fs::exists(suspect_path(suspect, ".json"))) return false;
  Json json = verdict_to_json(suspect.failure.verdict);
  json.update({{"seed", suspect.seed}, {"index", suspect.index}, {"branch", suspect.branch}});
  save_graph(suspect.failure.graph, suspect_path(suspect, ".graph"));
  write_file(suspect_path(suspect, ".json"), print_json(json));
  return true;
}

void CampaignFolder::remove_suspect(const Suspect& suspect) const {
  std::error_code ignored;
  for (const char* extension : {".json", ".graph", ".safetensors"})
    fs::remove(suspect_path(suspect, extension), ignored);
}

}  // namespace strain
