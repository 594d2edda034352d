#include "fuzz/steered/sieve.h"

#include <bit>

#include "graph/random.h"

namespace strain {
namespace {

constexpr int rounds = 8;
/// Each round costs the target a process.
constexpr int graphs_in_a_round = 48;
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

Sieve::Result Sieve::sift(const GeneratorSettings& settings, uint64_t seed, uint64_t number) {
  Random random(splitmix(seed, number));
  Result result;
  for (int round = 0; round < rounds && !result.caught; ++round) {
    const GeneratorSettings suited = for_single_operators(settings, random);
    std::vector<PreparedTest> tests;
    for (int i = 0; i < graphs_in_a_round; ++i) {
      OrDeath<PreparedTest> test =
          checker_.reference().generate(suited, random.next(), 0, nullptr, patience);
      if (auto* prepared = std::get_if<PreparedTest>(&test)) tests.push_back(std::move(*prepared));
    }
    const std::vector<Verdict> verdicts = checker_.check_early(tests, Depth::Operators);
    for (size_t i = 0; i < tests.size(); ++i) {
      const Verdict& verdict = verdicts[i];
      const bool is_serious = verdict.is_finding() && severity_of(verdict.kind) <= Severity::High;
      if (is_serious && !result.caught && is_news(tests[i].test.graph, verdict.kind)) {
        result.caught = std::move(tests[i]);
      } else {
        ++result.others;
      }
    }
  }
  return result;
}

/// The same failure again is mostly the same bug. The 1st, 8th, 64th and so on get through.
bool Sieve::is_news(const Graph& graph, Kind kind) {
  const auto count = static_cast<uint64_t>(++sightings_[{kind, operator_names(graph)}]);
  return std::has_single_bit(count) && std::countr_zero(count) % 3 == 0;
}

}  // namespace strain
