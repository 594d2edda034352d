#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>

#include "generators/mutation/mutate.h"
#include "graph/printer.h"
#include "tests/oracle/harness.h"

namespace strain {
namespace {

/// Eager LibTorch itself crashes on some uses of index_reduce.
const GeneratorSettings settings{.without = {"index_reduce"}, .options = {{"opt_level=2", 0.5}}};

uint64_t any_seed() { return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()); }

/// Returns whether it could be judged.
bool check_mutant(const Generated& mutant, const Graph& original) {
  verify(mutant.graph);
  RC_ASSERT(mutant.graph != original);
  RC_ASSERT(parse_graph(print_graph(mutant.graph)) == mutant.graph);
  RC_ASSERT(operator_count(mutant.graph) <= settings.max_operators);
  const Verdict verdict = judge(mutant.graph, make_inputs(mutant.graph), mutant.expected,
                                eager_outcome(mutant.graph), Rigor::Quick);
  RC_ASSERT(!verdict.is_finding());
  return verdict.word() == "agree";
}

TEST(Mutation, EveryKindGivesOtherValidGraphsAndTheSameForASeed) {
  std::map<Mutation, int> successes;
  int unjudged = 0;
  EXPECT_TRUE(rc::check([&] {
    const uint64_t seed = any_seed();
    const Graph graph = generate(settings, seed, 0).graph;
    for (int kind = 0; kind < mutation_count; ++kind) {
      const auto mutation = static_cast<Mutation>(kind);
      const std::optional<Generated> mutant = mutate(graph, mutation, settings, seed);
      if (!mutant) continue;
      ++successes[mutation];
      unjudged += check_mutant(*mutant, graph) ? 0 : 1;
      RC_ASSERT(mutate(graph, mutation, settings, seed).value().graph == mutant->graph);
    }
  }));
  EXPECT_LE(unjudged, 3);
  EXPECT_THAT(successes, testing::AllOf(testing::SizeIs(mutation_count),
                                        testing::Each(testing::Pair(testing::_, testing::Gt(25)))));
}

TEST(Mutation, ParametersStayParameters) {
  const Graph layer = parse_graph(
      "w = parameter(f32([4, 4]))\ndef graph(x):\n y = mm.default(x, w)\n z = mul.Tensor(y, 2)\n"
      " return z\ncall(f32([3, 4]))");
  int kept = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const std::optional<Generated> mutant = draw_mutant(layer, settings, seed);
    kept += mutant && !mutant->graph.parameters.empty() ? 1 : 0;
  }
  EXPECT_GT(kept, 25);
}

TEST(Mutation, ASpliceIsValidAndHasOperatorsOfBoth) {
  int mixed = 0;
  EXPECT_TRUE(rc::check([&] {
    const uint64_t seed = any_seed();
    const GeneratorSettings sines{3, 5, {"sin"}, {"mutation", "motifs", "models", "landmarks"}};
    const GeneratorSettings sums{3, 5, {"add", "cumsum"}, {"motifs", "models", "landmarks"}};
    const Graph first = generate(sines, seed, 0).graph;
    const auto child = splice(first, generate(sums, seed, 1).graph, settings, seed);
    if (!child) return;
    RC_ASSERT(check_mutant(*child, first));
    const std::string text = print_graph(child->graph);
    if (text.find("sin.") != text.npos && text.find("cumsum") != text.npos) ++mixed;
  }));
  EXPECT_GT(mixed, 25);
}

}  // namespace
}  // namespace strain
