// Mutation, aliasing, guards and recompilation.
#include <gtest/gtest.h>

#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

size_t versions_of(const std::string& graph) { return stage_of(graph, "decompose").size(); }

TEST(Mutation, AWriteThroughAViewReachesItsBaseButNotEarlierResults) {
  const CallResult result = results_of(R"(
def graph(x):
    before = neg.default(x)
    column = select.int(x, 1, 1)
    mul_.Tensor(column, 10)
    after = sum.dim_IntList(x, [1])
    return before, after, column
call(i64([2, 2], values=[1, 2, 3, 4], offset=3))
)")
                                .at(0);
  EXPECT_EQ(output_elements(result, 0), (Elements{-1, -2, -3, -4}));
  EXPECT_EQ(output_elements(result, 1), (Elements{21, 43}));
  EXPECT_EQ(input_elements(result, 0), (Elements{1, 20, 3, 40}));
  EXPECT_EQ(output_view(result, 2), (TensorView{DType::I64, {2}, {2}, 4, 0}));
}

TEST(Mutation, TwoInputsCanSwap) {
  const CallResult result = results_of(R"(
def graph(a, b):
    saved = clone.default(a)
    copy_.default(a, b)
    copy_.default(b, saved)
call(i8([2], values=[1, 2]), i8([2], values=[3, 4]))
)")
                                .at(0);
  EXPECT_EQ(input_elements(result, 0), (Elements{3, 4}));
  EXPECT_EQ(input_elements(result, 1), (Elements{1, 2}));
}

TEST(Mutation, EachCallSeesHowItsOwnInputsOverlap) {
  const std::vector<CallResult> results = results_of(R"(
def graph(a, b):
    mul_.Tensor(a, 3)
    y = add.Tensor(a, b)
    return y
call(f32([2], values=[1, 2]), f32([2], values=[2, 5]))
call(f32([2], values=[1, 2], storage="s"), f32([2], values=[2, 5], storage="s", offset=1))
call(f32([2], values=[1, 2]), a)
)");
  EXPECT_EQ(output_elements(results.at(0), 0), (Elements{5, 11}));
  EXPECT_EQ(output_elements(results.at(1), 0), (Elements{9, 11}));
  EXPECT_EQ(output_elements(results.at(2), 0), (Elements{6, 12}));
}

TEST(Mutation, ParametersKeepTheirValuesAndLayouts) {
  const std::vector<CallResult> results = results_of(R"(
total = buffer(i32([2, 1], values=[0, 10]))
def graph(n):
    add_.Tensor(total, n)
    t_.default(total)
    return total
call(2)
call(3)
)");
  EXPECT_EQ(output_view(results.at(0), 0).shape, (Shape{1, 2}));
  EXPECT_EQ(output_view(results.at(1), 0).shape, (Shape{2, 1}));
  EXPECT_EQ(output_elements(results.at(1), 0), (Elements{5, 15}));
}

TEST(Mutation, ViewsOfOtherDtypesShareTheBytes) {
  const CallResult result = results_of(R"(
def graph(x):
    halves = view.dtype(x, i16)
    before = clone.default(halves)
    whole = view.dtype(x, i64)
    bitwise_or_.Scalar(whole, 2139095041)
    words = view.dtype(x, i32)
    after = clone.default(words)
    return before, after
call(f32([2], values=[0, -2]))
)")
                                .at(0);
  EXPECT_EQ(output_elements(result, 0), (Elements{0, 0, 0, -0x4000}));
  // The first is a signalling NaN, which no conversion may touch on the way.
  EXPECT_EQ(output_elements(result, 1), (Elements{0x7f800001, -0x40000000}));
}

TEST(Mutation, OutWritesIntoItsDestination) {
  const CallResult result = results_of(R"(
def graph(x, y):
    r = add.out(x, x, out=y)
    return r
call(f32([2], values=[1, 2]), f32([2], strides=[3]))
)")
                                .at(0);
  EXPECT_EQ(input_elements(result, 1), (Elements{2, 4}));
  EXPECT_EQ(result.outputs.at(0), result.inputs.at(1));
}

TEST(Mutation, EqualResultsDoNotShareAStorage) {
  const CallResult result = results_of(R"(
def graph(x):
    a = neg.default(x)
    b = neg.default(x)
    return a, b
call(f32([2], values=[1, 2]))
)")
                                .at(0);
  EXPECT_NE(output_view(result, 0).storage, output_view(result, 1).storage);
  EXPECT_EQ(output_elements(result, 0), (Elements{-1, -2}));
  EXPECT_EQ(output_elements(result, 1), (Elements{-1, -2}));
}

const std::string scale = "def graph(x, s):\n    y = mul.Tensor(x, s)\n    return y\n";
const std::string dynamic = "options(dynamic=True)\n";

TEST(Guards, WhatChangesBecomesARunTimeValue) {
  const std::string sizes = "call(f32([4, 2]), 2)\ncall(f32([5, 2]), 2)\ncall(f32([9, 2]), 2)\n";
  EXPECT_EQ(versions_of(scale + sizes), 2);
  EXPECT_EQ(versions_of(dynamic + scale + sizes), 1);

  const std::string numbers = scale + R"(
call(f32([1], values=[2]), 0.5)
call(f32([1], values=[2]), 1.5)
call(f32([1], values=[2]), -4.0)
)";
  EXPECT_EQ(versions_of(numbers), 2);
  EXPECT_EQ(output_elements(results_of(numbers).at(2), 0), Elements{-8});
}

TEST(Guards, OtherDtypesStridesAlignmentsAndUnitSizesRecompile) {
  const std::string first = dynamic + scale + "call(f32([4, 2]), 2)\n";
  EXPECT_EQ(versions_of(first + "call(f32([7, 3], offset=8), 5)\n"), 1);
  EXPECT_EQ(versions_of(first + "call(f64([4, 2]), 2)\n"), 2);
  EXPECT_EQ(versions_of(first + "call(f32([4, 2], strides=[1, 4]), 2)\n"), 2);
  EXPECT_EQ(versions_of(first + "call(f32([4, 2], offset=1), 2)\n"), 2);
  EXPECT_EQ(versions_of(first + "call(f32([1, 2]), 2)\n"), 2);
  EXPECT_EQ(versions_of(first + "call(f32([4, 2]), 2.0)\n"), 2);
}

TEST(Guards, ASliceIsClampedOnlyInTheCallsThatNeedIt) {
  const std::string graph = dynamic + R"(
def graph(x, n):
    rows = size(x, 0)
    end = add(n, 1)
    part = slice.Tensor(x, 0, 0, end)
    y = mul.Tensor(part, rows)
    return y
call(i32([4], values=[1, 2, 3, 4]), 2)
call(i32([5], values=[1, 2, 3, 4, 5]), 3)
call(i32([2], values=[1, 2]), 7)
)";
  EXPECT_EQ(versions_of(graph), 2);
  const std::vector<CallResult> results = results_of(graph);
  EXPECT_EQ(output_elements(results.at(1), 0), (Elements{5, 10, 15, 20}));
  EXPECT_EQ(output_elements(results.at(2), 0), (Elements{2, 4}));
}

TEST(Guards, AFloatThatChoosesTheCodeIsGuardedThroughArithmetic) {
  const std::vector<CallResult> results = results_of(dynamic + R"(
def graph(x, s):
    exponent = mul(s, 2)
    y = pow.Tensor_Scalar(x, exponent)
    return y
call(f32([1], values=[4]), 1.0)
call(f32([1], values=[4]), 0.25)
)");
  EXPECT_EQ(output_elements(results.at(0), 0), Elements{16});
  EXPECT_EQ(output_elements(results.at(1), 0), Elements{2});
}

}  // namespace
}  // namespace strain::compiler
