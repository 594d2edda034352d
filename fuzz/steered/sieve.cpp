#include "fuzz/steered/sieve.h"

#include <bit>

#include "graph/random.h"

namespace strain {
namespace {

/// Each round costs the target a process.
constexpr int rounds_of_operators = 8;
constexpr int operators_in_a_round = 48;
constexpr int graphs_through_passes = 16;
/// For making one graph. Some functions loop as often as an operand says, which can take hours.
constexpr Seconds patience{2};

/// With one operator, a failure names its cause, and little is left to reduce. What needs tracing
/// would not show.
GeneratorSettings for_single_operators(GeneratorSettings settings, Random& random) {
  settings.min_operators = settings.max_operators = 1;
  settings.without.insert(settings.without.end(),
                          {"mutation", "out", "aliasing", "calls", "dynamic", "scalars", "breaks",
                           "constants", "parameters", "options", "motifs", "models", "large"});
  // Decompositions mostly go wrong on what their authors did not think of.
  settings.only = {"samples", random.pick({"promotion", "promotion", "promotion", "landmarks",
                                           "landmarks", "gradients", "gradients", "empty"})};
  std::erase_if(settings.extensions, [](const auto& one) { return one.first != "complex"; });
  return settings;
}

}  // namespace

std::optional<Graph> Sieve::next_operator(const GeneratorSettings& settings, uint64_t seed) {
  Random random(seed);
  for (int round = 0; round < rounds_of_operators && caught_.empty(); ++round) {
    const GeneratorSettings suited = for_single_operators(settings, random);
    sift(suited, random.next(), nullptr, Depth::Operators, operators_in_a_round);
  }
  return take_caught();
}

std::optional<Graph> Sieve::next_through_passes(const GeneratorSettings& settings, uint64_t seed,
                                                const Graph* parent) {
  if (caught_.empty()) sift(settings, seed, parent, Depth::Passes, graphs_through_passes);
  return take_caught();
}

std::optional<Graph> Sieve::take_caught() {
  if (caught_.empty()) return std::nullopt;
  Graph oldest = std::move(caught_.front());
  caught_.pop_front();
  return oldest;
}

void Sieve::sift(const GeneratorSettings& settings, uint64_t seed, const Graph* parent, Depth depth,
                 int graphs) {
  std::vector<PreparedTest> tests;
  for (int i = 0; i < graphs; ++i) {
    OrDeath<PreparedTest> test =
        checker_.reference().generate(settings, splitmix(seed, i), 0, parent, patience);
    if (auto* prepared = std::get_if<PreparedTest>(&test)) tests.push_back(std::move(*prepared));
  }
  counts_.lost += graphs - std::ssize(tests);
  const std::vector<Verdict> verdicts = checker_.check_early(tests, depth);
  for (size_t i = 0; i < tests.size(); ++i) {
    if (verdicts[i].is_finding() && is_news(tests[i].test.graph, verdicts[i], depth)) {
      caught_.push_back(std::move(tests[i].test.graph));
    } else {
      ++counts_.passed;
    }
  }
}

/// The same failure again is mostly the same bug. The 1st, 8th, 64th and so on get through.
bool Sieve::is_news(const Graph& graph, const Verdict& verdict, Depth depth) {
  // Eager raises on some wrong graphs, such as one whose write overlaps what it reads.
  const bool may_be_serious = depth == Depth::Passes && verdict.kind == Kind::Error;
  if (severity_of(verdict.kind) > Severity::High && !may_be_serious) return false;
  const std::vector<std::string> marks =
      may_be_serious ? std::vector{verdict.reason} : operator_names(graph);
  const auto count = static_cast<uint64_t>(++sightings_[{verdict.kind, marks}]);
  return std::has_single_bit(count) && std::countr_zero(count) % 3 == 0;
}

}  // namespace strain
