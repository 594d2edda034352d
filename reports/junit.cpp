#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "graph/printer.h"
#include "reports/formats.h"
#include "reports/text.h"

namespace strain {
namespace {

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

/// XML cannot hold control characters or invalid UTF-8 at all, so all text is made printable.
pugi::xml_node add(pugi::xml_node parent, const char* name, Attributes attributes,
                   const std::string& text = "") {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) node.append_attribute(key) = printable(value).c_str();
  if (!text.empty()) node.text() = printable(text).c_str();
  return node;
}

void add_outcome(pugi::xml_node test, const CampaignReport& report, const Finding& finding) {
  if (finding.is_fixed()) return;
  if (!finding.is_new) {
    const std::string mark = describe_mark(finding);
    add(test, "skipped", {{"message", mark.empty() ? "known" : mark}});
    return;
  }
  const Variant& best = finding.best();
  add(test, "failure",
      {{"type", std::string(best.verdict.word())},
       {"message", fmt::format("{}: {}", name_of(finding.standing()), finding.title())}},
      fmt::format("{}\n{}\n{}\n\n{}", describe_difference(best.verdict),
                  print_graph(best.graph_to_run()), shell_command(report.command_for(finding)),
                  best.verdict.log));
}

}  // namespace

std::string junit_report(const CampaignReport& report) {
  std::string problem;
  if (report.tally.graphs > 0 && report.tally.has_tested_nothing())
    problem = "the campaign judged no graph at all";
  if (report.unexplained > 0) problem = describe_pending(report);

  const auto add_suite = [&](pugi::xml_node parent, const char* element, const std::string& name) {
    return add(parent, element,
               {{"name", name},
                {"tests", std::to_string(report.findings.size() + 1)},
                {"failures", std::to_string(report.count_of(Standing::New) +
                                            report.count_of(Standing::Returned))},
                {"errors", problem.empty() ? "0" : "1"},
                {"skipped", std::to_string(report.count_of(Standing::Known))},
                {"time", fmt::format("{:.3f}", report.search_seconds + report.triage_seconds)}});
  };
  pugi::xml_document document;
  const pugi::xml_node suite =
      add_suite(add_suite(document, "testsuites", "strain"), "testsuite", report.subject.target);
  const pugi::xml_node properties = add(suite, "properties", {});
  add(properties, "property", {{"name", "subject"}, {"value", describe_subject(report.subject)}});
  add(properties, "property", {{"name", "seed"}, {"value", std::to_string(report.seed)}});

  const auto add_test = [&](const std::string& name) {
    return add(suite, "testcase",
               {{"classname", "strain." + report.subject.target}, {"name", name}});
  };
  if (problem.empty()) {
    add(add_test("campaign"), "system-out", {},
        fmt::format("{} graphs: {}", report.tally.graphs, describe_tally(report.tally)));
  } else {
    add(add_test("campaign"), "error", {{"message", problem}});
  }
  for (const Finding& finding : report.findings)
    add_outcome(add_test(finding.id + " " + finding.title()), report, finding);

  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace strain
