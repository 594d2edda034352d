// Each form of kernel is generated where it should be, and computes what the interpreter does.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/cuda/device.h"
#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Options simulated() { return {.backend = Backend::Cuda, .device = cuda::make_simulator()}; }

std::string graph_of(const std::string& inputs, const std::string& statement,
                     const std::string& call) {
  return "def graph(" + inputs + "):\n    " + statement + "\n    return y\ncall(" + call + ")\n";
}

/// The kernels, without the library. The graph's sums must be exact in any order.
std::string checked_kernels(const std::string& graph, std::string_view stage = "cuda") {
  std::string text;
  Options options = simulated();
  options.observer = [&](std::string_view name, const std::function<std::string()>& show) {
    if (name == stage) text += show();
  };
  const Outcome outcome = outcome_of(graph, options);
  const Outcome expected = outcome_of(graph);
  EXPECT_EQ(outcome.status, Outcome::Status::Finished) << outcome.message;
  for (size_t call = 0; call < outcome.calls.size(); ++call)
    EXPECT_EQ(output_elements(outcome.calls[call], 0), output_elements(expected.calls.at(call), 0));
  return stage == "cuda" ? text.substr(text.find("\nKERNEL")) : text;
}

TEST(CudaKernels, ElementwiseWorkMovesSixteenBytesAtATime) {
  const std::string graph = graph_of("a, b", "y = mul.Tensor(a, b)", "f32([4099]), f32([4099])");
  const std::string ptx = checked_kernels(graph, "ptx");
  EXPECT_THAT(ptx, ContainsRegex("ld.global[.a-z]*.v4"));
  EXPECT_THAT(ptx, ContainsRegex("st.global[.a-z]*.v4"));
}

TEST(CudaKernels, AnUnalignedInputIsLoadedUnderAGuard) {
  EXPECT_THAT(checked_kernels(graph_of("x", "y = neg.default(x)", "f32([4099], offset=1)")),
              HasSubstr("load_pack<4, Guarded>"));
}

TEST(CudaKernels, HalvesAreWidenedAndRounded) {
  for (const std::string dtype : {"f16", "bf16"}) {
    EXPECT_THAT(checked_kernels(graph_of("x", "y = mul.Tensor(x, x)", dtype + "([2051])")),
                HasSubstr("narrow_to_" + dtype));
  }
}

TEST(CudaKernels, RowsAreReducedByWarpsOrBlocks) {
  const auto sum_of = [](const char* tensor) {
    return checked_kernels(graph_of("x", "y = sum.dim_IntList(x, [1])", tensor));
  };
  EXPECT_THAT(sum_of("i32([9, 5])"), Not(HasSubstr("group_reduce")));
  EXPECT_THAT(sum_of("i32([9, 70])"), HasSubstr("group_reduce<32>"));
  EXPECT_THAT(sum_of("f32([3, 1500], step=1)"), ContainsRegex("group_reduce<[0-9]{3,4}>"));
}

TEST(CudaKernels, ALongReductionIsSplitInTwo) {
  EXPECT_EQ(occurrences(checked_kernels(graph_of("x", "y = sum.default(x)", "i32([100003])")),
                        "\nKERNEL"),
            2);
}

TEST(CudaKernels, ScansCarryTheirTotalFromStretchToStretch) {
  for (const char* tensor : {"i64([5, 77])", "i64([2, 1100])"}) {
    EXPECT_THAT(checked_kernels(graph_of("x", "y = cumsum.default(x, 1)", tensor)),
                HasSubstr("group_scan"));
  }
}

TEST(CudaKernels, SortsAreStableInSharedAndInGlobalMemory) {
  for (const char* tensor : {"i8([3, 37])", "i8([1, 2100])"}) {
    EXPECT_THAT(checked_kernels(graph_of("x", "_, y = sort.stable(x, stable=True)", tensor)),
                HasSubstr("sort_row"));
  }
}

TEST(CudaKernels, CollidingScattersAreAtomic) {
  const auto scatter = [](const std::string& dtype) {
    return checked_kernels(
        graph_of("x, i, v", "y = scatter_add.default(x, 0, i, v)",
                 dtype + "([3]), i64([300], range=[0, 2]), " + dtype + "([300])"));
  };
  EXPECT_THAT(scatter("i32"), HasSubstr("atomicAdd"));
  EXPECT_THAT(scatter("i8"), HasSubstr("atomic_join"));
}

TEST(CudaKernels, ProductsAreTiledAndRagged) {
  EXPECT_THAT(checked_kernels(graph_of("a, b", "y = mm.default(a, b)",
                                       "f32([67, 19], step=1), f32([19, 70], step=1)")),
              HasSubstr("multiply_tile<4>"));
}

TEST(CudaKernels, OneKernelServesEverySize) {
  const std::string graph = "options(dynamic=True)\n" +
                            graph_of("x", "y = neg.default(x)", "i32([1030])") +
                            "call(i32([3]))\ncall(i32([2049]))\n";
  EXPECT_EQ(occurrences(checked_kernels(graph), "\nKERNEL"), 1);
}

TEST(CudaKernels, IndicesAreWideOnlyWhereTheyMustBe) {
  const auto corner_of = [](const std::string& side) {
    return checked_kernels(
        graph_of("x",
                 "a = arange.default(" + side +
                     ")\n    b = slice.Tensor(a, 0, -4)\n    y = add.Tensor(b, x)",
                 "i64([4])"));
  };
  EXPECT_THAT(corner_of("50"), HasSubstr("using Index = i32"));
  EXPECT_THAT(corner_of("5000000000"), HasSubstr("using Index = i64"));
}

TEST(CudaKernels, AnIndexOutOfRangeIsAnErrorAndNoOverrun) {
  const Outcome outcome = outcome_of(
      graph_of("x, i", "y = index_select.default(x, 0, i)", "f32([3]), i64([1], values=[3])"),
      simulated());
  EXPECT_EQ(outcome.status, Outcome::Status::Error);
  EXPECT_THAT(outcome.message, HasSubstr("out of range"));
}

}  // namespace
}  // namespace strain::compiler
