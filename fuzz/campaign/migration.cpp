#include "fuzz/campaign/migration.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/files.h"
#include "graph/parser.h"
#include "graph/seal.h"
#include "reports/formats.h"
#include "reports/json.h"

namespace strain {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

template <typename Read>
auto read_json(const fs::path& path, std::string_view remedy, const Read& read) {
  const auto damage = [&](const char* cause) {
    return InputError(fmt::format("it is damaged: {}. Put back a copy of it, or {}", cause, remedy))
        .in_file(path.string());
  };
  try {
    return read(Json::parse(read_file(path)));
  } catch (const Json::exception& error) {
    throw damage(error.what());
  } catch (const InputError& error) {
    throw damage(error.what());
  }
}

/// Format 1 could leave this file empty. The runs say nearly as much.
CampaignState read_state(const fs::path& folder, const std::vector<Run>& runs) {
  try {
    return read_json(folder / "campaign.json", "start in another folder", [](const Json& json) {
      CampaignState state{.target = json.at("target"), .positions = json.at("positions")};
      if (json.contains("seed")) state.seed = json["seed"].get<uint64_t>();
      return state;
    });
  } catch (const InputError&) {
    if (runs.empty()) throw;
  }
  CampaignState state{.target = runs.back().subject.target, .seed = runs.back().seed};
  for (const Run& run : runs)
    state.positions[fmt::format("{} {}", run.seed, run.shard)] += run.tally.graphs;
  return state;
}

/// The user may have edited the graph's own file. The README shows it as the campaign last saw it.
std::optional<Graph> graph_in_readme(const fs::path& finding, const std::string& file) {
  constexpr std::string_view start = "## The reduced graph\n\n```python\n";
  try {
    const std::string text = read_file(finding / "README.md");
    const size_t begin = text.find(start);
    if (begin == text.npos || text.find("\nstrain run " + file + " ") == text.npos)
      return std::nullopt;
    const std::string rest = text.substr(begin + start.size());
    return parse_with_recordings(rest.substr(0, rest.find("```")), finding);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::shared_ptr<const Graph> first_readable(const fs::path& finding,
                                            const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    if (std::optional<Graph> shown = graph_in_readme(finding, file))
      return std::make_shared<Graph>(std::move(*shown));
    try {
      return std::make_shared<Graph>(load_graph(finding / fs::path(file).filename()));
    } catch (const InputError&) {
      if (&file == &files.back()) throw;
    }
  }
  throw InputError("it has no graph");
}

Finding read_finding(const fs::path& path, const Json& json, int64_t last_run) {
  Finding finding{path.filename().string(), subject_from_json(json.at("subject"))};
  finding.link = json.value("link", "");
  for (const Json& stored : json.at("variants")) {
    Variant& variant = finding.variants.emplace_back(
        Variant{verdict_from_json(stored),
                first_readable(path, {stored.at("file"), "original.graph"}),
                {stored.at("seed"), stored.at("index")},
                true,
                {finding.subject}});
    (stored.value("fixed", false) ? variant.fixed_at : variant.failed_at) = last_run;
  }
  finding.original = first_readable(path, {"original.graph", json.at("variants").at(0).at("file")});
  return finding;
}

Suspect read_suspect(const fs::path& path, const Json& json) {
  const Graph graph = load_graph(fs::path(path).replace_extension(".graph"));
  return {{graph, verdict_from_json(json)},
          {json.at("seed"), json.at("index")},
          json.value("branch", 0) != 0,
          // Copies of the folder give it the same.
          digest_of(path.filename().string() + id_of(graph))};
}

}  // namespace

void migrate(const fs::path& folder, Memory& memory) {
  const std::vector<Run> runs = memory.runs();
  CampaignState state = read_state(folder, runs);
  state.has_old_files = true;
  const int64_t last_run = runs.empty() ? 1 : std::max<int64_t>(runs.back().started, 1);
  std::vector<Finding> findings;
  for (const fs::path& path : entries_of(folder / "findings")) {
    // The record was written last, so a folder without one was never reported.
    if (!fs::exists(path / "finding.json")) continue;
    findings.push_back(
        read_json(path / "finding.json", "delete its folder to forget the finding",
                  [&](const Json& json) { return read_finding(path, json, last_run); }));
    state.last_finding = std::max<int64_t>(state.last_finding,
                                           std::strtoll(findings.back().id.c_str(), nullptr, 10));
  }
  memory.recall(findings);
  memory.database().transaction([&] {
    memory.create();
    memory.save(state);
    for (const Finding& finding : findings) {
      memory.save(finding);
      memory.mark_shown(finding.id);
    }
    for (const fs::path& path : entries_of(folder / "pending")) {
      if (path.extension() != ".json") continue;
      memory.save(read_json(path, "delete it to forget that failure",
                            [&](const Json& json) { return read_suspect(path, json); }));
    }
  });
}

void put_old_files_away(const fs::path& folder) {
  std::vector<fs::path> names = {"campaign.json", "pending"};
  for (const ReportFormat& format : report_formats()) names.emplace_back(format.file);
  for (const fs::path& finding : entries_of(folder / "findings"))
    names.push_back("findings" / finding.filename() / "finding.json");
  for (const fs::path& name : names) {
    const fs::path away = folder / "format-1" / name;
    if (!fs::exists(folder / name) || fs::exists(away)) continue;
    fs::create_directories(away.parent_path());
    fs::rename(folder / name, away);
  }
}

}  // namespace strain
