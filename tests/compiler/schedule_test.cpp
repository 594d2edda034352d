// The optimizations that large tensors get, on small ones by way of `as_if_large`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Also checks that the results are those of the interpreter without any optimization.
std::string checked_loops_of(const std::string& graph) {
  const std::string large = "options(as_if_large=True, threads=3)\n" + graph;
  results_of(large);
  return stage_of(large, "reuse-buffers").at(0);
}

TEST(Library, ReadsATransposedFactorWhereItLiesAndFinishesTheResultInPlace) {
  const std::string loops = checked_loops_of(R"(
def graph(x, w, b):
    h = linear.default(x, w, b)
    y = relu.default(h)
    return y
call(f32([4, 3, 5], step=1), f32([7, 5], step=1), f32([7], step=1))
)");
  EXPECT_THAT(loops, HasSubstr("product over [12, 7, 5]"));
  EXPECT_EQ(occurrences(loops, "kernel"), 1) << loops;
  EXPECT_THAT(loops, HasSubstr("joined to the step before"));
  EXPECT_THAT(loops, Not(HasSubstr("[84] arena")));
}

TEST(Library, PacksAFactorWhoseRowsOverlap) {
  const std::string loops = checked_loops_of(R"(
def graph(x, w):
    y = matmul.default(x, w)
    return y
call(f64([3, 4, 5], strides=[30, 2, 1], step=1), f64([3, 5, 2], step=1))
)");
  EXPECT_THAT(loops, HasSubstr("f64[60] arena"));
  EXPECT_THAT(loops, HasSubstr("product over [3, 4, 2, 5]"));
}

TEST(Slices, JoinAReductionWithWhatReadsItsRow) {
  const std::string loops = checked_loops_of(R"(
def graph(x):
    m = amax.default(x, [1], True)
    y = sub.Tensor(x, m)
    return y
call(f32([13, 37], step=1))
call(f32([64, 9], step=1))
)");
  EXPECT_EQ(occurrences(loops, "joined"), 1) << loops;
}

TEST(Slices, DoNotJoinWhatReadsAcrossThem) {
  const std::string loops = checked_loops_of(R"(
def graph(x):
    m = amax.default(x, [1], True)
    f = flip.default(m, [0])
    y = sub.Tensor(x, f)
    return y
call(f32([12, 37], step=1))
)");
  EXPECT_THAT(loops, Not(HasSubstr("joined")));
}

TEST(Slices, LeaveAScatterWhole) {
  const std::string loops = checked_loops_of(R"(
def graph(x, index, values):
    y = scatter_add.default(x, 0, index, values)
    return y
call(i32([2]), i64([300], range=[0, 1]), i32([300]))
)");
  EXPECT_EQ(occurrences(loops, "kernel"), 2);
  EXPECT_EQ(occurrences(loops, "in slices"), 1) << loops;
}

TEST(Vectors, LieAlongWhicheverLoopIsConsecutive) {
  const auto sum_over = [](const std::string& dim) {
    return checked_loops_of("def graph(x):\n y = sum.dim_IntList(x, [" + dim +
                            "])\n return y\ncall(f16([35, 37], step=1))");
  };
  EXPECT_THAT(sum_over("1"), testing::ContainsRegex("for i1 < 37, [0-9]+ lanes"));
  EXPECT_THAT(sum_over("0"), testing::ContainsRegex("over i0 < 37, [0-9]+ lanes"));
}

TEST(Vectors, CallSleef) {
  const std::string graph = "def graph(x):\n y = exp.default(x)\n return y\ncall(f32([2000]))";
  EXPECT_THAT(stage_of(graph, "llvm").at(0), HasSubstr("Sleef_expf"));
}

TEST(Loops, TileATranspose) {
  const std::string loops = checked_loops_of(R"(
def graph(x, y):
    t = t.default(y)
    s = add.Tensor(x, t)
    return s
call(i16([6, 4]), i16([4, 6]))
)");
  EXPECT_THAT(loops, HasSubstr("over i0 < 3, i1 < 2, i2 < 2, i3 < 2"));
}

TEST(Loops, TransposeATileWithShuffles) {
  for (const std::string dtype : {"u8", "f16", "f32", "i64"}) {
    const std::string graph = R"(
def graph(x, y):
    t = transpose.int(y, 1, 2)
    s = add.Tensor(x, t)
    return s
call()" + dtype + "([2, 32, 96]), " +
                              dtype + "([2, 96, 32], offset=1))";
    EXPECT_THAT(stage_of(graph, "llvm").at(0), HasSubstr("alloca [1024 x")) << dtype;
    EXPECT_EQ(results_of(graph).size(), 1);
  }
}

TEST(Loops, FollowTheLoadsOfAReduction) {
  const std::string loops = checked_loops_of(R"(
def graph(x):
    y = amax.default(x, [0])
    return y
call(i32([4, 3, 19], strides=[57, 1, 3]))
)");
  EXPECT_THAT(loops, HasSubstr("over i1 < 19, i0 < 3"));
}

TEST(Layouts, OfATemporaryFollowItsSource) {
  const std::string graph = R"(
def graph(x):
    e = exp.default(x)
    a = sum.dim_IntList(e, [0])
    b = sum.dim_IntList(e, [1])
    return a, b
call(f32([3, 4], strides=[1, 3]))
)";
  EXPECT_THAT(stage_of(graph, "choose-layouts").at(0), HasSubstr("# strides [1, 3]"));
}

TEST(Options, SwitchAPassOff) {
  const std::string graph = "def graph(x):\n y = neg.default(x)\n return y\ncall(f32([40]))";
  EXPECT_THAT(stage_of(graph, "reuse-buffers").at(0), HasSubstr("lanes"));
  EXPECT_THAT(stage_of("options(vectorize=False)\n" + graph, "reuse-buffers").at(0),
              Not(HasSubstr("lanes")));
}

}  // namespace
}  // namespace strain::compiler
