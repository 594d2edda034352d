#include "fuzz/reduce/reducer.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "generators/generator.h"
#include "graph/printer.h"
#include "tests/oracle/harness.h"

namespace strain {
namespace {

using Bug = std::function<bool(const Graph&)>;

const Verdict wrong_value{Verdict::Status::Finding, Kind::WrongValue};

std::optional<std::vector<CallResult>> evaluate(const Graph& graph) {
  try {
    verify(graph);
    return eager_outcome(graph).calls;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Reduces against a make-believe compiler that gives `verdict` on each valid graph.
Graph reduced(Graph graph, const std::function<Verdict(const Graph&)>& verdict, size_t batch = 1) {
  expect(graph, make_inputs(graph));
  const auto screen = [&](std::vector<Graph>& candidates) {
    std::vector<Verdict> verdicts(candidates.size());
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (!evaluate(candidates[i])) continue;
      expect(candidates[i], make_inputs(candidates[i]));
      verdicts[i] = verdict(candidates[i]);
    }
    return verdicts;
  };
  return reduce_failure({graph, verdict(graph)}, {screen, evaluate, batch}).graph;
}

Graph reduced_while(const Graph& graph, const Bug& bug, size_t batch = 1) {
  return reduced(graph, [&](const Graph& g) { return bug(g) ? wrong_value : Verdict{}; }, batch);
}

bool has(const Graph& graph, const std::string& op) {
  return std::ranges::count(graph.statements, op, &Statement::op) != 0;
}

TEST(Reducer, KeepsTheFailureAndAValidGraph) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const Graph graph = generate({4, 8, {}, {"index_reduce", "mutation", "out"}}, seed, 0).graph;
    const Statement& culprit =
        graph.statements[*rc::gen::inRange<size_t>(0, graph.statements.size())];
    const Graph small = reduced_while(
        graph, [&](const Graph& g) { return has(g, culprit.op); }, *rc::gen::element(1, 3));
    RC_ASSERT(has(small, culprit.op));
    RC_ASSERT(evaluate(small).has_value());
    RC_ASSERT(operator_count(small) <= 3);
    RC_ASSERT(small.calls.size() == size_t{1});
  }));
}

TEST(Reducer, SimplifiesAllThatTheFailureDoesNotNeed) {
  const Graph graph =
      graph_of("a = exp(x); b = mul(a, y); c = cumsum(b, 1, dtype=f64); d = tanh(c); return d, a",
               "f16([12, 40], strides=[1, 12], offset=5, range=[1, 2]), bf16([40], step=1)");
  const Graph small = reduced_while(graph, [](const Graph& g) {
    return has(g, "cumsum") && std::get<TensorSpec>(g.calls[0].arguments[0]).shape.back() > 16;
  });
  EXPECT_EQ(print_graph(small),
            "# strain 1\n\ndef graph(x0):\n    t0 = cumsum.default(x0, 1)\n    return "
            "t0\n\ncall(f32([1, 17]))\n");
}

TEST(Reducer, ACutKeepsTheValuesThatTheFailureNeeds) {
  const Graph graph =
      graph_of("a = mul(x, 0); b = add(a, 77); c = flip(b, [0]); return c", "f32([100])");
  const Graph small = reduced_while(graph, [](const Graph& g) {
    const CallResult result = evaluate(g)->front();
    const auto& view = std::get<TensorView>(result.outputs.at(0));
    return has(g, "flip") &&
           load_element(view.dtype, result.storages[view.storage].data()) == Number(77.0);
  });
  EXPECT_EQ(operator_count(small), 1);
}

TEST(Reducer, AViewAfterAPointwiseOperatorMovesIntoTheInput) {
  const Graph graph = graph_of("a = relu(x); b = t(a); return b", "f32([2, 3])");
  const Graph small = reduced_while(graph, [](const Graph& g) {
    const auto view = std::get<TensorView>(evaluate(g)->front().outputs.at(0));
    return has(g, "relu") && view.strides != contiguous_strides(view.shape);
  });
  EXPECT_EQ(operator_count(small), 1);
}

TEST(Reducer, DoesNotSlideIntoAnotherFailure) {
  const Graph small =
      reduced(graph_of("a = sin(x); b = cos(a); return b", "f32([3])"), [](const Graph& g) {
        return Verdict{Verdict::Status::Finding, Kind::Error,
                       has(g, "sin") && has(g, "cos") ? "first" : "second"};
      });
  EXPECT_TRUE(has(small, "sin") && has(small, "cos"));
}

}  // namespace
}  // namespace strain
