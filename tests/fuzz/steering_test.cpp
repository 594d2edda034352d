#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "fuzz/bisect.h"
#include "fuzz/steered/cuttings.h"
#include "fuzz/steered/yield.h"
#include "graph/parser.h"
#include "graph/printer.h"

namespace strain {
namespace {

TEST(Yield, EffortGoesToWhatGivesMostForItsTimeAndFollowsAChange) {
  Yield yield;
  const auto run = [&](double gain_of_first, double gain_of_second) {
    for (int i = 0; i < 10000; ++i) {
      yield.note_graph({"first"}, gain_of_first, 1);
      yield.note_graph({"second"}, gain_of_second, 1);
      yield.note_graph({"slow"}, 1, 10);
    }
  };
  run(1, 0);
  EXPECT_GT(yield.factor("first"), 2 * yield.factor("slow"));
  EXPECT_GT(yield.factor("untried"), yield.factor("slow"));
  EXPECT_EQ(yield.factor("second"), 0.25);
  run(0, 1);
  EXPECT_GT(yield.factor("second"), 10 * yield.factor("first"));
}

TEST(Cuttings, ShrinkingKeepsLengthsThatMustDivideEachOther) {
  const Graph small = shrunk(
      parse_graph("def graph(x, w):\n h = linear(x, w)\n v = view(h, [4, 12, 64])\n return v\n"
                  "call(f32([4, 768]), f32([768, 768], strides=[1, 768]))"));
  EXPECT_LE(most_elements(small), 4096);
  const auto& weight = std::get<TensorSpec>(small.calls[0].arguments[1]);
  const auto& sizes = std::get<Argument::List>(small.statements[1].arguments[1].value);
  EXPECT_EQ(*sizes[1].get_if<int64_t>() * *sizes[2].get_if<int64_t>(), weight.shape[0])
      << print_graph(small);
  EXPECT_EQ(weight.strides, Shape({1, weight.shape[0]}));
}

TEST(Bisect, FindsAnyStretchPastReleasesWithoutAVerdict) {
  EXPECT_TRUE(rc::check([] {
    const size_t count = *rc::gen::inRange(1, 12);
    const size_t first = *rc::gen::inRange<size_t>(0, count);
    const size_t last = *rc::gen::inRange(first, count);
    const size_t drawn = *rc::gen::inRange<size_t>(0, 2 * count);
    const size_t unknown = drawn == first || drawn == last ? count : drawn;
    std::set<size_t> asked;
    const BugRange range = bisect_releases(count, [&](size_t i) {
                             RC_ASSERT(asked.insert(i).second);
                             if (i == unknown) return Sighting::Unknown;
                             return i >= first && i <= last ? Sighting::Present : Sighting::Absent;
                           }).value();
    RC_ASSERT(range.first_bad == first && range.last_bad == last);
    const size_t fix = last + 1 == unknown ? last + 2 : last + 1;
    RC_ASSERT(range.first_good_after.value_or(count) == std::min(fix, count));
  }));
  EXPECT_FALSE(bisect_releases(5, [](size_t) { return Sighting::Absent; }));
}

}  // namespace
}  // namespace strain
