#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/seal.h"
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

/// It holds no number of a finding and no size, so another shard or folder gives the same.
std::string fingerprint_of(const CampaignReport& report, const Finding& finding) {
  const Signature& signature = finding.variants.front().signature;
  return digest_of(fmt::format("{}\n{}\n{}\n{}\n{}", report.subject.target, signature.place,
                               signature.symptom, fmt::join(signature.operators, " "),
                               fmt::join(signature.needs, " ")));
}

/// Code scanning opens another alert when the rule, the file or the fingerprint changes. So all
/// three are of the finding's first variant, and not of its best.
Json result_of(const CampaignReport& report, const Finding& finding) {
  const Variant& first = finding.variants.front();
  const Variant& best = finding.best();
  const std::string path = report.path_of(finding, first.file);
  const auto twins = std::ranges::count_if(report.findings, [&](const Finding& other) {
    return std::pair(other.id.size(), other.id) <= std::pair(finding.id.size(), finding.id) &&
           other.variants.front().signature == first.signature;
  });
  Json place;
  place["artifactLocation"]["uri"] = as_uri(path);
  place["region"]["startLine"] =
      line_of(parse_graph(print_graph(*first.graph)), first.verdict.variable);
  Json result = {
      {"ruleId", first.verdict.word()},
      {"level", level_of(finding.severity())},
      {"baselineState", finding.is_new ? "new" : "unchanged"},
      {"message", message(fmt::format("{}\n{}To reproduce it: {}", finding.title(),
                                      describe_difference(best.verdict),
                                      shell_command(report.command_for(finding))))},
      {"properties", {{"status", name_of(finding.standing())}, {"hits", finding.total_hits()}}}};
  result["locations"][0]["physicalLocation"] = place;
  result["partialFingerprints"]["strainFinding/v1"] = report.subject.target + "/" + finding.id;
  result["partialFingerprints"]["primaryLocationLineHash"] =
      fmt::format("{}:{}", fingerprint_of(report, finding), twins);
  if (finding.mark.kind == Mark::Kind::WontFix || finding.mark.kind == Mark::Kind::Duplicate) {
    result["suppressions"][0] = {{"kind", "external"},
                                 {"status", "accepted"},
                                 {"justification", printable(describe_mark(finding))}};
  }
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
    kinds.insert(finding.variants.front().verdict.kind);
  }
  Json rules = Json::array();
  for (const Kind kind : kinds) {
    rules.push_back({{"id", name_of(kind)},
                     {"shortDescription",
                      message(fmt::format("The compiler fails on a graph: {}", name_of(kind)))}});
  }
  Json run = {{"results", results}, {"properties", subject_to_json(report.subject)}};
  // Or one target's upload would close the alerts of another.
  run["automationDetails"]["id"] = "strain/" + report.subject.target + "/";
  run["tool"]["driver"] = {
      {"name", "Strain"}, {"version", report.subject.version}, {"rules", rules}};
  return print_json({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                     {"version", "2.1.0"},
                     {"runs", Json::array({run})}});
}

}  // namespace strain
