// What the templates are given.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "graph/printer.h"
#include "reports/formats.h"
#include "reports/html/charts.h"
#include "reports/html/drawing.h"
#include "reports/html/templates.h"
#include "reports/text.h"

namespace strain {
namespace {

using Json = nlohmann::json;

constexpr size_t max_listed_runs = 60;

Json tiles_of(const CampaignReport& report) {
  const Tally& tally = report.tally;
  Json tiles;
  const auto add = [&](const auto& value, std::string_view label) {
    tiles.push_back({{"value", value}, {"label", label}});
  };
  add(tally.graphs, "graphs");
  add(tally.agree, "agree");
  add(tally.failing, "failing");
  add(tally.undecided, "undecided");
  add(tally.unsupported, "unsupported");
  add(fmt::format("{:.1f}%", 100 * tally.checked_share()), "elements judged");
  add(report.pending, "not reduced yet");
  return tiles;
}

std::string origin_of(const Finding& finding) {
  const Subject& subject = finding.subject;
  std::string text = fmt::format("From {}, on {}.", describe_origin(finding.best().origin),
                                 describe_subject(subject));
  if (!subject.version.empty())
    text += fmt::format(" Strain {} searched with {}.", subject.version,
                        shell_command(subject.search_flags));
  for (const Event& event : finding.history) {
    text += fmt::format(" {}: {} on {}.", describe_time(event.time), name_of(event.standing),
                        event.release);
  }
  return text;
}

/// Those that fail the job come first.
Json findings_of(const CampaignReport& report) {
  std::vector<Finding> findings = report.findings;
  std::ranges::stable_partition(findings, &Finding::is_new);
  Json list = Json::array();
  for (const Finding& finding : findings) {
    const Verdict& verdict = finding.best().verdict;
    const Graph graph = finding.best().graph_to_run();
    list.push_back(
        {{"id", finding.id},
         {"title", finding.title()},
         {"status", name_of(finding.standing())},
         {"severity", name_of(finding.severity())},
         {"kind", verdict.word()},
         {"hits", finding.total_hits()},
         {"is_new", finding.is_new},
         {"mark", describe_mark(finding)},
         {"verdict",
          {{"text", describe_difference(verdict)}, {"profile", gauges_of(verdict.profile)}}},
         {"heading", heading_of_graph(finding.best())},
         {"drawing", drawing_of(graph, verdict.variable)},
         {"graph", print_graph(graph)},
         {"command", shell_command(report.command_for(finding))},
         {"log", verdict.log},
         {"origin", origin_of(finding)},
         {"link", is_web_link(finding.link) ? finding.link : ""}});
  }
  return list;
}

Json runs_of(const CampaignReport& report) {
  Json list = Json::array();
  for (const Run& run : report.runs | std::views::reverse | std::views::take(max_listed_runs)) {
    const auto events = [&](Standing standing) {
      return std::ranges::count_if(report.findings, [&](const Finding& finding) {
        return std::ranges::any_of(finding.history, [&](const Event& event) {
          return event.run == run.id && event.standing == standing;
        });
      });
    };
    list.push_back({{"time", run.started == 0 ? "not recorded" : describe_time(run.started)},
                    {"release", run.subject.release},
                    {"shard", run.shard},
                    {"counts",
                     {run.tally.graphs, run.tally.failing, events(Standing::New),
                      events(Standing::Returned), events(Standing::Fixed)}}});
  }
  return list;
}

/// The files with most lines missed come first.
Json reach_of(std::vector<ReachedGroup> groups) {
  std::ranges::stable_sort(groups, {},
                           [](const ReachedGroup& one) { return one.reached - one.total; });
  Json reach = {{"files", Json::array()}, {"groups", Json::array()}};
  for (const ReachedGroup& group : groups) {
    reach[group.is_file() ? "files" : "groups"].push_back(
        {{"name", group.name},
         {"total", group.total},
         {"missed", group.is_file() ? Json(group.total - group.reached) : Json(group.missed)}});
  }
  return reach;
}

}  // namespace

std::string html_report(const CampaignReport& report) {
  Json data = reach_of(report.reach);
  data.update(
      {{"title",
        fmt::format("Strain on {}: {}", report.subject.target, describe_standings(report))},
       {"subject", fmt::format("{}, seed {}", describe_subject(report.subject), report.seed)},
       {"tiles", tiles_of(report)},
       {"pending", report.unexplained > 0 ? describe_pending(report) : ""},
       {"findings", findings_of(report)},
       {"charts", charts_of(report)},
       {"runs", runs_of(report)},
       {"dtypes", by_count(report.tally.dtypes)},
       {"operators", by_count(report.tally.operators)},
       {"never_tested", report.never_tested},
       {"skips", by_count(report.tally.skips)}});
  return render_page("campaign.html", std::move(data));
}

std::string html_verdict(const std::string& file, const Subject& subject, const Verdict& verdict) {
  return render_page(
      "verdict.html",
      {{"title", fmt::format("{}: {}", file, verdict.word())},
       {"subject", describe_subject(subject)},
       {"verdict",
        {{"text", describe_verdict(verdict)}, {"profile", gauges_of(verdict.profile)}}}});
}

}  // namespace strain
