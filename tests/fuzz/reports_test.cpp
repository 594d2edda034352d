#include <gmock/gmock.h>

#include "fuzz/cli/flag_values.h"
#include "fuzz/replay.h"
#include "graph/parser.h"
#include "reports/text.h"

namespace strain {
namespace {

using testing::ElementsAre;

TEST(Replay, TheExpectationThatSaysMostWins) {
  const Graph graph = parse_graph(
      "def graph():\n return\ncall()\nexpect('agree', target='cpu')\nexpect('memory', "
      "target='cpu', fault='f')\n"
      "expect('value', target='inductor', release='2.7.1')\nexpect('stride', target='inductor', "
      "release='2.7.1', isa='avx2')");
  EXPECT_THAT(expected_verdicts(graph, {"cpu"}, {}), ElementsAre("agree"));
  EXPECT_THAT(expected_verdicts(graph, {"cpu"}, {"f"}), ElementsAre("memory"));
  EXPECT_THAT(expected_verdicts(graph, {"inductor", "2.7.1", {{"isa", "avx512"}}}, {}),
              ElementsAre("value"));
  EXPECT_THAT(expected_verdicts(graph, {"inductor", "2.7.1", {{"isa", "avx2"}}}, {}),
              ElementsAre("stride"));
  EXPECT_THAT(expected_verdicts(graph, {"inductor", "3.0"}, {}), ElementsAre());
  EXPECT_THAT(expected_verdicts(graph, {"interp"}, {}), testing::Contains("unsupported"));
}

Finding hostile_finding() {
  const Verdict verdict{Verdict::Status::Finding, Kind::Error, "<b>[x](y)", "\x1b[2J",
                        "```\n# out"};
  return {"001",
          {"cpu", "1", {}, {"--python", "a b'; rm x"}},
          {{verdict, std::make_shared<Graph>(parse_graph("def graph(x):\n add.Tensor(x, 1)"))}},
          {{"error", 2}}};
}

TEST(Reports, MessagesAndPathsStayText) {
  const std::string readme = finding_readme(hostile_finding(), {});
  EXPECT_THAT(readme, testing::StartsWith(R"(# \<b\>\[x\](y) in add)"));
  EXPECT_THAT(readme, testing::HasSubstr(R"(--python 'a b'\''; rm x')"));
  EXPECT_THAT(readme, testing::HasSubstr("````\n```\n# out\n````\n"));
  EXPECT_THAT(readme, testing::Not(testing::HasSubstr("\x1b")));
}

TEST(Reports, OnlyWellFormedCharactersAreShown) {
  EXPECT_EQ(printable("é 日本 😀\t\n"), "é 日本 😀\t\n");
  EXPECT_EQ(printable("\xff \xc0\x80 \xed\xa0\x80 \xc2\x9b \xe6\x97"),
            R"(\xff \xc0\x80 \xed\xa0\x80 \xc2\x9b \xe6\x97)");
  EXPECT_EQ(as_markdown_text("https://a.b www.c @d $e$"), R"(https\://a.b www\.c \@d \$e\$)");
}

TEST(Reports, ALongTimelineIsThinnedEvenly) {
  strain::Run run;
  for (int second = 1; second <= 10000; ++second) run.note({static_cast<double>(second), second});
  ASSERT_EQ(run.timeline.size(), 120);
  EXPECT_EQ(run.timeline.back().graphs, 10000);
  for (size_t i = 1; i < run.timeline.size(); ++i)
    EXPECT_LT(run.timeline[i].seconds - run.timeline[i - 1].seconds, 250);
}

TEST(Flags, ValuesAreReadOrRefused) {
  EXPECT_EQ(cli::parse_duration("1.5m"), Seconds(90));
  EXPECT_EQ(cli::parse_range("7"), std::pair(7, 7));
  EXPECT_EQ(cli::parse_shard("2/4"), std::pair(2, 4));
  for (const char* text : {"", "s", "-1s", "3 days", "nan", "1e30h"})
    EXPECT_THROW(cli::parse_duration(text), InputError);
  for (const char* text : {"0/2", "3/2", "1", "1/2/3"})
    EXPECT_THROW(cli::parse_shard(text), InputError);
}

}  // namespace
}  // namespace strain
