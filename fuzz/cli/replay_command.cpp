// replay: graphs against their expected verdicts, on one release or several.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/cli/io.h"
#include "fuzz/replay.h"
#include "graph/files.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain::cli {
namespace {

constexpr const char* no_expectation = "no expectation for this release and ISA";

std::string result_of(const Replayed& replayed) {
  if (replayed.expected.empty()) return "skipped";
  return replayed.surprise().empty() ? "passed" : "failed";
}

std::string describe(const std::string& file, const Replayed& replayed) {
  const std::string_view word = replayed.verdict.word();
  const std::string flaky =
      replayed.is_flaky() ? fmt::format(" (flaky: {})", fmt::join(replayed.words, ", ")) : "";
  if (replayed.expected.empty())
    return fmt::format("skipped  {}: {}{}; {}\n", file, word, flaky, no_expectation);
  if (replayed.surprise().empty()) return fmt::format("ok       {}: {}{}\n", file, word, flaky);
  return fmt::format("FAILED   {}: {}{}: expected {}, got {}", file, replayed.surprise(), flaky,
                     fmt::join(replayed.expected, " or "), describe_verdict(replayed.verdict));
}

Json to_json(const std::string& file, const Replayed& replayed, const Subject& subject) {
  Json json = verdict_to_json(replayed.verdict);
  json.update({{"graph", file},
               {"result", result_of(replayed)},
               {"expected", replayed.expected},
               {"release", subject.release},
               {"runs", replayed.words},
               {"flaky", replayed.is_flaky()}});
  if (replayed.expected.empty()) json["reason"] = no_expectation;
  if (!replayed.surprise().empty()) json["surprise"] = replayed.surprise();
  return json;
}

/// `results` has the cases of one release after those of another.
std::string table_of_releases(const Json& releases, const Json& results) {
  const size_t cases = results.size() / releases.size();
  std::string text = "\n";
  for (const Json& release : releases)
    text += fmt::format("{:<15} ", release["release"].get<std::string>());
  for (size_t row = 0; row < cases; ++row) {
    text += "\n";
    for (size_t i = row; i < results.size(); i += cases) {
      const Json& result = results[i];
      text += fmt::format("{:<15} ", result.value("kind", result["verdict"].get<std::string>()) +
                                         (result["result"] == "failed" ? " (!)" : ""));
    }
    text += results[row]["graph"].get<std::string>();
  }
  return printable(text + "\n\n");
}

}  // namespace

int replay(const Arguments& arguments) {
  const std::vector<ReplayCase> cases = load_cases(
      arguments.paths.empty() ? std::vector{bundled_corpus().string()} : arguments.paths);
  ReplayOptions options{arguments.target(), arguments.campaign.jobs, arguments.repeat,
                        arguments.runs_programs(), arguments.all_calls};
  if (arguments.pythons.size() > 1 && !arguments.has_target) options.target.name = "inductor";
  Json json = {{"passed", 0},
               {"failed", 0},
               {"skipped", 0},
               {"unexpected_failures", 0},
               {"unexpected_passes", 0},
               {"cases", Json::array()},
               {"fails_on", Json::object()}};
  const auto count = [&](const std::string& name) { json[name] = json[name].get<int>() + 1; };
  for (const std::string& python :
       arguments.pythons.empty() ? std::vector<std::string>(1) : arguments.pythons) {
    options.target.python = python;
    Subject subject;
    const auto on_start = [&](const Subject& started) {
      say("testing " + describe_subject(subject = started));
      json["releases"].push_back(subject_to_json(subject));
    };
    replay_cases(cases, options, on_start, [&](const ReplayCase& given, const Replayed& replayed) {
      count(result_of(replayed));
      if (replayed.surprise() == unexpected_failure) count("unexpected_failures");
      if (replayed.surprise() == unexpected_pass) count("unexpected_passes");
      if (replayed.verdict.is_finding()) json["fails_on"][given.file].push_back(subject.release);
      json["cases"].push_back(to_json(given.file, replayed, subject));
      if (!arguments.json) fmt::print("{}", printable(describe(given.file, replayed)));
      std::fflush(stdout);
    });
  }
  const int failed = json["failed"];
  std::string text =
      arguments.pythons.size() > 1 ? table_of_releases(json["releases"], json["cases"]) : "";
  text += fmt::format("{} passed, {} failed, {} skipped\n", json["passed"].get<int>(), failed,
                      json["skipped"].get<int>());
  print_result(arguments, json, text);
  return failed > 0 ? found : nothing_found;
}

}  // namespace strain::cli
