// run and reduce: the commands that judge one graph.
#include <fmt/format.h>

#include <algorithm>

#include "fuzz/cli/io.h"
#include "fuzz/minimize.h"
#include "graph/printer.h"
#include "process/activity.h"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain::cli {
namespace {

constexpr Seconds default_reduce_time{480};
/// Candidates that follow a success are wasted, so more would gain little.
constexpr int max_reducing_jobs = 8;
constexpr int64_t most_tries_to_fail = 30;
constexpr Seconds time_to_fail_again{10};

/// Whoever reduces a graph has seen it fail, perhaps only at times.
Failure provoke(Checker& checker, Graph graph, const std::string& file) {
  Verdict verdict = confirm_file(checker, graph, file);
  const Clock::time_point deadline = after(time_to_fail_again);
  for (int64_t runs = 2; runs <= most_tries_to_fail && Clock::now() < deadline &&
                         verdict.status == Verdict::Status::Agree && !graph.rate.is_flaky();
       ++runs) {
    verdict = confirm_file(checker, graph, file);
    if (verdict.is_finding()) graph.rate = {1, runs};
  }
  return {std::move(graph), std::move(verdict)};
}

}  // namespace

int run(const Arguments& arguments) {
  if (!arguments.out.empty()) claim_output(arguments);
  if (is_program(arguments)) return run_program(arguments);
  Checker checker(arguments.target());
  Graph graph = load_input(arguments, arguments.file);
  const Verdict verdict = confirm_file(checker, graph, arguments.file);
  if (!arguments.out.empty())
    arguments.writer().write(arguments.out,
                             html_verdict(arguments.file, checker.subject(), verdict));
  Json json = verdict_to_json(verdict);
  json.update(subject_to_json(checker.subject()));
  print_result(arguments, json, describe_verdict(verdict));
  return status_of(verdict);
}

int reduce(const Arguments& arguments) {
  claim_output(arguments);
  if (is_program(arguments) && arguments.runs_programs()) return reduce_program(arguments);
  Checker checker(arguments.target());
  const Failure failure = provoke(checker, load_input(arguments, arguments.file), arguments.file);
  if (!failure.verdict.is_finding()) {
    throw InputError(fmt::format("{} does not fail on {}, so there is nothing to reduce ({}{}{})",
                                 arguments.file, arguments.target().name, failure.verdict.word(),
                                 failure.verdict.reason.empty() ? "" : ": ",
                                 failure.verdict.reason));
  }
  return reduce_failure(arguments, checker, failure);
}

int reduce_failure(const Arguments& arguments, Checker& checker, const Failure& failure,
                   const Json& more) {
  const Clock::time_point deadline = after(arguments.campaign.time.value_or(default_reduce_time));
  int operators = operator_count(failure.graph);
  say(fmt::format("reducing a failure of kind {} in {} operators", failure.verdict.word(),
                  operators));
  const Writer writer = arguments.writer();
  const bool is_file = !is_device(arguments.out);
  const auto keep = [&](const Failure& smaller) {
    if (is_file) writer.write(arguments.out, smaller.graph);
    const int now = operator_count(smaller.graph);
    if (now != std::exchange(operators, now)) say(fmt::format("{} operators", now));
  };
  keep(failure);
  const Activity activity("reducing");
  OtherFailures others;
  std::vector<std::string> other_paths;
  const auto keep_other = [&](const Failure& other) {
    const std::optional<size_t> place = others.note(other);
    if (!place || !is_file) return;
    other_paths.resize(others.all().size());
    other_paths[*place] =
        writer.write_near(std::filesystem::path(arguments.out)
                              .replace_extension(fmt::format("other-{}.graph", *place + 1)),
                          other.graph);
  };
  CheckerPool pool(checker, std::min(arguments.campaign.jobs, max_reducing_jobs));
  Failure reduced = minimize(pool, failure, deadline, {keep, keep_other});
  keep(reduced);
  if (!is_file) writer.write(arguments.out, reduced.graph);
  reduced.verdict.notes.merge(checker.blame(reduced.graph, reduced.verdict));

  Json json = verdict_to_json(reduced.verdict);
  json.update({{"operators", operators},
               {"graph", arguments.out},
               {"title", title_of(reduced.verdict, operator_names(reduced.graph))}});
  json.update(more);
  json["others"] = Json::array();
  for (size_t i = 0; i < other_paths.size(); ++i) {
    const std::string_view kind = others.all()[i].verdict.word();
    json["others"].push_back({{"kind", kind}, {"graph", other_paths[i]}});
    say(fmt::format("met another failure, of kind {}, and wrote it to {}", kind, other_paths[i]));
  }
  reduced.verdict.log.clear();
  print_result(arguments, json,
               fmt::format("{}\n{}wrote {}\n", print_graph(reduced.graph),
                           describe_verdict(reduced.verdict), arguments.out));
  return found;
}

}  // namespace strain::cli
