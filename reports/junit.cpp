#include <fmt/format.h>

#include "graph/printer.h"
#include "reports/formats.h"
#include "reports/text.h"

namespace strain {
namespace {

std::string test_case(const CampaignReport& report, const std::string& name,
                      const std::string& body) {
  return fmt::format("    <testcase classname=\"strain.{}\" name=\"{}\">{}</testcase>\n",
                     as_markup_text(report.subject.target), as_markup_text(name), body);
}

std::string outcome_of(const CampaignReport& report, const Finding& finding) {
  if (finding.is_fixed()) return "";
  if (!finding.is_new) return R"(<skipped message="known"/>)";
  const Variant& best = finding.best();
  const std::string text = fmt::format(
      "{}\n{}\n{}\n\n{}", describe_difference(best.verdict), print_graph(best.graph_to_run()),
      shell_command(report.command_for(finding)), best.verdict.log);
  return fmt::format(R"(<failure type="{}" message="{}: {}">{}</failure>)", best.verdict.word(),
                     name_of(finding.standing()), as_markup_text(finding.title()),
                     as_markup_text(text));
}

}  // namespace

std::string junit_report(const CampaignReport& report) {
  std::string problem;
  if (report.tally.graphs > 0 && report.tally.has_tested_nothing())
    problem = "the campaign judged no graph at all";
  if (report.unexplained > 0) problem = describe_pending(report);
  const bool is_broken = !problem.empty();
  const std::string counts = fmt::format(
      R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
      report.findings.size() + 1,
      report.count_of(Standing::New) + report.count_of(Standing::Returned), is_broken ? 1 : 0,
      report.count_of(Standing::Known), report.search_seconds + report.triage_seconds);
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"strain\" {0}>\n"
      "  <testsuite name=\"{1}\" {0}>\n    <properties>\n"
      "      <property name=\"subject\" value=\"{2}\"/>\n"
      "      <property name=\"seed\" value=\"{3}\"/>\n    </properties>\n",
      counts, as_markup_text(report.subject.target),
      as_markup_text(describe_subject(report.subject)), report.seed);
  text += test_case(report, "campaign",
                    is_broken ? fmt::format(R"(<error message="{}"/>)", problem)
                              : fmt::format("<system-out>{} graphs: {}</system-out>",
                                            report.tally.graphs, describe_tally(report.tally)));
  for (const Finding& finding : report.findings)
    text += test_case(report, finding.id + " " + finding.title(), outcome_of(report, finding));
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace strain
