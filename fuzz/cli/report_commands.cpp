// report, merge, accept, mark and split: the commands that work on campaigns' folders.
#include <fmt/format.h>

#include <algorithm>

#include "fuzz/campaign/accept.h"
#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/review.h"
#include "fuzz/cli/io.h"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain::cli {

int report(const Arguments& arguments) {
  using enum CampaignFolder::Access;
  if (arguments.format.empty()) {
    print_report(arguments, CampaignFolder(arguments.file, WriteIfFree).publish());
    return nothing_found;
  }
  const std::string text =
      std::ranges::find(report_formats(), arguments.format, &ReportFormat::name)
          ->render(CampaignFolder(arguments.file, Read).report());
  arguments.out.empty() ? fmt::print("{}", text) : arguments.writer().write(arguments.out, text);
  return nothing_found;
}

int merge(const Arguments& arguments) {
  const CampaignReport report =
      merge_campaigns({arguments.paths.begin(), arguments.paths.end()}, arguments.out,
                      std::bind_front(print_report, std::cref(arguments)));
  if (report.has_new_findings()) return found;
  if (report.tally.graphs > 0 && report.tally.has_tested_nothing())
    throw EnvironmentError("the campaigns judged no graph at all");
  return nothing_found;
}

int accept(const Arguments& arguments) {
  const auto [file, subject] =
      accept_finding(arguments.file, arguments.link,
                     arguments.out.empty() ? "corpus" : arguments.out, arguments.force);
  const std::vector<std::string> command = subject.command("replay", file);
  print_result(arguments, {{"graph", file.string()}, {"command", command}},
               printable(fmt::format("wrote {}\ncheck it with: {}\n", file.string(),
                                     shell_command(command))));
  return nothing_found;
}

int mark(const Arguments& arguments) {
  const Finding finding = mark_finding(arguments.file, arguments.mark, arguments.link);
  const bool is_cleared = finding.mark.kind == Mark::Kind::None;
  print_result(
      arguments, finding_to_json(finding),
      fmt::format("finding {}: {}\n", finding.id, is_cleared ? "no mark" : describe_mark(finding)));
  return nothing_found;
}

int split(const Arguments& arguments) {
  const Finding finding = split_finding(arguments.file);
  print_result(arguments, finding_to_json(finding),
               fmt::format("it is now finding {}: {}\n", finding.id, finding.title()));
  return nothing_found;
}

}  // namespace strain::cli
