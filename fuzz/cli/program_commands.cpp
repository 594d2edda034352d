// run and reduce, for a program.
#include <fmt/format.h>

#include "fuzz/cli/io.h"
#include "graph/files.h"
#include "reports/formats.h"

namespace strain::cli {
namespace {

TargetOptions inductor_for(const Arguments& arguments) {
  TargetOptions options = arguments.target();
  if (!compiles_programs(options.name)) options.name = "inductor";
  return options;
}

std::optional<Failure> failure_of(const FunctionReport& function, Checker& checker) {
  if (!function.graph) return std::nullopt;
  Failure failure{*function.graph, {}};
  try {
    failure.verdict = checker.confirm_with_proof(failure.graph);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return failure.verdict.is_finding() ? std::optional(std::move(failure)) : std::nullopt;
}

/// An imported graph has all of a function's calls, which a traced call does not.
std::optional<Failure> imported_failure(const Arguments& arguments, const FunctionReport& failing,
                                        Checker& checker) {
  try {
    for (const FunctionReport& function :
         import_program(arguments.program(), arguments.target().python).functions) {
      if (function.name != failing.name) continue;
      if (std::optional<Failure> failure = failure_of(function, checker)) return failure;
    }
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

int keep_unreduced(const Arguments& arguments, const ProgramReport& report) {
  const FunctionReport& failing = *report.worst();
  Json json = program_to_json(report);
  json["reduced"] = false;
  std::string text = describe_finding(failing);
  text += "No graph of it fails by itself, so it needs the program's own Python or settings.\n";
  if (failing.graph) {
    Graph graph = *failing.graph;
    graph.comments = {fmt::format("What eager does in call {} of {}, with that call's inputs.",
                                  failing.failing_call, failing.name)};
    arguments.writer().write(arguments.out, graph);
    json.update({{"graph", arguments.out}, {"operators", operator_count(graph)}});
    text += fmt::format("wrote the call, with its inputs, to {}\n", arguments.out);
  }
  print_result(arguments, json, text);
  return found;
}

}  // namespace

int run_program(const Arguments& arguments) {
  ProgramReport report;
  if (arguments.runs_programs()) {
    report = strain::run_program(arguments.program(), {arguments.target(), arguments.all_calls});
  } else {
    Checker checker(arguments.target());
    report = run_imported(arguments.program(), checker);
  }
  if (!arguments.out.empty())
    arguments.writer().write(arguments.out,
                             html_verdict(arguments.file, report.subject, report.verdict()));
  print_result(arguments, program_to_json(report), describe_program(report));
  return status_of(report.verdict());
}

int reduce_program(const Arguments& arguments) {
  const ProgramReport report =
      strain::run_program(arguments.program(), {arguments.target(), arguments.all_calls, true});
  if (const Verdict verdict = report.verdict(); !verdict.is_finding()) {
    throw InputError(fmt::format("{} does not fail, so there is nothing to reduce ({}{}{})",
                                 arguments.file, verdict.word(), verdict.reason.empty() ? "" : ": ",
                                 verdict.reason));
  }
  const FunctionReport& failing = *report.worst();
  Checker checker(inductor_for(arguments));
  std::optional<Failure> failure = imported_failure(arguments, failing, checker);
  if (!failure) failure = failure_of(failing, checker);
  if (!failure) return keep_unreduced(arguments, report);
  return reduce_failure(
      arguments, checker, *failure,
      {{"reduced", true}, {"function", failing.name}, {"call", failing.failing_call}});
}

}  // namespace strain::cli
