#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "compiler/index/simplify.h"

namespace strain::compiler {
namespace {

const Index i = Index::variable(0);
const Index j = Index::variable(1);
const Index n = Index::symbol(0, 2);

TEST(Index, IsCanonical) {
  EXPECT_EQ((i + j) * (i - j), i * i - j * j);
  EXPECT_EQ(to_string(j * 2 - 3 + n * i), "s0*i0 + 2*i1 - 3");
}

TEST(Index, DividesAsPythonDoes) {
  EXPECT_EQ(floor_div(-7, 2), -4);
  EXPECT_EQ(mod(-7, 2), 1);
  EXPECT_EQ(floor_div(n * n * 6, n * 2), n * 3);
}

TEST(Index, RangesRemoveDivisionsAndClamps) {
  EXPECT_EQ(simplify(floor_div(i * n + j, n), {5, n}), i);
  EXPECT_EQ(simplify(mod(i * (n + 1) + j, n + 1), {5, n + 1}), j);
  EXPECT_EQ(simplify(floor_div(i * 2 + j, 6), {9, 2}), floor_div(i, 3));
  EXPECT_EQ(simplify(floor_div(i, 4) * 4 + mod(i, 4), {100}), i);
  EXPECT_EQ(simplify(min(max(i, 0), n - 1), {n}), i);
  EXPECT_EQ(simplify(mod(i, 4), {5}), mod(i, 4));
}

TEST(Index, KnowsItsSlopes) {
  EXPECT_EQ(slope(i * n + j, 0), n);
  EXPECT_EQ(slope(mod(j, 3), 0), Index(0));
  EXPECT_FALSE(slope(mod(i, 3), 0).has_value());
  EXPECT_FALSE(slope(i * j, 0).has_value());
}

/// An expression, and its meaning in plain arithmetic on i, j and n.
struct Sample {
  Index index;
  std::function<int64_t(const std::array<int64_t, 3>&)> value;
};

int64_t draw(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

Sample draw_positive() {
  const int64_t scale = draw(0, 1);
  const int64_t constant = scale == 0 ? draw(1, 12) : draw(-1, 1);
  return {n * scale + constant, [=](const auto& at) { return at[2] * scale + constant; }};
}

Sample draw_sample(int depth) {
  const int64_t choice = depth == 0 ? draw(0, 3) : draw(0, 12);
  if (choice < 3) return {Indices{i, j, n}[choice], [=](const auto& at) { return at[choice]; }};
  if (choice == 3) {
    const int64_t constant = draw(-4, 6);
    return {constant, [=](const auto&) { return constant; }};
  }
  const Sample a = draw_sample(depth - 1);
  const Sample b = choice >= 9 ? draw_positive() : draw_sample(depth - 1);
  const auto joined = [&](const Index& index, auto join) {
    return Sample{index, [=](const auto& at) -> int64_t { return join(a.value(at), b.value(at)); }};
  };
  const auto rest = [](int64_t x, int64_t y) { return (x % y + y) % y; };
  switch (choice) {
    case 4:
    case 5: return joined(a.index + b.index, std::plus());
    case 6: return joined(a.index - b.index, std::minus());
    case 7: return joined(min(a.index, b.index), std::ranges::min);
    case 8: return joined(max(a.index, b.index), std::ranges::max);
    case 9:
    case 10: return joined(a.index * b.index, std::multiplies());
    case 11: return joined(mod(a.index, b.index), rest);
    default:
      return joined(floor_div(a.index, b.index),
                    [=](int64_t x, int64_t y) { return (x - rest(x, y)) / y; });
  }
}

TEST(Index, SimplifyingKeepsEveryValueAndProofsHold) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 10; ++round) {
      const Sample sample = draw_sample(4);
      const Indices extents = {draw_positive().index, draw_positive().index};
      const Index simple = simplify(sample.index, extents);
      const bool is_nonnegative = proves_nonnegative(sample.index, extents);
      const std::array symbols = {draw(2, 5)};
      const std::vector<int64_t> ends = evaluate(extents, symbols);
      for (int64_t point = 0; point < ends[0] * ends[1]; ++point) {
        const std::array at = {point / ends[1], point % ends[1]};
        const int64_t expected = sample.value({at[0], at[1], symbols[0]});
        RC_ASSERT(evaluate(sample.index, symbols, at) == expected);
        RC_ASSERT(evaluate(simple, symbols, at) == expected);
        RC_ASSERT(!is_nonnegative || expected >= 0);
      }
    }
  }));
}

}  // namespace
}  // namespace strain::compiler
