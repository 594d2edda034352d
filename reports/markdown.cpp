#include "reports/markdown.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "graph/printer.h"
#include "reports/text.h"

namespace strain {
namespace {

/// GitHub refuses a summary of more than 1 MiB.
constexpr size_t max_detail_bytes = 512 << 10;
constexpr size_t max_listed_skips = 10;

std::string table_of_findings(const CampaignReport& report) {
  std::string text =
      "\n| Finding | Status | Severity | Kind | Title | Met |\n|---|---|---|---|---|--:|\n";
  for (const Finding& finding : report.findings) {
    text += fmt::format(
        "| {0} | {1}{2}{1}{7} | {3} | {4} | {5} | {6} |\n", as_markdown_text(finding.id),
        finding.is_new ? "**" : "", name_of(finding.standing()), name_of(finding.severity()),
        finding.best().verdict.word(), as_markdown_text(finding.title()), finding.total_hits(),
        finding.mark.kind == Mark::Kind::None ? ""
                                              : ", " + as_markdown_text(describe_mark(finding)));
  }
  return text;
}

std::string details_of(const CampaignReport& report, const Finding& finding) {
  return fmt::format("\n### {}: {}\n\n{}\n{}\n{}", as_markdown_text(finding.id),
                     as_markdown_text(finding.title()),
                     code_block(describe_difference(finding.best().verdict)),
                     code_block(print_graph(finding.best().graph_to_run()), "python"),
                     code_block(shell_command(report.command_for(finding)), "sh"));
}

}  // namespace

std::string finding_readme(const Finding& finding, const std::vector<std::string>& other_files) {
  const Variant& best = finding.best();
  const std::vector<std::string> command = finding.subject.command("run", best.file);

  std::string text =
      fmt::format("# {}\n\nA finding of kind `{}` on {}.\n", as_markdown_text(finding.title()),
                  name_of(best.verdict.kind), as_markdown_text(describe_subject(finding.subject)));
  if (finding.is_fixed()) text += "It is fixed: its graphs now agree.\n";
  if (finding.mark.kind != Mark::Kind::None)
    text += fmt::format("It is marked: {}.\n", as_markdown_text(describe_mark(finding)));
  if (is_web_link(finding.link)) text += fmt::format("It is reported at <{}>.\n", finding.link);
  text += "\n## What differed\n\n" + code_block(describe_difference(best.verdict));
  text += fmt::format("\n## {}\n\n{}", heading_of_graph(best),
                      code_block(print_graph(best.graph_to_run()), "python"));
  text += "\n## To reproduce it\n\nIn this folder:\n\n" + code_block(shell_command(command), "sh");
  const Variant& first = finding.variants.front();
  text += fmt::format("\n`{}` {} `original.graph`, {}.\n", first.file,
                      first.is_reduced ? "was reduced from" : "is still the same as",
                      as_markdown_text(describe_origin(first.origin)));
  if (!finding.subject.version.empty()) {
    text += fmt::format("Strain {} searched with {}.\n", as_markdown_text(finding.subject.version),
                        as_markdown_text(shell_command(finding.subject.search_flags)));
  }
  if (!other_files.empty()) {
    text += fmt::format("These need no Strain: {}.\n",
                        as_markdown_text(fmt::to_string(fmt::join(other_files, ", "))));
  }
  if (finding.variants.size() > 1) text += "\n## Variants\n\n";
  for (const Variant& variant : finding.variants) {
    if (&variant == &best) continue;
    text += fmt::format("- `{}`: {}{}\n", variant.file,
                        as_markdown_text(title_of(variant.verdict, variant.operators())),
                        variant.is_fixed() ? " (fixed)" : "");
  }
  if (!best.verdict.log.empty()) text += "\n## Log\n\n" + code_block(best.verdict.log);
  return text;
}

std::string markdown_summary(const CampaignReport& report) {
  const Tally& tally = report.tally;
  std::string text = fmt::format(
      "## Strain on {}: {}\n\n{}, seed {}.\n\n{} graphs over {} operators: {}. {:.1f}% of output "
      "elements were judged.\n",
      as_markdown_text(report.subject.target), describe_standings(report),
      as_markdown_text(describe_subject(report.subject)), report.seed, tally.graphs,
      tally.operators.size(), describe_tally(tally), 100 * tally.checked_share());
  if (report.pending > 0) text += describe_pending(report) + ".\n";
  if (!report.findings.empty()) text += table_of_findings(report);
  for (const Finding& finding : report.findings) {
    if (!finding.is_new) continue;
    const std::string details = details_of(report, finding);
    if (text.size() + details.size() <= max_detail_bytes) text += details;
  }
  if (!tally.skips.empty()) text += "\n| Graphs | Skipped because |\n|--:|---|\n";
  for (const auto& [reason, count] : by_count(tally.skips) | std::views::take(max_listed_skips))
    text += fmt::format("| {} | {} |\n", count, as_markdown_text(reason));
  return text;
}

}  // namespace strain
