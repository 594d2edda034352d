#include "reports/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace strain {
namespace {

constexpr size_t max_listed_skips = 8;

/// The fence is longer than any run of backticks inside, so the text cannot break out of it.
std::string code_block(const std::string& text, std::string_view language = "") {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, printable(text),
                     text.ends_with('\n') ? "" : "\n");
}

std::string as_markdown_text(std::string_view text) {
  std::string escaped;
  for (char c : printable(text)) {
    if (std::string_view("\\`*_[]<>&#|!~").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string describe_notes(const Verdict& verdict) {
  std::string text;
  for (const auto& [name, value] : verdict.notes) text += fmt::format("{}: {}\n", name, value);
  return text;
}

std::string describe_skips(const Tally& tally) {
  std::vector<std::pair<std::string, int64_t>> skips(tally.skips.begin(), tally.skips.end());
  std::ranges::stable_sort(skips, std::greater(), &std::pair<std::string, int64_t>::second);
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

}  // namespace

std::string describe_subject(const Subject& subject) {
  std::vector<std::string> facts;
  facts.reserve(subject.facts.size());
  for (const auto& [name, value] : subject.facts) facts.push_back(name + " " + value);
  return printable(
      fmt::format("{} {} ({})", subject.target, subject.release, fmt::join(facts, ", ")));
}

std::string describe_verdict(const Verdict& verdict) {
  if (verdict.status == Verdict::Status::Agree) {
    return fmt::format("agree: {} of {} elements judged\n", verdict.judged, verdict.elements);
  }
  if (!verdict.is_finding()) {
    return printable(fmt::format("{}: {}{}{}\n", verdict.word(), verdict.reason,
                                 verdict.detail.empty() ? "" : "; ", verdict.detail));
  }
  std::string text =
      fmt::format("finding ({}): {}\n{}", verdict.word(), verdict.detail, describe_notes(verdict));
  if (!verdict.log.empty()) text += "\n" + verdict.log + (verdict.log.ends_with('\n') ? "" : "\n");
  return printable(text);
}

std::string describe_progress(const Tally& tally, size_t findings, double seconds) {
  return fmt::format(
      "{:.0f}s  {} graphs ({:.1f}/s)  {} skipped  {:.1f}% judged  {} failing  {} findings", seconds,
      tally.graphs, static_cast<double>(tally.graphs) / std::max(seconds, 1e-3),
      tally.undecided + tally.unsupported, 100 * tally.checked_share(), tally.failing, findings);
}

std::string describe_campaign(const CampaignReport& report) {
  const Tally& tally = report.tally;
  std::string text = fmt::format(
      "{} graphs on {}, seed {}: {} agree, {} undecided, {} unsupported, {} failing\n"
      "{:.1f}% of output elements judged\n{}",
      tally.graphs, report.subject.target, report.seed, tally.agree, tally.undecided,
      tally.unsupported, tally.failing, 100 * tally.checked_share(), describe_skips(tally));
  if (report.pending > 0) {
    text += fmt::format("{} failures are not reduced yet; run again with --out {}\n",
                        report.pending, shell_command({report.folder}));
  }
  if (report.findings.empty()) text += "no findings\n";
  for (const Finding& finding : report.findings) {
    text += fmt::format("\n{} {}: {}\n  met {} times; {}\n", finding.is_new ? "new" : "known",
                        name_of(finding.best().verdict.kind), finding.title(), finding.total_hits(),
                        report.path_of(finding, "README.md"));
  }
  return printable(text);
}

std::string finding_readme(const Finding& finding, const std::string& graph_text,
                           const std::vector<std::string>& other_files) {
  const Variant& best = finding.best();
  std::vector<std::string> command = {"strain", "run", best.file};
  command.insert(command.end(), finding.subject.flags.begin(), finding.subject.flags.end());

  std::string text =
      fmt::format("# {}\n\nA finding of kind `{}` on {}.\n", as_markdown_text(finding.title()),
                  name_of(best.verdict.kind), as_markdown_text(describe_subject(finding.subject)));
  text += "\n## What differed\n\n" +
          code_block(best.verdict.detail + "\n" + describe_notes(best.verdict));
  text += "\n## The reduced graph\n\n" + code_block(graph_text, "python");
  text += "\n## To reproduce it\n\nIn this folder:\n\n" + code_block(shell_command(command), "sh");
  text += fmt::format("\nIt was reduced from `original.graph`, graph {} of seed {}.\n",
                      finding.variants.front().index, finding.variants.front().seed);
  if (!other_files.empty()) {
    text += fmt::format("These need no Strain: {}.\n",
                        as_markdown_text(fmt::to_string(fmt::join(other_files, ", "))));
  }
  if (finding.variants.size() > 1) text += "\n## Variants\n\n";
  for (const Variant& variant : finding.variants) {
    if (&variant == &best) continue;
    text += fmt::format("- `{}`: {}\n", variant.file,
                        as_markdown_text(title_of(variant.verdict, variant.operators)));
  }
  if (!best.verdict.log.empty()) text += "\n## Log\n\n" + code_block(best.verdict.log);
  return text;
}

std::string shell_command(const std::vector<std::string>& words) {
  constexpr std::string_view safe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./,:+@";
  std::string command;
  for (const std::string& word : words) {
    if (!command.empty()) command += ' ';
    if (!word.empty() && word.find_first_not_of(safe) == std::string::npos) {
      command += word;
      continue;
    }
    command += '\'';
    for (char c : word) command += c == '\'' ? std::string("'\\''") : std::string(1, c);
    command += '\'';
  }
  return command;
}

std::string printable(std::string_view text) {
  std::string result;
  for (char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_control = (byte < 0x20 && c != '\n' && c != '\t') || byte == 0x7f;
    result += is_control ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result;
}

}  // namespace strain
