#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/function.h"
#include "compiler/ir/program.h"
#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string loops_of(const std::string& graph) { return stage_of(graph, "reuse-buffers").at(0); }

TEST(Passes, FuseAChainAReductionAndItsEpilogueIntoOneKernel) {
  const std::string loops = loops_of(R"(
def graph(x):
    t = transpose.int(x, 0, 1)
    e = exp.default(t)
    m = mean.dim(e, [1])
    y = sqrt.default(m)
    return y
call(f32([5, 3]))
)");
  EXPECT_EQ(occurrences(loops, "kernel"), 1) << loops;
  EXPECT_THAT(loops, Not(HasSubstr("arena")));
}

TEST(Passes, NeverRepeatCostlyWork) {
  const std::string loops = loops_of(R"(
def graph(x):
    a = exp.default(x)
    b = exp.default(x)
    unused = sin.default(x)
    y = mm.default(a, b)
    return y
call(f32([3, 3]))
)");
  EXPECT_EQ(occurrences(loops, "= exp"), 1) << loops;
  EXPECT_THAT(loops, Not(HasSubstr("= sin")));
}

TEST(Passes, ReduceViewsThatCancelToOneFlatLoop) {
  const std::string loops = loops_of(R"(
options(dynamic=True)
def graph(x):
    a = sin.default(x)
    flat = view.default(a, [-1])
    b = cos.default(flat)
    rows = size(x, 0)
    shaped = view.default(b, [rows, -1])
    y = neg.default(shaped)
    return y
call(f32([5, 3]))
)");
  EXPECT_THAT(loops, HasSubstr("kernel 0 over i1 < s0*s1:"));
}

TEST(Passes, KeepAnAdditionOfZeroForItsSign) {
  const std::string graph = R"(
def graph(x):
    one = ones.default([1])
    same = mul.Tensor(x, one)
    positive = add.Tensor(same, 0.0)
    y = copysign.Tensor(one, positive)
    return y
call(f32([1], values=[-0.0]))
)";
  EXPECT_THAT(loops_of(graph), Not(HasSubstr("= mul")));
  EXPECT_EQ(output_elements(results_of(graph).at(0), 0), Elements{1});
}

TEST(Passes, VectorizeWithAMaskedTailForEveryLength) {
  std::string graph = R"(
options(dynamic=True)
def graph(x):
    n = size(x, 0)
    big = gt.Scalar(x, 0)
    y = where.ScalarOther(big, x, n)
    return y
)";
  const std::vector<int> lengths = {35, 2, 15, 16, 17, 32};
  for (int length : lengths) graph += "call(i32([" + std::to_string(length) + "], offset=1))\n";
  EXPECT_EQ(occurrences(loops_of(graph), "masked"), 2);
  const std::vector<CallResult> results = results_of(graph);
  for (size_t call = 0; call < lengths.size(); ++call) {
    Elements expected = input_elements(results.at(call), 0);
    for (double& element : expected) element = element > 0 ? element : lengths[call];
    EXPECT_EQ(output_elements(results.at(call), 0), expected);
  }
}

TEST(Passes, CompileALongChain) {
  std::string graph = "def graph(v0):\n";
  for (int k = 0; k < 2000; ++k) {
    graph += "    v" + std::to_string(k + 1) + " = add.Tensor(v" + std::to_string(k) + ", 1)\n";
  }
  const Outcome outcome = outcome_of(graph + "    return v2000\ncall(i32([2], values=[0, 5]))\n");
  EXPECT_EQ(output_elements(outcome.calls.at(0), 0), (Elements{2000, 2005}));
}

const std::string negation =
    "def graph(x):\n    y = neg.default(x)\n    return y\ncall(f32([3]))\n";

TEST(Pipeline, NamesThePassThatBreaksTheIr) {
  Options options = interpreted();
  const auto corrupt = [](Program& program) { program.nodes.back().dtype = DType::I8; };
  options.extra_passes = {{"fuse", {"corrupt", corrupt}}};
  const Outcome outcome = outcome_of(negation, options);
  EXPECT_EQ(outcome.status, Outcome::Status::Error);
  EXPECT_EQ(outcome.message, "after fuse: an operation has the wrong dtypes");
}

TEST(Pipeline, ShowsEveryStageInOrder) {
  std::vector<std::string> shown;
  Options options;
  options.observer = [&](std::string_view name, const std::function<std::string()>& text) {
    if (!text().empty()) shown.emplace_back(name);
  };
  outcome_of(negation, options);
  EXPECT_EQ(shown, stage_names(options));
  EXPECT_THAT(stage_of(negation, "asm").at(0), HasSubstr("__asan_store4"));
}

}  // namespace
}  // namespace strain::compiler
