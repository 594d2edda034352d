#include "fuzz/replay.h"

#include <algorithm>

namespace strain {

namespace fs = std::filesystem;

std::vector<fs::path> find_graphs(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path)) {
      files.emplace_back(path);
      continue;
    }
    std::vector<fs::path> found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (entry.path().extension() == ".graph") found.push_back(entry.path());
    }
    if (found.empty()) throw InputError("there is no .graph file under " + path);
    std::ranges::sort(found);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

std::vector<std::string> expected_verdicts(const Graph& graph, const Subject& subject,
                                           const std::vector<std::string>& faults) {
  if (graph.expectations.empty()) return {"agree"};
  const auto isa = subject.facts.find("isa");
  const auto fits = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  const Expectation* best = nullptr;
  int best_score = -1;
  bool names_target = false;
  for (const Expectation& line : graph.expectations) {
    if (!fits(line.target, subject.target) ||
        (!line.fault.empty() && std::ranges::count(faults, line.fault) == 0))
      continue;
    names_target = true;
    if (!fits(line.release, subject.release) ||
        !fits(line.isa, isa == subject.facts.end() ? "" : isa->second))
      continue;
    // The line that says most wins, and a planted fault overrides all else.
    const int score = (line.fault.empty() ? 0 : 4) + !line.target.empty() + !line.release.empty() +
                      !line.isa.empty();
    if (score > best_score) std::tie(best, best_score) = std::pair(&line, score);
  }
  if (best != nullptr) return best->verdicts;
  if (names_target) return {};
  return {"agree", "unsupported", "undecided"};
}

}  // namespace strain
