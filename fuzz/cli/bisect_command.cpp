// bisect: which releases of PyTorch have a bug.
#include <fmt/format.h>

#include "fuzz/bisect.h"
#include "fuzz/cli/io.h"
#include "graph/files.h"
#include "reports/json.h"
#include "targets/releases.h"

namespace strain::cli {
namespace {

/// What a corrupted heap does depends on what lies there.
bool is_alike(Kind one, Kind other) {
  return one == other || (one <= Kind::Crash && other <= Kind::Crash);
}

class Trials {
 public:
  explicit Trials(Arguments arguments) : arguments_(std::move(arguments)) {
    TargetOptions& target = arguments_.campaign.target;
    if (!arguments_.has_target) target.name = "inductor";
    if (is_native_target(target.name) || !target.python.empty())
      throw InputError("bisect tries a target of PyTorch's, in Pythons that it installs itself");
    plan_target(target);
    if (std::filesystem::is_directory(arguments_.file)) arguments_.file += "/reduced.graph";
    if (is_program(arguments_) && compiles_programs(target.name)) {
      if (!arguments_.is_module) read_file(arguments_.file);
      return;
    }
    graph_ = load_input(arguments_, arguments_.file);
  }

  /// The first failure sets the kind. One of another kind may hide it, and so tells nothing.
  Sighting on(const std::string& release) {
    say("trying PyTorch " + release);
    const Verdict verdict = verdict_on(release);
    verdicts_[release] = verdict_to_json(verdict);
    verdicts_[release].erase("log");
    say(fmt::format("{}: {}{}{}", release, verdict.word(), verdict.reason.empty() ? "" : ", ",
                    verdict.reason));
    if (verdict.status == Verdict::Status::Agree) return Sighting::Absent;
    if (!verdict.is_finding()) return Sighting::Unknown;
    kind_ = kind_.value_or(verdict.kind);
    return is_alike(*kind_, verdict.kind) ? Sighting::Present : Sighting::Unknown;
  }

  Kind kind() const { return kind_.value(); }
  const Json& verdicts() const { return verdicts_; }

 private:
  Verdict verdict_on(const std::string& release) const {
    try {
      TargetOptions target = arguments_.target();
      target.python = python_with_release(release);
      if (!graph_)
        return strain::run_program(arguments_.program(), {target, arguments_.all_calls}).verdict();
      Checker checker(target);
      Graph graph = *graph_;
      return confirm_file(checker, graph, arguments_.file);
    } catch (const EnvironmentError& error) {
      return Verdict::undecided(error.what());
    }
  }

  Arguments arguments_;
  /// Missing for a program that runs as it is written.
  std::optional<Graph> graph_;
  std::optional<Kind> kind_;
  Json verdicts_ = Json::object();
};

}  // namespace

int bisect(const Arguments& arguments) {
  const std::vector<std::string> releases =
      arguments.releases.empty() ? known_releases() : in_release_order(arguments.releases);
  Trials trials(arguments);
  const std::optional<BugRange> range =
      bisect_releases(releases.size(), [&](size_t i) { return trials.on(releases[i]); });
  Json json = {{"releases", trials.verdicts()}};
  if (!range) {
    const bool all_agree = std::ranges::all_of(
        trials.verdicts(), [](const Json& verdict) { return verdict["verdict"] == "agree"; });
    print_result(arguments, json,
                 fmt::format("no release from {} to {} shows a finding{}\n", releases.front(),
                             releases.back(), all_agree ? "" : ", but some gave no verdict"));
    return all_agree ? nothing_found : no_verdict;
  }

  const auto name = [&](std::optional<size_t> i) { return i ? Json(releases[*i]) : Json(); };
  json.update({{"kind", name_of(trials.kind())},
               {"last_good", name(range->last_good_before)},
               {"first_bad", name(range->first_bad)},
               {"last_bad", name(range->last_bad)},
               {"fixed_in", name(range->first_good_after)}});
  const std::string before = range->last_good_before
                                 ? "absent from " + releases[*range->last_good_before]
                                 : "no earlier release agrees";
  const std::string after = range->first_good_after
                                ? "fixed in " + releases[*range->first_good_after]
                                : "no later release agrees";
  print_result(
      arguments, json,
      fmt::format("finding ({})\nfirst in {}; {}\nlast in {}; {}\n", name_of(trials.kind()),
                  releases[range->first_bad], before, releases[range->last_bad], after));
  return found;
}

}  // namespace strain::cli
