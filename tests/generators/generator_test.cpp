#include "generators/generator.h"

#include <gmock/gmock.h>
#include <malloc.h>
#include <rapidcheck.h>

#include <ranges>
#include <regex>
#include <set>

#include "generators/operands.h"
#include "generators/samples/calls.h"
#include "graph/extensions.h"
#include "graph/operators.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/verifier.h"
#include "oracle/evaluation.h"
#include "tests/oracle/harness.h"

namespace strain {
namespace {

/// Eager LibTorch itself crashes on some uses of this one, which only a worker process survives.
GeneratorSettings in_process_settings() { return {.without = {"index_reduce"}}; }

std::set<std::string> operators_in(const GeneratorSettings& settings, int graphs) {
  std::set<std::string> names;
  for (int index = 0; index < graphs; ++index) {
    for (const Statement& statement : generate(settings, 1, index).graph.statements) {
      if (!statement.overload.empty()) names.insert(statement.op);
    }
  }
  return names;
}

TEST(Generator, GraphsVerifyAndSurvivePrintingAndAgreeWithEager) {
  EXPECT_TRUE(rc::check([](uint64_t seed, uint16_t index) {
    const Generated generated = generate(in_process_settings(), seed, index);
    verify(generated.graph);
    RC_ASSERT(parse_graph(print_graph(generated.graph)) == generated.graph);
    // The expectation that grew with the graph must hold for the graph run from its text.
    const Verdict verdict = judge(generated.graph, make_inputs(generated.graph), generated.expected,
                                  eager_outcome(generated.graph), Rigor::Quick);
    RC_ASSERT(verdict.word() == "agree");
  }));
}

TEST(Generator, EachExtensionIsDrawnAndEagerIsNeverBlamed) {
  for (size_t i = 0; i < extension_names.size(); ++i) {
    GeneratorSettings settings = in_process_settings();
    settings.only.emplace_back(extension_names[i]);
    int with_it = 0;
    for (int index = 0; index < 40; ++index) {
      const Graph graph = generate(settings, 2, index).graph;
      ASSERT_EQ(parse_graph(print_graph(graph)), graph);
      with_it += extensions_of(graph).contains(static_cast<Extension>(i)) ? 1 : 0;
      if (!is_refused(graph))
        EXPECT_FALSE(judge_outcome(graph, eager_outcome(graph)).is_finding()) << print_graph(graph);
    }
    EXPECT_GE(with_it, 15) << extension_names[i];
  }
}

TEST(Generator, TheSameSeedGivesTheSameGraphs) {
  const GeneratorSettings settings = in_process_settings();
  std::vector<Graph> first;
  first.reserve(50);
  for (int index = 0; index < 50; ++index) first.push_back(generate(settings, 7, index).graph);
  for (int index = 50; index-- > 0;) EXPECT_EQ(generate(settings, 7, index).graph, first[index]);
  EXPECT_NE(generate(settings, 8, 0).graph, first[0]);
}

// Eager leaves some elements of a circular pad unwritten.
TEST(Generator, GraphsDoNotDependOnWhatTheHeapHeld) {
  const auto graphs_with_heap = [](int pattern) {
    mallopt(M_PERTURB, pattern);
    std::vector<std::string> texts(400);
    for (size_t index = 0; index < texts.size(); ++index) {
      texts[index] =
          print_graph(generate({3, 5, {"pad", "abs"}, {"motifs", "models"}}, 1, index).graph);
    }
    mallopt(M_PERTURB, 0);
    return texts;
  };
  EXPECT_EQ(graphs_with_heap(0xFF), graphs_with_heap(0x80));
}

TEST(Generator, EveryRowIsAnATenOperatorThatCanBeDrawn) {
  std::set<std::string> names;
  for (const Operator& row : operator_table()) {
    EXPECT_TRUE(is_aten_operator(std::string(row.name))) << row.name;
    // The operator `complex` has an extension's name.
    if (!row.slots.empty() && row.name != "complex") names.emplace(row.name);
  }
  EXPECT_GE(names.size(), 250);
  for (const std::string& name : names) {
    const GeneratorSettings alone{1, 1, {name}, {"motifs", "models", "gradients", "empty"}};
    EXPECT_THAT(operators_in(alone, 1), testing::ElementsAre(testing::AnyOf(name, name + "_")))
        << name;
  }
}

TEST(Generator, LearnedCallsAreValidAndReachMoreOperators) {
  EXPECT_GE(generated_operators().size(), 600);
  Random random(1);
  for (const Operator& row : sampled_rows()) {
    Graph call = draw_call(row, random);
    EXPECT_NO_THROW(verify(call); expect(call, make_inputs(call))) << print_graph(call);
  }
  const GeneratorSettings alone{2, 2, {"grid_sampler_2d"}, {"motifs", "models"}};
  EXPECT_THAT(operators_in(alone, 5), testing::ElementsAre("grid_sampler_2d"));
}

TEST(Generator, CoversDTypesLayoutsAndCallSequences) {
  std::set<DType> dtypes;
  std::string text;
  int with_several_calls = 0;
  for (int index = 0; index < 600; ++index) {
    Graph graph = generate(in_process_settings(), 3, index).graph;
    for_each_tensor(graph, [&](TensorSpec& tensor) { dtypes.insert(tensor.dtype); });
    with_several_calls += graph.calls.size() > 1 ? 1 : 0;
    text += print_graph(graph);
  }
  EXPECT_EQ(dtypes.size(), basic_dtypes.size());
  EXPECT_GT(with_several_calls, 50);
  for (const char* feature :
       {"strides=", "offset=", "storage=", "grad=True", "edges=True", "out=", "add_.", "size(",
        "tensor(", "graph_break", "parameter(", "dynamic=True", "[17", "[33"}) {
    EXPECT_TRUE(text.find(feature) != std::string::npos) << feature;
  }
}

TEST(Generator, DrawsTheRareFormsOfAnOperator) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"scaled_dot_product_attention", "attn_mask=.*enable_gqa=True"},
      {"index", R"(\[\w+\d, None, \w+\d\])"},
      {"upsample_bilinear2d", R"(vec\(\w+, None, \w+, \[2.0, 2.0\]\))"},
      {"roll", R"(roll.default\(\w+, \[-?\d\]\))"},
      {"slice", R"(slice.Tensor\(\w+, -?\d, -\d+, )"},
  };
  for (const auto& [op, pattern] : forms) {
    const std::regex form(pattern);
    const GeneratorSettings settings{.only = {op}};
    EXPECT_TRUE(std::ranges::any_of(std::views::iota(0, 300), [&](int index) {
      return std::regex_search(print_graph(generate(settings, 1, index).graph), form);
    })) << pattern;
  }
}

TEST(Generator, LandmarksLieOutsideAnOperatorsDomain) {
  const auto has_negative = [](const GeneratorSettings& settings) {
    return std::ranges::any_of(std::views::iota(0, 40), [&](int index) {
      Graph graph = generate(settings, 1, index).graph;
      bool is_found = false;
      for_each_tensor(graph, [&](const TensorSpec& tensor) {
        is_found |= std::ranges::count(tensor.values, Argument{-2.0}) != 0;
      });
      return is_found;
    });
  };
  EXPECT_TRUE(has_negative({1, 1, {"log", "f32"}}));
  EXPECT_FALSE(has_negative({1, 1, {"log", "f32"}, {"edges"}}));
}

TEST(Generator, TanglesWriteOftenAndKeepToTheirLength) {
  const auto writes_in = [](const GeneratorSettings& settings) {
    int64_t writes = 0;
    for (int index = 0; index < 60; ++index) {
      const Graph graph = generate(settings, 1, index).graph;
      EXPECT_EQ(operator_count(graph), 8) << print_graph(graph);
      writes += std::ranges::count_if(graph.statements, statement_writes);
    }
    return writes;
  };
  EXPECT_GT(writes_in({8, 8, {"tangles"}, {"index_reduce"}}),
            2 * writes_in({8, 8, {}, {"index_reduce", "tangles"}}));
  EXPECT_EQ(writes_in({8, 8, {"tangles"}, {"index_reduce", "mutation", "out"}}), 0);
}

TEST(Generator, LayersOftenGetTheirChannelsLast) {
  int last = 0;
  for (int index = 0; index < 40; ++index) {
    Graph graph = generate({1, 1, {"avg_pool3d", "layouts"}}, 1, index).graph;
    for_each_tensor(graph, [&](const TensorSpec& tensor) {
      last += tensor.strides && tensor.strides->at(1) == 1 ? 1 : 0;
    });
  }
  EXPECT_GE(last, 10);
}

TEST(Generator, GraphsWithGradientsOftenEndInALoss) {
  const auto losses_in = [](const GeneratorSettings& settings) {
    int losses = 0;
    for (int index = 0; index < 60; ++index) {
      const Graph graph = generate(settings, 1, index).graph;
      EXPECT_EQ(operator_count(graph), 2) << print_graph(graph);
      const Statement& last = graph.statements.back();
      losses += last.op == "sum" || last.op == "mean" ? 1 : 0;
    }
    return losses;
  };
  EXPECT_GE(losses_in({2, 2, {"gradients", "f32"}}), 8);
  EXPECT_EQ(losses_in({2, 2, {"gradients", "f32"}, {"sum", "mean"}}), 0);
}

TEST(Generator, MakesNoInputThatIsTooLargeToKeep) {
  const GeneratorSettings settings;
  Random random(1);
  const Palette palette(settings, random);
  Builder builder(palette, random, 1, {});
  EXPECT_FALSE(new_tensor(builder, DType::F32, {200, 200, 200}, Domain::Any));
  EXPECT_TRUE(builder.graph().inputs.empty());
}

TEST(Generator, KeepsToWhatWasAskedFor) {
  EXPECT_THAT(operators_in({.only = {"add", "sum"}, .without = {"mutation"}}, 30),
              testing::ElementsAre("add", "sum"));
  EXPECT_THAT(operators_in({.supported = {"neg", "neg_"}}, 30),
              testing::ElementsAre("neg", "neg_"));
  for (int index = 0; index < 30; ++index) {
    const Graph graph =
        generate({10, 10, {"f16", "pointwise"}, {"calls", "layouts"}}, 1, index).graph;
    EXPECT_EQ(operator_count(graph), 10);
    EXPECT_EQ(graph.calls.size(), 1);
    EXPECT_THAT(print_graph(graph), testing::Not(testing::ContainsRegex("strides=|f32\\(|i32\\(")));
  }
}

TEST(Generator, PiecesOfModelsKeepToTheDTypesToo) {
  const GeneratorSettings settings{10, 12, {"models"}, {"i8", "i16", "index_reduce"}};
  for (int index = 0; index < 100; ++index) {
    EXPECT_THAT(print_graph(generate(settings, 1, index).graph),
                testing::Not(testing::ContainsRegex("i8|i16")));
  }
}

TEST(Generator, RefusesSettingsThatAllowNothing) {
  EXPECT_THROW(check_settings({.only = {"addd"}}), InputError);
  EXPECT_THROW(generate({.only = {"conv2d", "bool"}}, 1, 0), InputError);
}

}  // namespace
}  // namespace strain
