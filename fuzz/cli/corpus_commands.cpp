// prune and coverage: the commands that work on a whole corpus.
#include <fmt/format.h>

#include <ranges>

#include "fuzz/campaign/folder.h"
#include "fuzz/cli/io.h"
#include "fuzz/coverage.h"
#include "fuzz/guided/working_corpus.h"
#include "fuzz/replay.h"
#include "graph/files.h"

namespace strain::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t listed_files = 10;
constexpr int always_simulated = 16;
constexpr int simulation_interval = 32;

std::vector<fs::path> require_working_corpus(const std::string& campaign) {
  std::vector<fs::path> files = files_of_working_corpus(campaign);
  if (files.empty())
    throw InputError(campaign + " has no working corpus; only `fuzz --guided` makes one");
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
  return fmt::format("{:<36}{:>6} of {:>5} lines {:>6.1f}%\n", name, lines.covered, lines.total,
                     100 * share_of(lines));
}

void print_coverage(const Arguments& arguments, const std::map<std::string, LineCount>& files,
                    int graphs) {
  Json json = {{"graphs", graphs}};
  std::map<std::string, LineCount> folders;
  std::multimap<int64_t, std::string, std::greater<>> by_missed_lines;
  LineCount all;
  for (const auto& [path, lines] : files) {
    json["files"][path] = {{"covered", lines.covered}, {"lines", lines.total}};
    for (LineCount* sum : {&folders["compiler/" + path.substr(0, path.find('/') + 1)], &all})
      *sum = {sum->covered + lines.covered, sum->total + lines.total};
    by_missed_lines.emplace(lines.total - lines.covered, path);
  }
  json.update({{"covered", all.covered}, {"lines", all.total}, {"share", share_of(all)}});
  std::string text = "The files with most lines missed:\n";
  for (const auto& [missed, path] : by_missed_lines | std::views::take(listed_files))
    text += describe(path, files.at(path));
  text += "\n";
  for (const auto& [folder, lines] : folders) text += describe(folder, lines);
  print_result(arguments, json, text + describe(fmt::format("all, from {} graphs", graphs), all));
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
  const Writer writer = Writer::of_folder("coverage report", arguments.force);
  if (!arguments.out.empty()) writer.claim_folder(arguments.out);
  const std::string& target = arguments.target().name;
  if (!is_native_target(target) || target == "cuda")
    throw InputError("coverage is that of our own compiler, on cpu, interp or cuda-sim");
  Checker checker({});
  CoverageMeter meter;
  int graphs = 0;
  for (const std::string& path :
       arguments.paths.empty() ? std::vector{bundled_corpus().string()} : arguments.paths) {
    for (const fs::path& file :
         holds_campaign(path) ? require_working_corpus(path) : find_graphs({path})) {
      const Test test = prepare_file(checker, load_graph(file), file);
      arguments.has_target ? meter.run(target, test) : run_on_every_back_end(meter, test, graphs);
      ++graphs;
    }
  }
  const std::map<std::string, LineCount> files = meter.finish();
  if (!arguments.out.empty()) writer.write_folder(arguments.out, meter.pages());
  print_coverage(arguments, files, graphs);
  return nothing_found;
}

}  // namespace strain::cli
