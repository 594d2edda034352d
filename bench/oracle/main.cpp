// Measures the oracle beside other tools' rules: false alarms against an honest compiler, and
// small planted errors caught. Exit status 1 means that our oracle raised a false alarm.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <numeric>

#include "bench/oracle/honest.h"
#include "bench/oracle/rival_rules.h"
#include "generators/generator.h"
#include "graph/printer.h"

namespace strain::bench {
namespace {

struct Settings {
  uint64_t seed = 1;
  uint64_t first = 0;
  uint64_t graphs = 100000;
  uint64_t plant_every = 1;
  GeneratorSettings generator;
};

/// The rivals, then our oracle.
constexpr size_t rule_count = rival_names.size() + 1;
constexpr size_t ours = rule_count - 1;
using Alarms = std::array<bool, rule_count>;
using ByMistake = std::array<int64_t, mistake_names.size()>;

struct Tally {
  uint64_t next = 0;
  int64_t judged_graphs = 0;
  int64_t differing = 0;
  int64_t crashes = 0;
  int64_t refused = 0;
  int64_t elements = 0;
  int64_t judged = 0;
  ByMistake planted{};
  std::array<int64_t, rule_count> false_alarms{};
  std::array<ByMistake, rule_count> caught{};
};

/// Nothing when eager refuses the rewritten graph, in a later call or in its backward pass.
std::optional<Outcome> run_rewritten(const Graph& graph, const Inputs& inputs, uint64_t seed,
                                     std::optional<Mistake> mistake) {
  try {
    Graph rewritten = rewrite_honestly(graph, inputs, seed, mistake);
    Outcome outcome;
    for (CallExpectation& call : expect(rewritten, inputs, {}, 0))
      outcome.calls.push_back(std::move(call.eager));
    return outcome;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool same_bytes(const CallResult& left, const CallResult& right) {
  return left.storages == right.storages;
}

Alarms alarms_on(const Expectations& expected, const Outcome& outcome, const Verdict& verdict) {
  Alarms alarms{};
  for (size_t rule = 0; rule < rival_names.size(); ++rule)
    alarms[rule] = rejects(static_cast<RivalRule>(rule), expected, outcome);
  alarms[ours] = verdict.is_finding();
  return alarms;
}

void measure_graph(const Settings& settings, uint64_t index, Tally& tally) {
  const auto [graph, expected] = generate(settings.generator, settings.seed, index);
  const Inputs inputs = make_inputs(graph);
  const uint64_t seed = splitmix(settings.seed, index);
  const std::optional<Outcome> honest = run_rewritten(graph, inputs, seed, {});
  if (!honest) {
    ++tally.refused;
    return;
  }
  const Verdict verdict = judge(graph, inputs, expected, *honest, Rigor::Thorough);
  const Alarms false_alarms = alarms_on(expected, *honest, verdict);
  ++tally.judged_graphs;
  tally.differing +=
      !std::ranges::equal(expected, honest->calls, same_bytes, &CallExpectation::eager);
  tally.elements += verdict.coverage.defined();
  tally.judged += verdict.coverage.judged;
  for (size_t rule = 0; rule < rule_count; ++rule) tally.false_alarms[rule] += false_alarms[rule];
  if (verdict.is_finding())
    fmt::print(stderr, "false alarm on graph {}: {}\n{}\n", index, verdict.detail,
               print_graph(graph));
  if (index % settings.plant_every != 0) return;

  const size_t mistake = seed % mistake_names.size();
  const std::optional<Outcome> wrong =
      run_rewritten(graph, inputs, seed, static_cast<Mistake>(mistake));
  if (!wrong || std::ranges::equal(wrong->calls, honest->calls, same_bytes)) return;
  const Alarms alarms =
      alarms_on(expected, *wrong, judge(graph, inputs, expected, *wrong, Rigor::Thorough));
  ++tally.planted[mistake];
  // A rule that rejects the honest result as well has told nothing.
  for (size_t rule = 0; rule < rule_count; ++rule)
    tally.caught[rule][mistake] += alarms[rule] && !false_alarms[rule];
}

/// In child processes, since eager LibTorch itself crashes on a few graphs.
Tally measure(const Settings& settings) {
  void* shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  Tally& tally = *new (shared) Tally{settings.first};
  const uint64_t end = settings.first + settings.graphs;
  while (tally.next < end) {
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) {
      while (tally.next < end) measure_graph(settings, tally.next++, tally);
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (status == 0) continue;
    ++tally.crashes;
    fmt::print(stderr, "graph {} crashed\n", tally.next - 1);
  }
  return tally;
}

void print_row(std::string_view name, std::string_view false_alarms, const ByMistake& counts) {
  fmt::print("{:24}{:>13}", name, false_alarms);
  for (const int64_t count : counts) fmt::print("{:>16}", count);
  fmt::print("{:>8}\n", std::accumulate(counts.begin(), counts.end(), int64_t{0}));
}

void print(const Tally& tally) {
  fmt::print("{} graphs, {} of them with other bits than eager's; {:.2f}% of elements judged\n",
             tally.judged_graphs, tally.differing,
             100.0 * static_cast<double>(tally.judged) / static_cast<double>(tally.elements));
  fmt::print("left out: {} that eager refuses once rewritten, {} that crashed\n\n", tally.refused,
             tally.crashes);
  fmt::print("{:24}{:>13}", "", "false alarms");
  for (const std::string_view name : mistake_names) fmt::print("{:>16}", name);
  fmt::print("{:>8}\n", "all");
  print_row("planted, and showing", "", tally.planted);
  for (size_t rule = 0; rule < rule_count; ++rule) {
    print_row(rule == ours ? "Strain" : rival_names[rule], std::to_string(tally.false_alarms[rule]),
              tally.caught[rule]);
  }
}

}  // namespace
}  // namespace strain::bench

int main(int argc, char** argv) {
  strain::bench::Settings settings;
  CLI::App app("Measures the oracle's false alarms and the errors that it catches");
  app.option_defaults()->always_capture_default();
  app.add_option("--seed", settings.seed);
  app.add_option("--first", settings.first, "The first graph's number");
  app.add_option("--graphs", settings.graphs)->check(CLI::PositiveNumber);
  app.add_option("--plant-every", settings.plant_every, "Plant an error in every Nth graph")
      ->check(CLI::PositiveNumber);
  app.add_option("--only", settings.generator.only, "As for strain fuzz")->delimiter(',');
  CLI11_PARSE(app, argc, argv);
  try {
    strain::check_settings(settings.generator);
  } catch (const strain::InputError& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
  const strain::bench::Tally tally = strain::bench::measure(settings);
  strain::bench::print(tally);
  return tally.false_alarms[strain::bench::ours] == 0 && tally.judged_graphs > 0 ? 0 : 1;
}
