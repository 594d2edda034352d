#include "fuzz/guided/guided_search.h"

#include <fmt/format.h>

#include "fuzz/reference/settings_json.h"
#include "graph/parser.h"
#include "reports/json.h"
#include "targets/deaths.h"

namespace strain {
namespace {

/// The fuzzer holds the reference too, under the sanitizers.
constexpr Seconds least_time_for_an_input{120};

std::optional<Graph> graph_in(const std::string& text) {
  try {
    return parse_graph(text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Command guided_fuzzer(const TargetOptions& target) {
  if (!is_native_target(target.name) || target.name == "cuda") {
    throw InputError(
        "guidance comes from the coverage of our own compiler, so it needs --target "
        "cpu, interp or cuda-sim");
  }
  Command command{
      {on_demand_program("strain-guided-fuzzer"), "--target=" + target.name, "-max_len=16384"},
      {{"OMP_NUM_THREADS", "1"}, {"MKL_NUM_THREADS", "1"}}};
  for (const std::string& fault : target.faults) command.words.push_back("--fault=" + fault);
  return command;
}

GuidedSearch::GuidedSearch(Checker& checker, const GeneratorSettings& settings,
                           const std::filesystem::path& corpus, uint64_t seed, Seconds replay_time)
    : checker_(checker),
      settings_(settings),
      corpus_(std::filesystem::absolute(corpus)),
      seeds_(seed),
      replay_time_(replay_time) {
  std::filesystem::create_directories(corpus_);
}

void GuidedSearch::start() {
  Command command = guided_fuzzer(checker_.target().options());
  // The supervisor keeps the limits, and has the input from the worker's note.
  command.words.insert(
      command.words.end(),
      {"--serve", fmt::format("-seed={}", seeds_.between(1, INT32_MAX)), "-verbosity=0",
       "-timeout=0", "-rss_limit_mb=0", "-report_slow_units=1000000",
       "-exact_artifact_path=/dev/null", "-print_funcs=0", corpus_.string()});
  command.environment["ASAN_OPTIONS"] = "symbolize=0";
  worker_.emplace(std::move(command));
  is_searching_ = false;
}

GuidedSearch::Result GuidedSearch::next() {
  Message request{{{"request", "next"}, {"replays", is_searching_ || replay_time_ > Seconds(0)}},
                  {}};
  const bool starts = !worker_;
  if (starts) {
    start();
    request.header.update({{"settings", settings_}, {"crashers", crashers_}});
  }
  Limits limits = checker_.target().plan().limits;
  limits.time = std::max(limits.time, least_time_for_an_input);
  const Clock::time_point begin = Clock::now();
  const Reply reply = worker_->request(request, limits);
  if (const auto* death = std::get_if<Death>(&reply)) return after_death(*death);

  const Json& answer = std::get<Message>(reply).header;
  Result result{{}, answer.at("fresh")};
  if (answer.contains("verdict")) result.failure.verdict = verdict_from_json(answer["verdict"]);
  if (answer.contains("graph"))
    result.failure.graph = parse_graph(answer["graph"].get<std::string>());
  is_searching_ |= result.is_fresh;
  if (result.is_fresh) search_time_ += Clock::now() - begin;
  if (!is_searching_ && !starts) replay_time_ -= Clock::now() - begin;
  return result;
}

GuidedSearch::Result GuidedSearch::after_death(const Death& death) {
  if (death.note.empty())
    throw EnvironmentError(
        fmt::format("the guided fuzzer cannot start ({})\n{}", death.summary, death.log));
  worker_.reset();
  // A bug that kills it often must not leave it doing nothing but read the corpus again.
  replay_time_ = std::max(replay_time_, Seconds(0)) + std::exchange(search_time_, {});
  std::optional<Graph> graph = graph_in(death.note);
  if (!graph) {
    // If it was a stored graph that the reference died on, reading on would meet it again.
    if (!is_searching_) replay_time_ = {};
    return {{{}, verdict_on_reference(death)}, true};
  }
  if (!is_searching_) crashers_.insert(death.note);
  std::vector<Graph> alone = {std::move(*graph)};
  Verdict verdict = checker_.screen(alone).front();
  if (!verdict.is_finding())
    verdict =
        Verdict::undecided("only the guided fuzzer stopped on it: " + outcome_of(death).message);
  return {{std::move(alone.front()), std::move(verdict)}, true};
}

}  // namespace strain
