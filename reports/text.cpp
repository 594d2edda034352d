#include "reports/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/printer.h"

namespace strain {
namespace {

constexpr size_t max_listed_skips = 8;

std::string describe_skips(const Tally& tally) {
  const auto skips = by_count(tally.skips);
  std::string text;
  for (size_t i = 0; i < std::min(skips.size(), max_listed_skips); ++i) {
    text += fmt::format("  {:>7}  {}\n", skips[i].second, skips[i].first);
  }
  if (skips.size() > max_listed_skips) {
    text += fmt::format("           and {} rarer reasons, in report.json\n",
                        skips.size() - max_listed_skips);
  }
  return text;
}

std::string describe_coverage(const Verdict& verdict) {
  const Coverage& coverage = verdict.coverage;
  std::string text = fmt::format("{} of {} elements judged", coverage.judged, coverage.elements);
  if (!verdict.profile.empty())
    text += fmt::format(", whole and in {} pieces", verdict.profile.size());
  text += '\n';
  for (const auto& [count, why] :
       {std::pair(coverage.undefined, "come from undefined behaviour, so any value is right"),
        std::pair(coverage.wide, "could be moved too far by honest rounding"),
        std::pair(coverage.disputed, "differ outright between honest runs")}) {
    if (count > 0) text += fmt::format("  {} {}\n", count, why);
  }
  if (verdict.notes.contains("pieces")) text += "  " + verdict.notes.at("pieces") + "\n";
  return text;
}

}  // namespace

std::string describe_subject(const Subject& subject) {
  std::vector<std::string> facts;
  facts.reserve(subject.facts.size());
  for (const auto& [name, value] : subject.facts) facts.push_back(name + " " + value);
  return printable(
      fmt::format("{} {} ({})", subject.target, subject.release, fmt::join(facts, ", ")));
}

std::string describe_difference(const Verdict& verdict) {
  std::string text = verdict.detail + "\n";
  if (const std::optional<Statement>& first = verdict.culprit) {
    text += fmt::format("first wrong: {}{}{}", fmt::join(first->results, ", "),
                        first->results.empty() ? "" : " = ", first->op);
    text += first->source.is_known() ? ", from " + print_source(first->source) + "\n" : "\n";
  }
  for (const auto& [name, value] : verdict.notes) text += fmt::format("{}: {}\n", name, value);
  if (verdict.rate.is_flaky())
    text +=
        fmt::format("reproduces: in {} of {} fresh runs\n", verdict.rate.failed, verdict.rate.runs);
  return text;
}

std::string describe_verdict(const Verdict& verdict) {
  if (verdict.status == Verdict::Status::Agree) {
    if (!verdict.detail.empty()) return printable("agree: " + verdict.detail + "\n");
    if (verdict.coverage.elements == 0)
      return "agree: the results are empty, and have the right shapes\n";
    return printable("agree: " + describe_coverage(verdict));
  }
  if (!verdict.is_finding()) {
    const bool adds_detail = !verdict.detail.empty() && verdict.detail != verdict.reason;
    return printable(fmt::format("{}: {}{}\n{}", verdict.word(), verdict.reason,
                                 adds_detail ? "; " + verdict.detail : "",
                                 verdict.coverage.elements > 0 ? describe_coverage(verdict) : ""));
  }
  std::string text = fmt::format("finding ({}): {}", verdict.word(), describe_difference(verdict));
  if (!verdict.log.empty()) text += "\n" + verdict.log + (verdict.log.ends_with('\n') ? "" : "\n");
  return printable(text);
}

std::string describe_origin(const Origin& origin) {
  return origin.file.empty() ? fmt::format("graph {} of seed {}", origin.index, origin.seed)
                             : origin.file;
}

std::string_view heading_of_graph(const Variant& variant) {
  return variant.is_reduced ? "The reduced graph" : "The graph, not reduced";
}

std::string describe_mark(const Finding& finding) {
  const Mark& mark = finding.mark;
  const std::string note = mark.note.empty() ? "" : ": " + mark.note;
  switch (mark.kind) {
    case Mark::Kind::WontFix: return "won't fix" + note;
    case Mark::Kind::Duplicate: return "duplicate of " + mark.duplicate_of + note;
    case Mark::Kind::Reported: return "reported" + note;
    case Mark::Kind::None: break;
  }
  return "";
}

std::string describe_pending(const CampaignReport& report) {
  const std::string text = fmt::format("{} failures are not reduced yet", report.pending);
  return report.unexplained == 0
             ? text
             : fmt::format("{}, and {} of them resemble no finding", text, report.unexplained);
}

std::string describe_progress(const Tally& tally, size_t findings, double seconds) {
  return fmt::format(
      "{:.0f}s  {} graphs ({:.1f}/s)  {} skipped  {:.1f}% judged  {} failing  {} findings", seconds,
      tally.graphs, static_cast<double>(tally.graphs) / std::max(seconds, 1e-3),
      tally.undecided + tally.unsupported, 100 * tally.checked_share(), tally.failing, findings);
}

std::string describe_standings(const CampaignReport& report) {
  std::vector<std::string> parts;
  for (const Standing standing :
       {Standing::New, Standing::Returned, Standing::Known, Standing::Fixed}) {
    if (const int64_t count = report.count_of(standing); count > 0)
      parts.push_back(fmt::format("{} {}", count, name_of(standing)));
  }
  return parts.empty() ? "no findings" : fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_tally(const Tally& tally) {
  return fmt::format("{} agree, {} undecided, {} unsupported, {} failing", tally.agree,
                     tally.undecided, tally.unsupported, tally.failing);
}

std::string describe_campaign(const CampaignReport& report) {
  const Tally& tally = report.tally;
  std::string text = fmt::format(
      "{} graphs on {}, seed {}: {}\n"
      "{:.1f}% of output elements judged\n{}",
      tally.graphs, report.subject.target, report.seed, describe_tally(tally),
      100 * tally.checked_share(), describe_skips(tally));
  if (tally.sieved > 0)
    text += fmt::format("{} more graphs were tried in the first stages alone\n", tally.sieved);
  if (report.pending > 0) {
    text += fmt::format("{}; run again with --out {}\n", describe_pending(report),
                        shell_command({report.folder}));
  }
  if (report.findings.empty()) text += "no findings\n";
  for (const Finding& finding : report.findings) {
    text += fmt::format(
        "\n{} {}: {}\n  met {}{}; {}\n", name_of(finding.standing()),
        name_of(finding.best().verdict.kind), finding.title(),
        finding.total_hits() == 1 ? "once" : fmt::format("{} times", finding.total_hits()),
        finding.is_reduced() ? "" : fmt::format(", {}", finding.best().state()),
        report.path_of(finding, "README.md"));
    if (finding.mark.kind != Mark::Kind::None) text += "  " + describe_mark(finding) + "\n";
  }
  if (!report.findings.empty())
    text += fmt::format("\n{}; {}/report.html\n", describe_standings(report), report.folder);
  return printable(text);
}

std::string describe_time(int64_t time) {
  const std::chrono::sys_seconds moment{std::chrono::seconds(time / 1000)};
  return fmt::format("{:%Y-%m-%d %H:%M} UTC", moment);
}

}  // namespace strain
