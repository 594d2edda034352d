// Layers on seeded inputs, against their definitions written as plain loops.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

class Draw {
 public:
  explicit Draw(unsigned seed) : engine_(seed) {}
  int operator()(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

 private:
  std::mt19937 engine_;
};

CallResult result_of(std::string_view names, std::string_view expression, std::string_view call) {
  return results_of(fmt::format("def graph({}):\n    r = {}\n    return r\ncall({})\n", names,
                                expression, call))
      .at(0);
}

/// A grouped convolution of one sequence.
struct Convolution {
  explicit Convolution(Draw draw)
      : groups(draw(1, 3)),
        channels(draw(1, 2)),
        filters(draw(1, 2)),
        length(draw(5, 9)),
        taps(draw(1, 3)),
        stride(draw(1, 3)),
        padding(draw(0, 2)),
        dilation(draw(1, 2)) {}

  int reach() const { return dilation * (taps - 1) + 1; }
  int placements() const { return (length + 2 * padding - reach()) / stride + 1; }

  /// Calls `visit` with the flat positions of each product's input, weight and result.
  void for_each_product(const auto& visit) const {
    for (int filter = 0; filter < groups * filters; ++filter) {
      for (int weight = 0; weight < channels * taps; ++weight) {
        const int channel = filter / filters * channels + weight / taps;
        for (int placement = 0; placement < placements(); ++placement) {
          const int at = placement * stride - padding + weight % taps * dilation;
          if (at < 0 || at >= length) continue;
          visit(channel * length + at, filter * channels * taps + weight,
                filter * placements() + placement);
        }
      }
    }
  }

  std::string arguments(int input_channels, int input_length) const {
    return fmt::format("f32([1, {}, {}], step=1), f32([{}, {}, {}], step=1)", input_channels,
                       input_length, groups * filters, channels, taps);
  }

  int groups, channels, filters, length, taps, stride, padding, dilation;
};

TEST(Layers, ConvolveByTheDefinition) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Convolution c{Draw(seed)};
    const std::string expression = fmt::format("conv1d.default(x, w, None, [{}], [{}], [{}], {})",
                                               c.stride, c.padding, c.dilation, c.groups);
    SCOPED_TRACE(expression);
    const CallResult result =
        result_of("x, w", expression, c.arguments(c.groups * c.channels, c.length));
    const Elements x = input_elements(result, 0);
    const Elements w = input_elements(result, 1);
    Elements expected(int64_t{c.groups} * c.filters * c.placements());
    c.for_each_product([&](int in, int weight, int out) { expected[out] += x[in] * w[weight]; });
    EXPECT_EQ(output_elements(result, 0), expected);
  }
}

TEST(Layers, TransposeAConvolutionIntoItsAdjoint) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Convolution c{Draw(seed)};
    const int left_over = (c.length + 2 * c.padding - c.reach()) % c.stride;
    const std::string expression =
        fmt::format("conv_transpose1d.default(y, w, None, [{}], [{}], [{}], {}, [{}])", c.stride,
                    c.padding, left_over, c.groups, c.dilation);
    SCOPED_TRACE(expression);
    const CallResult result =
        result_of("y, w", expression, c.arguments(c.groups * c.filters, c.placements()));
    const Elements y = input_elements(result, 0);
    const Elements w = input_elements(result, 1);
    Elements expected(int64_t{c.groups} * c.channels * c.length);
    c.for_each_product([&](int in, int weight, int out) { expected[in] += y[out] * w[weight]; });
    EXPECT_EQ(output_elements(result, 0), expected);
  }
}

TEST(Layers, PoolAdaptivelyAtEveryLengthOfOneCompiledFunction) {
  constexpr int windows = 4;
  const std::vector<CallResult> results = results_of(R"(options(dynamic=True)
def graph(x):
    largest, place = adaptive_max_pool1d.default(x, [4])
    mean = adaptive_avg_pool1d.default(x, [4])
    return largest, place, mean
call(f64([1, 7]))
call(f64([1, 10]))
call(f64([1, 12]))
call(f64([1, 3]))
)");
  ASSERT_EQ(results.size(), 4);
  for (const CallResult& result : results) {
    const Elements x = input_elements(result, 0);
    for (int i = 0; i < windows; ++i) {
      const auto first = x.begin() + i * std::ssize(x) / windows;
      const auto end = x.begin() + ((i + 1) * std::ssize(x) + windows - 1) / windows;
      const auto largest = std::max_element(first, end);
      EXPECT_EQ(output_elements(result, 0)[i], *largest);
      EXPECT_EQ(output_elements(result, 1)[i], largest - x.begin());
      EXPECT_NEAR(output_elements(result, 2)[i] * static_cast<double>(end - first),
                  std::accumulate(first, end, 0.0), 1e-12);
    }
  }
}

TEST(Layers, AttendCausallyWithSharedHeads) {
  constexpr int heads = 4;
  constexpr int length = 5;
  const CallResult result = result_of(
      "q, k, v", "scaled_dot_product_attention.default(q, k, v, is_causal=True, enable_gqa=True)",
      "f64([1, 4, 5, 1]), f64([1, 2, 5, 1]), f64([1, 2, 5, 1])");
  const Elements q = input_elements(result, 0);
  const Elements k = input_elements(result, 1);
  const Elements v = input_elements(result, 2);
  Elements expected;
  for (int row = 0; row < heads * length; ++row) {
    const int first = row / length / 2 * length;
    double sum = 0;
    double total_weight = 0;
    for (int seen = first; seen <= first + row % length; ++seen) {
      sum += std::exp(q[row] * k[seen]) * v[seen];
      total_weight += std::exp(q[row] * k[seen]);
    }
    expected.push_back(sum / total_weight);
  }
  EXPECT_THAT(output_elements(result, 0), Pointwise(DoubleNear(1e-12), expected));
}

TEST(Layers, NormalizeEachGroup) {
  constexpr int group_size = 10;
  const CallResult result = result_of("x", "group_norm.default(x, 3, eps=0.0)", "f64([2, 6, 5])");
  const Elements x = input_elements(result, 0);
  Elements expected;
  for (auto group = x.begin(); group != x.end(); group += group_size) {
    const double mean = std::accumulate(group, group + group_size, 0.0) / group_size;
    const double square = std::inner_product(group, group + group_size, group, 0.0) / group_size;
    for (int i = 0; i < group_size; ++i) {
      expected.push_back((group[i] - mean) / std::sqrt(square - mean * mean));
    }
  }
  EXPECT_THAT(output_elements(result, 0), Pointwise(DoubleNear(1e-12), expected));
}

TEST(SpecialFunctions, MatchTheStandardLibraryOnBothSidesOfTheirSeams) {
  const CallResult result = results_of(R"(def graph(x, p):
    i0 = i0.default(x)
    i1 = special_i1.default(x)
    erfinv = erfinv.default(p)
    return i0, i1, erfinv
call(f64([40], range=[0, 40]), f64([40], range=[-1, 1]))
)")
                                .at(0);
  const Elements x = input_elements(result, 0);
  for (size_t i = 0; i < x.size(); ++i) {
    EXPECT_NEAR(output_elements(result, 0)[i] / std::cyl_bessel_i(0, x[i]), 1, 1e-12);
    EXPECT_NEAR(output_elements(result, 1)[i] / std::cyl_bessel_i(1, x[i]), 1, 1e-12);
    EXPECT_NEAR(std::erf(output_elements(result, 2)[i]), input_elements(result, 1)[i], 1e-15);
  }
}

TEST(Layers, TheLibrarysConvolutionsGiveWhatKernelsDo) {
  for (const char* settings :
       {"[1, 1], [1, 1], [1, 1], 1", "[2, 3], [0, 0], [3, 1], 1", "[2, 2], [2, 0], [2, 2], 1"}) {
    const std::string graph = fmt::format(
        "def graph(x, w):\n    y = conv2d.default(x, w, None, {})\n    z = relu.default(y)\n"
        "    return z\ncall(f32([3, 9, 17, 14], step=1), f32([20, 9, 3, 2], step=1))\n",
        settings);
    EXPECT_EQ(occurrences(stage_of(graph, "lower").at(0), "convolution over"), 1) << settings;
    EXPECT_THAT(output_elements(results_of(graph).at(0), 0), testing::Contains(testing::Gt(0)));
  }
}

}  // namespace
}  // namespace strain::compiler
