#include "fuzz/campaign/views.h"

#include <fmt/format.h>

#include "graph/files.h"
#include "graph/printer.h"
#include "graph/seal.h"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/markdown.h"

namespace strain {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

std::string usual_name_of(size_t variant) {
  return variant == 0 ? "reduced.graph" : fmt::format("reduced-{}.graph", variant + 1);
}

}  // namespace

void Views::name_files(Finding& finding) const {
  for (size_t i = 0; i < finding.variants.size(); ++i) {
    Variant& variant = finding.variants[i];
    variant.file =
        writer_
            .free_name(folder_of(finding) / usual_name_of(i), print_graph(variant.graph_to_run()))
            .filename();
  }
}

void Views::show(Finding& finding) const {
  const fs::path folder = folder_of(finding);
  std::set<fs::path> written = {writer_.write_near(folder / "original.graph", *finding.original)};
  for (size_t i = 0; i < finding.variants.size(); ++i) {
    Variant& variant = finding.variants[i];
    variant.file = writer_.write_near(folder / usual_name_of(i), variant.graph_to_run()).filename();
    written.insert(folder / variant.file);
  }
  std::vector<std::string> reproducers;
  for (const auto& [name, text] : finding.reproducers) {
    reproducers.push_back(writer_.write_near(folder / name, text).filename());
    written.insert(folder / reproducers.back());
  }
  // A folder of format 1 has its reproducers only as files.
  for (const char* name : {"flags", "report.md", "reproducer.mlir", "reproducer.py"}) {
    if (finding.reproducers.empty() && fs::exists(folder / name)) reproducers.emplace_back(name);
  }
  if (!finding.reproducer_error.empty()) {
    written.insert(
        writer_.write_near(folder / "reduced.no-reproducer.txt", finding.reproducer_error + "\n"));
  }
  written.insert(writer_.write_near(folder / "README.md", finding_readme(finding, reproducers)));
  written.insert(writer_.write_near(folder / "finding.json", print_json(finding_to_json(finding))));
  for (const fs::path& path : entries_of(folder)) {
    if (!written.contains(path)) writer_.remove(path);
  }
}

void Views::hide(const Finding& finding) const {
  for (const fs::path& path : entries_of(folder_of(finding))) writer_.remove(path);
  std::error_code not_empty;
  fs::remove(folder_of(finding), not_empty);
}

void Views::show(const CampaignState& state) const {
  Json json = {
      {"format", campaign_format}, {"target", state.target}, {"positions", state.positions}};
  if (state.seed) json["seed"] = *state.seed;
  show_text("campaign.json", print_json(json));
}

void Views::show(std::span<const Suspect> waiting) const {
  std::set<fs::path> written;
  for (const Suspect& suspect : waiting) {
    const Origin& origin = suspect.origin;
    const std::string name = fmt::format("{}/pending/{}-{}-{:.6}", folder_.string(), origin.seed,
                                         origin.index, digest_of(suspect.id));
    Json json = verdict_to_json(suspect.failure.verdict);
    json.update({{"seed", origin.seed}, {"index", origin.index}});
    written.insert(writer_.write_near(name + ".graph", suspect.failure.graph).filename());
    written.insert(writer_.write_near(name + ".json", print_json(json)).filename());
  }
  for (const fs::path& path : entries_of(folder_ / "pending")) {
    if (!written.contains(path.filename())) writer_.remove(path);
  }
}

void Views::show(const CampaignReport& report) const {
  for (const ReportFormat& format : report_formats()) show_text(format.file, format.render(report));
}

void Views::show_text(const fs::path& name, const std::string& text) const {
  writer_.write_near(folder_ / name, text);
}

void Views::copy_notes(const fs::path& from, const Finding& finding) const {
  for (const fs::path& path : entries_of(from)) {
    const fs::path name = path.filename();
    // In format 1 the record was a file, and had no seal.
    if (!fs::is_regular_file(path) || is_partial_file(path) || writer_.owns(path) ||
        name == "finding.json")
      continue;
    const fs::path to = writer_.free_name(folder_of(finding) / name, read_file(path));
    writer_.remove(to);
    copy_if_missing(path, to);
  }
}

void Views::remove_partial_files() const {
  std::vector<fs::path> folders = entries_of(folder_ / "findings");
  folders.insert(folders.end(), {folder_, folder_ / "pending", folder_ / "reference"});
  for (const fs::path& folder : folders) {
    for (const fs::path& path : entries_of(folder)) {
      std::error_code ignored;
      if (is_partial_file(path)) fs::remove(path, ignored);
    }
  }
}

}  // namespace strain
