#include "fuzz/replay.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <regex>
#include <sstream>
#include <thread>

#include "fuzz/programs/imported.h"
#include "graph/files.h"
#include "graph/parser.h"
#include "graph/verifier.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr int runs_after_a_surprise = 3;
constexpr size_t longest_comment = 1000;

bool is_expected(const Replayed& replayed, const Verdict& verdict) {
  return std::ranges::count(replayed.expected, verdict.word()) != 0;
}

/// `run_once` may change the subject, which a program only tells by running.
Replayed replay_case(const ReplayCase& given, const std::function<Verdict()>& run_once,
                     const Subject& subject, const ReplayOptions& options) {
  Replayed replayed;
  const auto weight = [&](const Verdict& verdict) {
    return std::pair(verdict.is_finding(), is_expected(replayed, verdict));
  };
  // With a rate, one confirmation makes all the runs that it needs.
  const int runs_if_surprised = given.graph.rate.is_flaky() ? 1 : runs_after_a_surprise;
  for (int run = 0;
       run < options.repeat || (run < runs_if_surprised && !replayed.surprise().empty()); ++run) {
    Verdict verdict = run_once();
    replayed.expected = expected_verdicts(given.graph, subject, options.target.faults);
    if (verdict.rate.is_flaky())
      replayed.words.resize(replayed.words.size() + verdict.rate.runs - 1, "agree");
    replayed.words.emplace_back(verdict.word());
    if (run == 0 || weight(verdict) > weight(replayed.verdict))
      replayed.verdict = std::move(verdict);
  }
  return replayed;
}

Replayed replay_in(Checker& checker, const ReplayCase& given, const Subject& subject,
                   const ReplayOptions& options) {
  Graph graph = given.graph;
  const auto run_once = [&] {
    if (given.is_program) return run_imported({{given.file}}, checker).verdict();
    try {
      return checker.confirm(graph);
    } catch (const InputError& error) {
      throw error.in_file(given.file);
    }
  };
  return replay_case(given, run_once, subject, options);
}

/// The lines keep their numbers, for an error's message.
std::optional<ReplayCase> program_case(const fs::path& path, bool needs_expectation) {
  const std::regex comment(R"(\s*#\s*strain:\s*(expect\b.*?)\s*)");
  std::istringstream lines(read_file(path));
  std::string text;
  for (std::string line; std::getline(lines, line); text += '\n') {
    std::smatch match;
    if (line.size() < longest_comment && std::regex_match(line, match, comment)) text += match[1];
  }
  try {
    ReplayCase given{path, parse_graph(text + "def graph():\n  return\ncall()\n"), true};
    verify(given.graph);
    if (needs_expectation && given.graph.expectations.empty()) return std::nullopt;
    return given;
  } catch (const InputError& error) {
    throw error.in_file(path);
  }
}

std::vector<fs::path> files_under(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (has_extension(entry.path(), extension)) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

void replay_in_lanes(std::span<const ReplayCase> cases, const ReplayOptions& options,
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
        results[i].set_value(replay_in(*checker, cases[i], subject.get(), options));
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

}  // namespace

std::vector<ReplayCase> load_cases(const std::vector<std::string>& paths) {
  std::vector<ReplayCase> cases;
  for (const std::string& path : paths) {
    const bool is_folder = fs::is_directory(path);
    const size_t before = cases.size();
    for (const std::string_view extension : {".graph", ".py"}) {
      if (!is_folder && has_extension(path, ".py") != (extension == ".py")) continue;
      for (const fs::path& file :
           is_folder ? files_under(path, extension) : std::vector<fs::path>{path}) {
        if (extension == ".graph") {
          cases.push_back({file, load_graph(file)});
        } else if (std::optional<ReplayCase> program = program_case(file, is_folder)) {
          cases.push_back(std::move(*program));
        }
      }
    }
    if (cases.size() == before)
      throw InputError("there is no .graph file, and no program with an expect, under " + path);
  }
  std::ranges::stable_sort(cases, {}, &ReplayCase::is_program);
  return cases;
}

std::vector<fs::path> find_graphs(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path)) {
      files.emplace_back(path);
      continue;
    }
    const std::vector<fs::path> found = files_under(path, ".graph");
    if (found.empty()) throw InputError("there is no .graph file under " + path);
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
  const auto first_program = std::ranges::find_if(
      cases, [&](const ReplayCase& given) { return given.is_program && options.runs_programs; });
  if (first_program != cases.begin())
    replay_in_lanes({cases.begin(), first_program}, options, on_start, on_result);
  Subject subject;
  for (auto given = first_program; given != cases.end(); ++given) {
    const auto run_once = [&] {
      const ProgramReport report =
          run_program({{given->file}}, {options.target, options.judges_all_calls});
      subject = report.subject;
      return report.verdict();
    };
    const Replayed replayed = replay_case(*given, run_once, subject, options);
    if (given == cases.begin()) on_start(subject);
    on_result(*given, replayed);
  }
}

}  // namespace strain
