#include "fuzz/replay.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "graph/files.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr int runs_after_a_surprise = 3;

bool is_expected(const Replayed& replayed, const Verdict& verdict) {
  return std::ranges::count(replayed.expected, verdict.word()) != 0;
}

Replayed replay_case(Checker& checker, ReplayCase given, const Subject& subject, int repeat) {
  Replayed replayed{expected_verdicts(given.graph, subject, checker.target().options().faults)};
  const auto weight = [&](const Verdict& verdict) {
    return std::pair(verdict.is_finding(), is_expected(replayed, verdict));
  };
  // With a rate, one confirmation makes all the runs that it needs.
  const int runs_if_surprised = given.graph.rate.is_flaky() ? 1 : runs_after_a_surprise;
  for (int run = 0; run < repeat || (run < runs_if_surprised && !replayed.surprise().empty());
       ++run) {
    Verdict verdict;
    try {
      verdict = checker.confirm(given.graph);
    } catch (const InputError& error) {
      throw error.in_file(given.file);
    }
    if (verdict.rate.is_flaky())
      replayed.words.resize(replayed.words.size() + verdict.rate.runs - 1, "agree");
    replayed.words.emplace_back(verdict.word());
    if (run == 0 || weight(verdict) > weight(replayed.verdict))
      replayed.verdict = std::move(verdict);
  }
  return replayed;
}

}  // namespace

std::vector<fs::path> find_graphs(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path)) {
      files.emplace_back(path);
      continue;
    }
    std::vector<fs::path> found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (has_extension(entry.path(), ".graph")) found.push_back(entry.path());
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
    if ((!line.target.empty() && !is_same_target(line.target, subject.target)) ||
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

bool Replayed::is_flaky() const {
  return std::ranges::adjacent_find(words, std::not_equal_to()) != words.end();
}

std::string_view Replayed::surprise() const {
  if (expected.empty() || is_expected(*this, verdict)) return "";
  if (verdict.status == Verdict::Status::Agree) return unexpected_pass;
  if (!verdict.is_finding()) return "not tested";
  const auto is_kind = [](const std::string& word) { return kind_named(word).has_value(); };
  return std::ranges::any_of(expected, is_kind) ? "another failure" : unexpected_failure;
}

void replay_cases(const std::vector<ReplayCase>& cases, const ReplayOptions& options,
                  const std::function<void(const Subject&)>& on_start,
                  const std::function<void(const ReplayCase&, const Replayed&)>& on_result) {
  std::promise<Subject> proved;
  const std::shared_future<Subject> subject = proved.get_future();
  std::vector<std::promise<Replayed>> results(cases.size());
  std::vector<std::future<Replayed>> awaited;
  awaited.reserve(results.size());
  for (std::promise<Replayed>& result : results) awaited.push_back(result.get_future());
  std::atomic<size_t> next = 0;

  const auto work = [&](const std::stop_token& stop, size_t lane) {
    std::optional<Checker> checker;
    if (lane == 0) {
      try {
        checker.emplace(options.target).prove_that_failures_show();
        proved.set_value(checker->subject());
      } catch (...) {
        return proved.set_exception(std::current_exception());
      }
    }
    for (size_t i = next++; i < cases.size() && !stop.stop_requested(); i = next++) {
      try {
        if (!checker) checker.emplace(options.target).target().info();
        results[i].set_value(replay_case(*checker, cases[i], subject.get(), options.repeat));
      } catch (...) {
        return results[i].set_exception(std::current_exception());
      }
    }
  };
  std::vector<std::jthread> lanes;
  for (size_t lane = 0; lane == 0 || lane < std::min<size_t>(options.jobs, cases.size()); ++lane)
    lanes.emplace_back(work, lane);
  on_start(subject.get());
  for (size_t i = 0; i < cases.size(); ++i) on_result(cases[i], awaited[i].get());
}

}  // namespace strain
