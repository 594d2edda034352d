#include "reports/program_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/printer.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain {
namespace {

/// Less is graver.
std::pair<Verdict::Status, Kind> rank_of(const FunctionReport& function) {
  const Verdict& verdict = function.verdict;
  if (verdict.status == Verdict::Status::Agree) return {Verdict::Status{UINT8_MAX}, {}};
  return {verdict.status, verdict.is_finding() ? verdict.kind : Kind{}};
}

std::string describe_function(const FunctionReport& function) {
  const Verdict& verdict = function.verdict;
  const bool has_reason = !verdict.is_finding() && !verdict.reason.empty();
  return fmt::format("{:<13} {} ({}): {} of {} calls judged{}{}\n", verdict.word(), function.name,
                     print_source(function.source), function.judged_calls, function.calls,
                     has_reason ? "; " : "", has_reason ? verdict.reason : "");
}

}  // namespace

const FunctionReport* ProgramReport::worst() const {
  return functions.empty() ? nullptr : &*std::ranges::min_element(functions, {}, rank_of);
}

Verdict ProgramReport::verdict() const {
  Verdict verdict = worst() != nullptr
                        ? worst()->verdict
                        : Verdict::undecided("the program called nothing that it had compiled");
  if (!failure.empty() && !verdict.is_finding()) verdict = Verdict::undecided(failure);
  verdict.coverage = {};
  for (const FunctionReport& function : functions) verdict.coverage += function.verdict.coverage;
  return verdict;
}

nlohmann::json program_to_json(const ProgramReport& report) {
  nlohmann::json json = verdict_to_json(report.verdict());
  json.update(subject_to_json(report.subject));
  json["functions"] = nlohmann::json::array();
  for (const FunctionReport& function : report.functions) {
    nlohmann::json& entry = json["functions"].emplace_back(verdict_to_json(function.verdict));
    if (entry.contains("source")) entry["first_wrong"] = entry["source"];
    entry.update({{"name", function.name},
                  {"source", {{"file", function.source.file}, {"line", function.source.line}}},
                  {"calls", function.calls},
                  {"judged_calls", function.judged_calls}});
    if (function.failing_call > 0) entry["call"] = function.failing_call;
    if (&function == report.worst() && function.verdict.is_finding()) {
      json.update({{"function", function.name}, {"call", function.failing_call}});
      if (!json.contains("source")) (json["source"] = entry["source"])["module"] = "";
    }
  }
  if (!report.failure.empty()) json["program_failure"] = report.failure;
  return json;
}

std::string describe_finding(const FunctionReport& function) {
  const int64_t call = function.failing_call;
  return printable(fmt::format("in {}{} ({}):\n", call > 0 ? fmt::format("call {} of ", call) : "",
                               function.name, print_source(function.source))) +
         describe_verdict(function.verdict);
}

std::string describe_program(const ProgramReport& report) {
  const Verdict verdict = report.verdict();
  std::string text = verdict.is_finding()
                         ? fmt::format("finding ({}) in {}\n", verdict.word(), report.worst()->name)
                         : describe_verdict(verdict);
  if (verdict.is_finding() && !report.failure.empty()) text += "then " + report.failure + "\n";
  for (const FunctionReport& function : report.functions)
    text += "  " + describe_function(function);
  for (const FunctionReport& function : report.functions) {
    const auto draws = function.verdict.notes.find("draws");
    if (function.verdict.is_finding()) {
      text += "\n" + describe_finding(function);
    } else if (draws != function.verdict.notes.end()) {
      text += fmt::format("in {}, {}\n", function.name, draws->second);
    }
  }
  return printable(text);
}

}  // namespace strain
