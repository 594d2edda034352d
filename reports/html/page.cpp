#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "graph/printer.h"
#include "reports/formats.h"
#include "reports/html/charts.h"
#include "reports/html/drawing.h"
#include "reports/text.h"

namespace strain {
namespace {

constexpr std::string_view style =
#include "page.css.inc"
    ;
constexpr size_t max_listed_runs = 60;

std::string badge(std::string_view name) {
  return fmt::format(R"(<span class="badge {0}">{0}</span>)", name);
}

std::string preformatted(std::string_view text, std::string_view style_name) {
  return fmt::format(R"(<pre class="{}">{}</pre>)", style_name, as_markup_text(text));
}

std::string table(std::string_view head, const std::string& rows) {
  return fmt::format(
      R"(<div class="scroll"><table><thead><tr>{}</thead><tbody>{}</tbody></table></div>)", head,
      rows);
}

std::string overview(const CampaignReport& report) {
  const Tally& tally = report.tally;
  std::string text =
      fmt::format(R"(<h1>Strain on {}: {}</h1><p class="faint">{}, seed {}</p><ul class="tiles">)",
                  as_markup_text(report.subject.target), describe_standings(report),
                  as_markup_text(describe_subject(report.subject)), report.seed);
  const auto tile = [&](const auto& value, std::string_view label) {
    text += fmt::format("<li><b>{}</b>{}", value, label);
  };
  tile(tally.graphs, "graphs");
  tile(tally.agree, "agree");
  tile(tally.failing, "failing");
  tile(tally.undecided, "undecided");
  tile(tally.unsupported, "unsupported");
  tile(fmt::format("{:.1f}%", 100 * tally.checked_share()), "elements judged");
  tile(report.pending, "not reduced yet");
  text += "</ul>";
  return report.unexplained > 0 ? text + "<p>" + describe_pending(report) + ".</p>" : text;
}

std::string row_of(const Finding& finding) {
  return fmt::format(
      R"(<tr><td>{0}<td>{1}<td>{2}<td>{3}<td class="text"><a href="#finding-{0}">{4}</a><td class="number">{5})",
      as_markup_text(finding.id), badge(name_of(finding.standing())),
      badge(name_of(finding.severity())), finding.best().verdict.word(),
      as_markup_text(finding.title()), finding.total_hits());
}

std::string provenance_of(const Finding& finding) {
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
  text = as_markup_text(text);
  if (is_web_link(finding.link))
    text += fmt::format(R"( Reported at <a href="{0}">{0}</a>.)", as_markup_text(finding.link));
  return R"(<p class="faint">)" + text + "</p>";
}

std::string article_on(const CampaignReport& report, const Finding& finding) {
  const Verdict& verdict = finding.best().verdict;
  const Graph graph = finding.best().graph_to_run();
  std::string text = fmt::format(
      R"(<article id="finding-{0}"><h3>{0}: {1}</h3>{2} {3} {4}<h4>What differed</h4>{5})"
      R"(<div class="pair"><div class="scroll"><h4>{9}</h4>{6}</div>)"
      "<div><h4>As text</h4>{7}<h4>To reproduce it</h4>{8}</div></div>",
      as_markup_text(finding.id), as_markup_text(finding.title()),
      badge(name_of(finding.standing())), badge(name_of(finding.severity())), verdict.word(),
      preformatted(describe_difference(verdict), "difference"), draw_graph(graph, verdict.variable),
      preformatted(print_graph(graph), "graph"),
      preformatted(shell_command(report.command_for(finding)), "command"),
      heading_of_graph(finding.best()));
  text += draw_profile(verdict.profile);
  if (!verdict.log.empty()) {
    text +=
        fmt::format("<details{}><summary>{}</summary>{}</details>", finding.is_new ? " open" : "",
                    verdict.kind == Kind::Memory ? "The sanitizer's report" : "The log",
                    preformatted(verdict.log, "log"));
  }
  return text + "<h4>Origin</h4>" + provenance_of(finding) + "</article>\n";
}

std::string findings_of(const CampaignReport& report) {
  if (report.findings.empty()) return "";
  std::vector<Finding> findings = report.findings;
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) { return !finding.is_new; });
  std::string rows;
  std::string articles;
  for (const Finding& finding : findings) {
    rows += row_of(finding);
    articles += article_on(report, finding);
  }
  return R"(<section id="findings"><h2>Findings</h2>)" +
         table(R"(<th>Finding<th>Status<th>Severity<th>Kind<th>Title<th class="number">Met)",
               rows) +
         articles + "</section>";
}

std::string progress_of(const CampaignReport& report) {
  std::string rows;
  for (const Run& run : report.runs | std::views::reverse | std::views::take(max_listed_runs)) {
    const auto events = [&](Standing standing) {
      return std::ranges::count_if(report.findings, [&](const Finding& finding) {
        return std::ranges::any_of(finding.history, [&](const Event& event) {
          return event.run == run.id && event.standing == standing;
        });
      });
    };
    rows += fmt::format("<tr><td>{}<td>{}<td>{}",
                        run.started == 0 ? "not recorded" : describe_time(run.started),
                        as_markup_text(run.subject.release), as_markup_text(run.shard));
    for (const int64_t count : {run.tally.graphs, run.tally.failing, events(Standing::New),
                                events(Standing::Returned), events(Standing::Fixed)})
      rows += fmt::format(R"(<td class="number">{})", count);
  }
  std::string head = "<th>Run<th>Release<th>Shard";
  for (const char* name : {"Graphs", "Failing", "New", "Returned", "Fixed"})
    head += fmt::format(R"(<th class="number">{})", name);
  return fmt::format(
      R"(<section id="progress"><h2>Over time</h2><div class="pair">{}</div>{}</section>)",
      draw_progress(report), table(head, rows));
}

std::string chips(const Counts& counts) {
  std::string text = R"(<ul class="chips">)";
  for (const auto& [name, count] : by_count(counts))
    text += fmt::format("<li>{} <span>{}</span>", as_markup_text(name), count);
  return text + "</ul>";
}

std::string exercised_by(const Tally& tally) {
  return fmt::format(
      R"(<section id="exercised"><h2>Exercised</h2><h4>Graphs with an input of each dtype</h4>{})"
      "<details><summary>{} operators, and how often each was "
      "tested</summary>{}</details></section>",
      chips(tally.dtypes), tally.operators.size(), chips(tally.operators));
}

std::string skips_of(const Tally& tally) {
  std::string rows;
  for (const auto& [reason, count] : by_count(tally.skips))
    rows += fmt::format(R"(<tr><td class="text">{}<td class="number">{})", as_markup_text(reason),
                        count);
  return fmt::format(R"(<section id="skips"><h2>Skips</h2>{}</section>)",
                     rows.empty() ? "<p>No graph was skipped.</p>"
                                  : table(R"(<th>Reason<th class="number">Graphs)", rows));
}

/// Both are markup.
std::string page(const std::string& title, const std::string& body) {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">)"
      R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
      "<title>{}</title>\n<style>\n{}</style></head>\n<body>{}\n</body></html>\n",
      title, style, body);
}

}  // namespace

std::string html_report(const CampaignReport& report) {
  return page(fmt::format("Strain on {}: {}", as_markup_text(report.subject.target),
                          describe_standings(report)),
              fmt::format("{}\n{}\n{}\n{}\n{}", overview(report), findings_of(report),
                          progress_of(report), exercised_by(report.tally), skips_of(report.tally)));
}

std::string html_verdict(const std::string& file, const Subject& subject, const Verdict& verdict) {
  const std::string title = as_markup_text(fmt::format("{}: {}", file, verdict.word()));
  return page(title, fmt::format(R"(<h1>{}</h1><p class="faint">{}</p>{}{})", title,
                                 as_markup_text(describe_subject(subject)),
                                 preformatted(describe_verdict(verdict), "difference"),
                                 draw_profile(verdict.profile)));
}

}  // namespace strain
