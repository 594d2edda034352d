#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "graph/parser.h"
#include "graph/printer.h"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain {
namespace {

using Json = nlohmann::json;

/// In a message, brackets would make a link and braces a placeholder.
Json message(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

std::string_view level_of(Severity severity) {
  if (severity == Severity::Low) return "note";
  return severity == Severity::Medium ? "warning" : "error";
}

/// Of the statement whose result differed, or else of the graph.
int line_of(const Graph& graph, const std::string& variable) {
  for (const Statement& statement : graph.statements) {
    if (std::ranges::count(statement.results, variable) != 0) return statement.location.line;
  }
  return graph.location.line;
}

Json result_of(const CampaignReport& report, const Finding& finding) {
  const Variant& best = finding.best();
  const std::string path = report.path_of(finding, best.file);
  Json place;
  place["artifactLocation"]["uri"] = as_uri(path);
  place["region"]["startLine"] =
      line_of(parse_graph(print_graph(*best.graph)), best.verdict.variable);
  Json result = {
      {"ruleId", best.verdict.word()},
      {"level", level_of(finding.severity())},
      {"baselineState", finding.is_new ? "new" : "unchanged"},
      {"message", message(fmt::format("{}\n{}To reproduce it: {}", finding.title(),
                                      describe_difference(best.verdict),
                                      shell_command(report.command_for(finding))))},
      {"properties", {{"status", name_of(finding.standing())}, {"hits", finding.total_hits()}}}};
  result["locations"][0]["physicalLocation"] = place;
  result["partialFingerprints"]["strainFinding/v1"] = report.subject.target + "/" + finding.id;
  if (is_web_link(finding.link)) result["workItemUris"][0] = finding.link;
  return result;
}

}  // namespace

std::string sarif_report(const CampaignReport& report) {
  Json results = Json::array();
  std::set<Kind> kinds;
  for (const Finding& finding : report.findings) {
    // Code scanning closes an alert when its result is missing.
    if (finding.is_fixed()) continue;
    results.push_back(result_of(report, finding));
    kinds.insert(finding.best().verdict.kind);
  }
  Json rules = Json::array();
  for (const Kind kind : kinds) {
    rules.push_back({{"id", name_of(kind)},
                     {"shortDescription",
                      message(fmt::format("The compiler fails on a graph: {}", name_of(kind)))}});
  }
  Json run = {{"results", results}, {"properties", subject_to_json(report.subject)}};
  run["tool"]["driver"] = {
      {"name", "Strain"}, {"version", report.subject.version}, {"rules", rules}};
  return print_json({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                     {"version", "2.1.0"},
                     {"runs", Json::array({run})}});
}

}  // namespace strain
