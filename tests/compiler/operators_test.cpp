#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

using testing::NanSensitiveDoubleNear;
using testing::Pointwise;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The graph that returns `expression` of `x` and, if `inputs` has two, `y`.
std::string graph_of(const std::string& expression, const std::vector<std::string>& inputs) {
  const bool has_two = inputs.size() == 2;
  return std::string(has_two ? "def graph(x, y):" : "def graph(x):") + "\n    r = " + expression +
         "\n    return r\ncall(" + inputs[0] + (has_two ? ", " + inputs[1] : "") + ")\n";
}

struct ValueCase {
  std::string expression;
  std::vector<std::string> inputs;
  DType dtype;
  Shape shape;
  Elements elements;
};

const std::string matrix = "i32([2, 3], values=[1, 2, 3, 4, 5, 6])";
const std::string square = "f32([2, 2], values=[1, 2, 3, 4])";
const std::string edges = "f32([4], values=[nan, -inf, 2, -1])";
const std::string signs = "i32([4], values=[7, -7, 7, -7])";
const std::string divisors = "i32([4], values=[2, 2, -2, -2])";
const std::string ties = "f32([5], values=[2, nan, 1, 2, -3])";

using enum DType;

// clang-format off
const std::vector<ValueCase> value_cases = {
    // Type promotion.
    {"add.Tensor(x, 2.5)", {"i32([1], values=[1])"}, F32, {1}, {3.5}},
    {"add.Tensor(x, y)", {"u8([1], values=[200])", "i8([1], values=[100])"}, I16, {1}, {300}},
    {"add.Tensor(x, y)", {"u8([1], values=[200])", "i64([], values=[100])"}, U8, {1}, {44}},
    {"add.Tensor(x, y)", {"i8([1], values=[1])", "f64([], values=[0.5])"}, F64, {1}, {1.5}},
    {"mul.Tensor(x, y)", {"f16([1], values=[3])", "bf16([1], values=[2])"}, F32, {1}, {6}},
    {"add.Tensor(x, x)", {"bool([2], values=[1, 0])"}, Bool, {2}, {1, 0}},
    {"add.Tensor(x, 1)", {"f16([1], values=[2048])"}, F16, {1}, {2048}},
    {"sum.default(x)", {"bool([3], values=[1, 0, 1])"}, I64, {}, {2}},
    // Arithmetic.
    {"sub.Tensor(x, y, alpha=2)", {signs, divisors}, I32, {4}, {3, -11, 11, -3}},
    {"div.Tensor(x, y)", {signs, divisors}, F32, {4}, {3.5, -3.5, -3.5, 3.5}},
    {"div.Tensor_mode(x, y, rounding_mode=\"trunc\")", {signs, divisors}, I32, {4}, {3, -3, -3, 3}},
    {"floor_divide.default(x, y)", {signs, divisors}, I32, {4}, {3, -4, -4, 3}},
    {"floor_divide.default(x, -1)", {"i8([1], values=[-128])"}, I8, {1}, {-128}},
    {"floor_divide.default(x, 0.1)", {"f64([1], values=[1])"}, F64, {1}, {9}},
    {"remainder.Tensor(x, y)", {signs, divisors}, I32, {4}, {1, 1, -1, -1}},
    {"fmod.Tensor(x, y)", {signs, divisors}, I32, {4}, {1, -1, 1, -1}},
    {"pow.Tensor_Tensor(x, y)", {signs, divisors}, I32, {4}, {49, 49, 0, 0}},
    {"pow.Tensor_Scalar(x, 0.5)", {"f32([2], values=[-inf, 9])"}, F32, {2}, {nan, 3}},
    {"round.default(x)", {"f32([3], values=[0.5, 1.5, -2.5])"}, F32, {3}, {0, 2, -2}},
    {"sigmoid.default(x)", {"i8([1], values=[0])"}, F32, {1}, {0.5}},
    // NaN and infinities.
    {"relu.default(x)", {edges}, F32, {4}, {nan, 0, 2, 0}},
    {"sign.default(x)", {edges}, F32, {4}, {0, -1, 1, -1}},
    {"clamp.default(x, -2, 1)", {edges}, F32, {4}, {nan, -2, 1, -1}},
    {"ne.Tensor(x, x)", {edges}, Bool, {4}, {1, 0, 0, 0}},
    {"to.dtype(x, bool)", {edges}, Bool, {4}, {1, 1, 1, 1}},
    {"reciprocal.default(x)", {"f32([2], values=[0.0, -0.0])"}, F32, {2}, {inf, -inf}},
    // Reductions.
    {"sum.dim_IntList(x, [0], True)", {matrix}, I64, {1, 3}, {5, 7, 9}},
    {"prod.dim_int(x, 1)", {matrix}, I64, {2}, {6, 120}},
    {"mean.dim(x, [0])", {"f32([0, 2])"}, F32, {2}, {nan, nan}},
    {"var.correction(x, [1], correction=0)", {square}, F32, {2}, {0.25, 0.25}},
    {"argmax.default(x)", {ties}, I64, {}, {1}},
    {"argmin.default(x)", {"i8([2, 2], values=[3, 1, 1, 2], strides=[1, 2])"}, I64, {}, {1}},
    {"any.default(x)", {"u8([2], values=[0, 7])"}, U8, {}, {1}},
    {"cumsum.default(x, 1)", {matrix}, I64, {2, 3}, {1, 3, 6, 4, 9, 15}},
    {"softmax.int(x, 0)", {"f32([3], values=[1000, -inf, 1000])"}, F32, {3}, {0.5, 0, 0.5}},
    // Views and movement.
    {"slice.Tensor(x, 1, -3, 9, 2)", {matrix}, I32, {2, 2}, {1, 3, 4, 6}},
    {"diagonal.default(x, 1)", {matrix}, I32, {2}, {2, 6}},
    {"unfold.default(x, 1, 2, 1)", {matrix}, I32, {2, 2, 2}, {1, 2, 2, 3, 4, 5, 5, 6}},
    {"cat.default([x, y], 1)", {matrix, square}, F32, {2, 5}, {1, 2, 3, 1, 2, 4, 5, 6, 3, 4}},
    {"stack.default([x, y], 1)", {signs, divisors}, I32, {4, 2}, {7, 2, -7, 2, 7, -2, -7, -2}},
    {"flip.default(x, [1])", {matrix}, I32, {2, 3}, {3, 2, 1, 6, 5, 4}},
    {"roll.default(x, [-1])", {matrix}, I32, {2, 3}, {2, 3, 4, 5, 6, 1}},
    {"repeat.default(x, [1, 2])", {square}, F32, {2, 4}, {1, 2, 1, 2, 3, 4, 3, 4}},
    {"triu.default(x, 1)", {matrix}, I32, {2, 3}, {0, 2, 3, 0, 0, 6}},
    {"constant_pad_nd.default(x, [1, -2], 9)", {matrix}, I32, {2, 2}, {9, 1, 9, 4}},
    {"slice_scatter.default(x, y, 1, 1)", {matrix, square}, I32, {2, 3}, {1, 1, 2, 4, 3, 4}},
    // Matrices and indices.
    {"matmul.default(x, y)", {square, "f32([2], values=[1, -1])"}, F32, {2}, {-1, -1}},
    {"addmm.default(x, x, x, beta=2)", {square}, F32, {2, 2}, {9, 14, 21, 30}},
    {"linear.default(x, x)", {square}, F32, {2, 2}, {5, 11, 11, 25}},
    {"argsort.default(x, 0, True)", {ties}, I64, {5}, {1, 0, 3, 2, 4}},
    {"index_select.default(x, 1, y)", {matrix, "i64([2], values=[2, 0])"}, I32, {2, 2}, {3, 1, 6, 4}},
    {"gather.default(x, 0, y)", {matrix, "i64([1, 2], values=[1, 0])"}, I32, {1, 2}, {4, 2}},
    {"index_add.default(x, 0, y, x)", {square, "i64([2], values=[1, 1])"}, F32, {2, 2}, {1, 2, 7, 10}},
    {"index.Tensor(x, [y, y])", {matrix, "i64([2], values=[-1, 0])"}, I32, {2}, {6, 1}},
    {"index_put.default(x, [y], x, True)", {square, "i64([2], values=[0, -2])"}, F32, {2, 2}, {5, 8, 3, 4}},
    {"masked_scatter.default(x, y, x)", {matrix, "bool([3], values=[0, 1, 1])"}, I32, {2, 3}, {1, 1, 2, 4, 3, 4}},
    // Integers, order statistics and padding.
    {"gcd.default(x, y)", {"i64([1], values=[4660046610375530309])", "i64([1], values=[7540113804746346429])"}, I64, {1}, {1}},
    {"bitwise_right_shift.Tensor(x, y)", {signs, divisors}, I32, {4}, {1, -2, 0, -1}},
    {"median.default(x)", {ties}, F32, {}, {nan}},
    {"nanmedian.default(x)", {ties}, F32, {}, {1}},
    {"reflection_pad1d.default(x, [2, -1])", {matrix}, I32, {2, 4}, {3, 2, 1, 2, 6, 5, 4, 5}},
    {"pad.default(x, [1, 1], \"circular\")", {square}, F32, {2, 4}, {2, 1, 2, 1, 4, 3, 4, 3}},
    // Layers.
    {"avg_pool1d.default(x, [2], [2], [1], False, False)", {square}, F32, {2, 2}, {1, 2, 3, 4}},
    {"upsample_linear1d.default(x, [4], False)", {"f32([1, 1, 2], values=[0, 4])"}, F32, {1, 1, 4}, {0, 1, 3, 4}},
    {"nll_loss_nd.default(x, y, ignore_index=0)", {square, "i64([2], values=[0, 1])"}, F32, {}, {-4}},
    {"_safe_softmax.default(x, 0)", {"f32([2], values=[-inf, -inf])"}, F32, {2}, {0, 0}},
};
// clang-format on

MATCHER(IsSameNumber, "") {
  return testing::Value(std::get<0>(arg), NanSensitiveDoubleNear(std::get<1>(arg), 0));
}

TEST(Operators, ComputeWhatEagerDoes) {
  for (const ValueCase& test : value_cases) {
    SCOPED_TRACE(test.expression);
    const CallResult result = results_of(graph_of(test.expression, test.inputs)).at(0);
    EXPECT_EQ(name_of(output_view(result, 0).dtype), name_of(test.dtype));
    EXPECT_EQ(output_view(result, 0).shape, test.shape);
    EXPECT_THAT(output_elements(result, 0), Pointwise(IsSameNumber(), test.elements));
  }
}

struct LayoutCase {
  std::string expression;
  std::vector<std::string> inputs;
  Shape strides;
  bool is_alias = false;
};

const std::string by_rows = "f32([3, 4])";
const std::string by_columns = "f32([3, 4], strides=[1, 3])";
const std::string with_gaps = "f32([3, 4], strides=[2, 8])";
const std::string channels_last = "f32([2, 3, 4, 5], strides=[60, 1, 15, 3], step=1)";

const std::vector<LayoutCase> layout_cases = {
    {"copysign.Tensor(x, y)", {by_columns, by_rows}, {1, 3}},
    {"copysign.Tensor(x, y)", {by_rows, by_columns}, {4, 1}},
    {"rsub.Tensor(x, y)", {by_rows, by_columns}, {1, 3}},
    // An expanded operand has no say, unless converting it makes it dense.
    {"add.Tensor(x, y)", {"f32([3, 4], strides=[0, 1])", by_columns}, {1, 3}},
    {"add.Tensor(x, y)", {"i32([3, 4], strides=[0, 1])", by_columns}, {4, 1}},
    {"clone.default(x)", {with_gaps}, {1, 3}},
    {"cumsum.default(x, 0)", {by_columns}, {4, 1}},
    {"argsort.default(x)", {by_columns}, {1, 3}},
    {"cat.default([x, x], 0)", {channels_last}, {60, 1, 15, 3}},
    {"cat.default([x, y], 0)", {channels_last, "f32([2, 3, 4, 5])"}, {60, 20, 5, 1}},
    {"select_scatter.default(x, y, 0, 1)", {with_gaps, "f32([4])"}, {2, 8}},
    {"conv2d.default(x, y)", {channels_last, "f32([2, 3, 3, 3], step=1)"}, {12, 1, 6, 2}},
    {"max_pool2d.default(x, [2])", {channels_last}, {12, 1, 6, 3}},
    {"layer_norm.default(x, [4])", {by_columns}, {4, 1}},
    {"contiguous.default(x)", {by_rows}, {4, 1}, true},
    {"contiguous.default(x)", {by_columns}, {4, 1}},
    {"to.dtype(x, f32)", {with_gaps}, {2, 8}, true},
    {"reshape.default(x, [3, 2, -1])", {with_gaps}, {2, 16, 8}, true},
    {"reshape.default(x, [-1])", {by_columns}, {1}},
    {"expand.default(x, [2, 3, -1])", {"f32([1, 4])"}, {0, 0, 1}, true},
};

TEST(Operators, LayResultsOutAsEagerDoes) {
  for (const LayoutCase& test : layout_cases) {
    SCOPED_TRACE(test.expression + " of " + test.inputs[0]);
    const CallResult result = results_of(graph_of(test.expression, test.inputs)).at(0);
    EXPECT_EQ(output_view(result, 0).strides, test.strides);
    EXPECT_EQ(output_view(result, 0).storage == 0, test.is_alias);
  }
}

TEST(Operators, SayWhatTheyCannotDo) {
  const auto reason = [](const std::string& expression, const std::string& input) {
    const Outcome outcome = outcome_of(graph_of(expression, {input}));
    EXPECT_EQ(outcome.status, Outcome::Status::Unsupported);
    return outcome.message;
  };
  EXPECT_EQ(reason("nonzero.default(x)", by_rows), "operator nonzero");
  EXPECT_EQ(reason("narrow.Tensor(x, 0, x, 1)", by_rows), "overload narrow.Tensor");
  EXPECT_EQ(reason("neg.default(x)", "f32([2], grad=True)"), "a backward pass");
}

TEST(Operators, RefuseAnIndexOutOfRange) {
  const std::string graph =
      graph_of("index_select.default(x, 0, y)", {square, "i64([1], values=[2])"});
  for (const Options& options : {interpreted(), Options{}}) {
    const Outcome outcome = outcome_of(graph, options);
    EXPECT_EQ(outcome.status, Outcome::Status::Error);
    EXPECT_EQ(outcome.message, "an index or a size is out of range");
  }
}

}  // namespace
}  // namespace strain::compiler
