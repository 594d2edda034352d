// prune and coverage: the commands that work on a whole corpus.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "fuzz/campaign/folder.h"
#include "fuzz/cli/io.h"
#include "fuzz/coverage.h"
#include "fuzz/guided/working_corpus.h"
#include "fuzz/replay.h"
#include "fuzz/steered/reach.h"
#include "fuzz/steered/survey.h"
#include "graph/files.h"
#include "reports/json.h"

namespace strain::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t listed_files = 10;
constexpr int always_simulated = 16;
constexpr int simulation_interval = 32;

std::vector<fs::path> require_working_corpus(const std::string& campaign) {
  std::vector<fs::path> files = files_of_working_corpus(campaign);
  if (files.empty())
    throw InputError(
        campaign +
        " has no working corpus; only a campaign on Inductor, or with --guided, makes one");
  return files;
}

void run_on_every_back_end(CoverageMeter& meter, const Test& test, int number) {
  meter.run("cpu", test);
  meter.run("interp", test);
  number < always_simulated || number % simulation_interval == 0 ? meter.run("cuda-sim", test)
                                                                 : meter.compile_for_cuda(test);
}

double share_of(const LineCount& lines) {
  return lines.total == 0 ? 1
                          : static_cast<double>(lines.covered) / static_cast<double>(lines.total);
}

std::string describe(const std::string& name, const LineCount& lines) {
  return fmt::format("{:<48}{:>6} of {:>6} lines {:>6.1f}%\n", name, lines.covered, lines.total,
                     100 * share_of(lines));
}

/// `root` is what the files' paths start from. `json` and `text` are printed with them.
void print_coverage(const Arguments& arguments, const std::map<std::string, LineCount>& files,
                    const std::string& root, Json json, std::string text) {
  std::map<std::string, LineCount> folders;
  std::multimap<int64_t, std::string, std::greater<>> by_missed_lines;
  LineCount all;
  for (const auto& [path, lines] : files) {
    json["files"][path] = {{"covered", lines.covered}, {"lines", lines.total}};
    for (LineCount* sum : {&folders[root + path.substr(0, path.rfind('/') + 1)], &all})
      *sum = {sum->covered + lines.covered, sum->total + lines.total};
    by_missed_lines.emplace(lines.total - lines.covered, path);
  }
  json.update({{"covered", all.covered}, {"lines", all.total}, {"share", share_of(all)}});
  text += "The files with most lines missed:\n";
  for (const auto& [missed, path] : by_missed_lines | std::views::take(listed_files))
    text += describe(path, files.at(path));
  text += "\n";
  for (const auto& [folder, lines] : folders) text += describe(folder, lines);
  print_result(arguments, json,
               text + describe(fmt::format("all, from {} graphs", json["graphs"].dump()), all));
}

std::vector<fs::path> files_to_cover(const Arguments& arguments) {
  std::vector<fs::path> files;
  for (const std::string& path :
       arguments.paths.empty() ? std::vector{bundled_corpus().string()} : arguments.paths) {
    std::ranges::copy(holds_campaign(path) ? require_working_corpus(path) : find_graphs({path}),
                      std::back_inserter(files));
  }
  return files;
}

int print_reach(const Arguments& arguments, const std::vector<ReachedGroup>& groups,
                int64_t graphs) {
  if (!arguments.out.empty())
    throw InputError("--out is for our own compiler; a campaign's report.html shows Inductor's");
  std::map<std::string, LineCount> files;
  std::string text;
  for (const ReachedGroup& group : groups) {
    if (group.is_file()) {
      files[group.name] = {group.reached, group.total};
    } else {
      text += fmt::format("{} of {} {}s. Never reached: {}\n\n", group.reached, group.total,
                          group.name, fmt::join(group.missed, " "));
    }
  }
  Json json = reach_to_json(groups);
  json["graphs"] = graphs;
  print_coverage(arguments, files, "torch/", std::move(json), std::move(text));
  return nothing_found;
}

int cover_other_compiler(const Arguments& arguments) {
  Checker checker(arguments.target());
  const std::vector<fs::path> files = files_to_cover(arguments);
  Places reached;
  for (const Places& places : reach_of_files(checker, files)) add_places(reached, places);
  return print_reach(arguments, compare_places(checker.target().reachable(), reached),
                     std::ssize(files));
}

}  // namespace

int prune(const Arguments& arguments) {
  const size_t before = require_working_corpus(arguments.file).size();
  prune_working_corpus(arguments.file);
  const size_t after = files_of_working_corpus(arguments.file).size();
  print_result(arguments, {{"before", before}, {"graphs", after}},
               fmt::format("kept {} of {} graphs\n", after, before));
  return nothing_found;
}

int coverage(const Arguments& arguments) {
  if (arguments.paths.size() == 1 && holds_campaign(arguments.paths[0])) {
    const CampaignReport report =
        CampaignFolder(arguments.paths[0], CampaignFolder::Access::Read).report();
    int64_t graphs = 0;
    for (const Run& run : report.runs) graphs += run.tally.graphs;
    if (!report.reach.empty()) return print_reach(arguments, report.reach, graphs);
  }
  const std::string& target = arguments.target().name;
  if (!is_native_target(target)) return cover_other_compiler(arguments);
  if (target == "cuda")
    throw InputError("our compiler's coverage is measured on cpu, interp or cuda-sim");
  const Writer writer = Writer::of_folder("coverage report", arguments.force);
  if (!arguments.out.empty()) writer.claim_folder(arguments.out);
  Checker checker({});
  CoverageMeter meter;
  int graphs = 0;
  for (const fs::path& file : files_to_cover(arguments)) {
    const Test test = prepare_file(checker, load_graph(file), file);
    arguments.has_target ? meter.run(target, test) : run_on_every_back_end(meter, test, graphs);
    ++graphs;
  }
  const std::map<std::string, LineCount> files = meter.finish();
  if (!arguments.out.empty()) writer.write_folder(arguments.out, meter.pages());
  print_coverage(arguments, files, "compiler/", {{"graphs", graphs}}, "");
  return nothing_found;
}

}  // namespace strain::cli
