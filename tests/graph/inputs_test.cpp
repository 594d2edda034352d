#include "graph/inputs.h"

#include <gmock/gmock.h>

#include <cmath>

#include "graph/edits.h"
#include "graph/files.h"
#include "graph/parser.h"
#include "graph/random.h"
#include "graph/writer.h"
#include "process/scratch.h"

namespace strain {
namespace {

using testing::ElementsAre;

Graph calling(const std::string& arguments) {
  return parse_graph("def graph(a, b):\n    return a\ncall(" + arguments + ")");
}

std::vector<double> elements(const Frame& frame, size_t position) {
  const auto& view = std::get<TensorView>(frame.values[position]);
  std::vector<double> values;
  for (int64_t p : element_positions(view)) {
    values.push_back(as_double(
        load_element(view.dtype, &frame.storages[view.storage][p * size_of(view.dtype)])));
  }
  return values;
}

// Stored graphs depend on these numbers. They follow from docs/reference/language.md alone.
TEST(Inputs, TheDrawingNeverChanges) {
  EXPECT_EQ(splitmix(0, 0), 0xe220a8397b1dcdaf);
  const Frame frame = make_inputs(calling("i32([4]), f64([2], range=[0, 1], seed=5)")).calls[0];
  EXPECT_THAT(elements(frame, 0), ElementsAre(0, 3, -3, -1));
  EXPECT_THAT(elements(frame, 1), ElementsAre(0.386768045983934, 0.7523070158382239));
  const Frame other =
      make_inputs(calling("f16([4], step=0.25), i8([6], edges=True, seed=1)")).calls[0];
  EXPECT_THAT(elements(other, 0), ElementsAre(3.75, -1.5, -3.75, -1.0));
  EXPECT_THAT(elements(other, 1), ElementsAre(1, -128, -1, 126, -128, 1));
}

TEST(Inputs, RangesAreCutToTheDType) {
  const Frame frame = make_inputs(calling("u8([200]), bool([200])")).calls[0];
  EXPECT_EQ(std::ranges::min(elements(frame, 0)), 0);
  EXPECT_EQ(std::ranges::max(elements(frame, 0)), 4);
  EXPECT_EQ(std::ranges::max(elements(frame, 1)), 1);
}

TEST(Inputs, ViewsOfOneStorageSeeEachOther) {
  const Frame frame = make_inputs(calling("i16([3], storage='s', values=[1, 2, 3]), i16([2], "
                                          "storage='s', strides=[2], offset=2, values=[8, 9])"))
                          .calls[0];
  ASSERT_EQ(frame.storages.size(), 1);
  EXPECT_EQ(frame.storages[0].size(), 10);
  EXPECT_THAT(elements(frame, 0), ElementsAre(1, 2, 8));
}

TEST(Inputs, PinningSeedsChangesNoValue) {
  Graph graph = calling("f32([3], storage='s'), f32([3], storage='s', offset=1)");
  const Frame before = make_inputs(graph).calls[0];
  pin_seeds(graph);
  EXPECT_EQ(make_inputs(graph).calls[0], before);
}

TEST(Inputs, RemovingARepeatedInputHandsItsTensorOn) {
  Graph graph = calling("f32([3]), a");
  remove_input(graph, 0);
  EXPECT_EQ(std::get<TensorSpec>(graph.calls[0].arguments.at(0)).shape, Shape{3});
}

TEST(DTypes, EveryHalfValueSurvivesAndTiesGoToEven) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    if (!std::isnan(from_f16_bits(bits))) ASSERT_EQ(to_f16_bits(from_f16_bits(bits)), bits);
    if (!std::isnan(from_bf16_bits(bits))) ASSERT_EQ(to_bf16_bits(from_bf16_bits(bits)), bits);
  }
  EXPECT_EQ(round_to(DType::F16, 2049), 2048);
  EXPECT_EQ(round_to(DType::F16, 2051), 2052);
  EXPECT_EQ(round_to(DType::BF16, 257), 256);
  EXPECT_EQ(round_to(DType::F16, 65519), 65504);
  EXPECT_TRUE(std::isinf(round_to(DType::F16, 65520)));
}

TEST(Files, RecordingsTravelWithTheirGraph) {
  const ScratchFolder scratch;
  Graph graph = calling("u8([2], values='k'), 1");
  graph.recordings["k"] =
      std::make_shared<Recording>(Recording{DType::U8, {2}, Bytes{std::byte{7}, std::byte{9}}});
  Writer::of_outputs().write(scratch.path() / "a b.graph", graph);
  EXPECT_THAT(elements(make_inputs(load_graph(scratch.path() / "a b.graph")).calls[0], 0),
              ElementsAre(7, 9));

  write_private_file(scratch.path() / load_graph(scratch.path() / "a b.graph").recordings_file,
                     "cut short");
  EXPECT_THROW(load_graph(scratch.path() / "a b.graph"), InputError);
  write_private_file(scratch.path() / "c.graph",
                     "recordings('../x')\ndef graph():\n    return\ncall()");
  EXPECT_THAT([&] { load_graph(scratch.path() / "c.graph"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("own folder")));
}

}  // namespace
}  // namespace strain
