// fuzz and gen: the commands that generate graphs.
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include "fuzz/cli/io.h"
#include "fuzz/replay.h"
#include "graph/files.h"
#include "process/interrupt.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain::cli {
namespace {

constexpr Seconds default_search_time{60};
constexpr double seconds_between_log_lines = 10;

/// One line that rewrites itself on a terminal, and a line now and then in a log.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const {
    if (is_terminal_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const Tally& tally, size_t findings, double seconds) {
    if (is_terminal_) {
      // With wrapping off, a narrow window cuts the line instead of scrolling.
      fmt::print(stderr, "\r\x1b[?7l{}\x1b[K\x1b[?7h", describe_progress(tally, findings, seconds));
    } else if (seconds >= next_line_) {
      next_line_ = seconds + seconds_between_log_lines;
      say(describe_progress(tally, findings, seconds));
    }
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  double next_line_ = seconds_between_log_lines;
};

std::string default_folder() {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return fmt::format("strain-out/{:%Y%m%d-%H%M%S}-{}", now, getpid());
}

void announce_probe(size_t operators) {
  say(fmt::format("probing {} operators, once for this release of the target", operators));
}

CampaignReport run_with_progress(const CampaignOptions& options,
                                 const std::function<void(const CampaignReport&)>& on_end) {
  ProgressLine progress;
  const auto on_start = [&](const Subject& subject, uint64_t seed) {
    say(fmt::format("testing {}", describe_subject(subject)));
    say(fmt::format("seed {}, {} jobs, into {}", seed, options.jobs, options.folder.string()));
  };
  const auto on_finding = [&](const Finding& finding) {
    progress.clear();
    say(fmt::format("{} finding {}: {}", name_of(finding.standing()),
                    (options.folder / "findings" / finding.id).string(), finding.title()));
  };
  return run_campaign(options, {on_start, std::bind_front(&ProgressLine::show, &progress),
                                announce_probe, on_finding, [&](const CampaignReport& report) {
                                  progress.clear();
                                  on_end(report);
                                }});
}

}  // namespace

int fuzz(const Arguments& arguments) {
  CampaignOptions options = arguments.campaign;
  options.folder = arguments.out.empty() ? default_folder() : arguments.out;
  for (const std::filesystem::path& file : find_graphs(arguments.paths))
    options.given.emplace_back(file.string(), load_input(arguments, file));
  // What the fuzzer's UndefinedBehaviorSanitizer saw must show in the reducer's worker too.
  options.target.sanitize |= options.is_guided;
  if (!options.time && !options.count) options.time = default_search_time;
  const auto print = std::bind_front(print_report, std::cref(arguments));
  const CampaignReport report = arguments.cluster.address.empty()
                                    ? run_with_progress(options, print)
                                    : run_on_cluster(options, arguments.cluster, print);
  if (report.has_new_findings()) return found;
  if (interrupting_signal() != 0) throw Interrupted();
  const bool only_reduces = options.count == 0;
  if (report.tally.has_tested_nothing() && !only_reduces) {
    throw EnvironmentError("the campaign judged no graph at all");
  }
  return nothing_found;
}

int gen(const Arguments& arguments) {
  GeneratorSettings settings = arguments.campaign.generator;
  check_settings(settings);
  if (arguments.has_target) {
    Checker checker(arguments.target());
    settings = fitted_to(checker, settings, arguments.campaign.jobs, announce_probe);
  } else {
    settings.sample_share = plan_target({.name = "inductor"}).sample_share;
  }
  const uint64_t seed = arguments.campaign.seed.value_or(0);
  Reference reference({});
  const Writer writer = arguments.writer().without_syncing();
  Json files = Json::array();
  for (uint64_t index = 0; std::cmp_less(files.size(), arguments.campaign.count.value_or(1));
       ++index) {
    const OrDeath<PreparedTest> generated = reference.generate(settings, seed, index);
    if (const auto* death = std::get_if<Death>(&generated)) {
      const Verdict verdict = verdict_on_reference(*death);
      say(fmt::format("graph {} is left out: {}; {}", index, verdict.reason, verdict.detail));
      if (index > 2 * files.size() + 10) throw EnvironmentError("the reference keeps stopping");
      continue;
    }
    const std::filesystem::path path =
        std::filesystem::path(arguments.out) / fmt::format("{}-{:06}.graph", seed, index);
    writer.write(path, std::get<PreparedTest>(generated).test.graph);
    files.push_back(path.string());
  }
  print_result(arguments, {{"seed", seed}, {"graphs", files.size()}, {"files", files}},
               fmt::format("wrote {} graphs to {}\n", files.size(), arguments.out));
  return nothing_found;
}

}  // namespace strain::cli
