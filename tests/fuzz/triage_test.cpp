#include <gmock/gmock.h>

#include "fuzz/campaign/signature.h"
#include "fuzz/campaign/triage.h"
#include "fuzz/cli/flag_values.h"
#include "fuzz/replay.h"
#include "graph/parser.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain {
namespace {

using testing::ElementsAre;

Signature signature(Kind kind, const std::string& statements,
                    std::map<std::string, std::string> notes = {}) {
  Verdict verdict{Verdict::Status::Finding, kind};
  verdict.notes = std::move(notes);
  return signature_of({parse_graph("def graph(x):\n " + statements + "\ncall(f32([2]))"), verdict});
}

TEST(Signatures, OneBugThroughOtherViewsAndFillersIsOneFinding) {
  const Signature known = signature(Kind::WrongValue, "a = amin.default(x)");
  EXPECT_TRUE(is_same_bug(
      known,
      signature(Kind::Mutation, "t = t.default(x)\n a = amin.default(t)\n add_.Tensor(x, a)")));
  EXPECT_FALSE(is_same_bug(known, signature(Kind::WrongValue, "a = cumsum.default(x, 0)")));
  EXPECT_FALSE(is_same_bug(known, signature(Kind::Stride, "a = amin.default(x)")));
}

TEST(Signatures, AViewWithAWrongLayoutIsOneFindingWhateverMadeItsBase) {
  const auto wrong_alias = [](const std::string& statements) {
    Verdict verdict{Verdict::Status::Finding, Kind::Alias};
    verdict.variable = "y";
    return signature_of(
        {parse_graph("def graph(x):\n " + statements + "\ncall(f32([2]))"), verdict});
  };
  const Signature known = wrong_alias("a = cumsum.default(x, 0)\n y = t.default(a)");
  EXPECT_TRUE(is_same_bug(known, wrong_alias("a = sin.default(x)\n y = alias.default(a)")));
  EXPECT_FALSE(is_same_bug(known, wrong_alias("a = t.default(x)\n y = cumsum.default(a, 0)")));
}

TEST(Signatures, ABlamedPassGroupsWhateverItBreaks) {
  const Signature known = signature(Kind::WrongValue, "a = sin.default(x)", {{"pass", "fusion"}});
  EXPECT_TRUE(
      is_same_bug(known, signature(Kind::Memory, "a = sum.default(x)", {{"pass", "fusion"}})));
  EXPECT_FALSE(
      is_same_bug(known, signature(Kind::WrongValue, "a = sin.default(x)", {{"pass", "none"}})));
}

TEST(Steering, APassIsMostlySwitchedOffOnlyWhileItsBugHidesOthers) {
  Finding finding{.variants = {{}}, .hits = {{"value", 30}}};
  finding.variants[0].verdict.notes["pass"] = "merge-axes";
  const std::map<std::string, double> usual = {{"merge_axes=False", 0.02}, {"fuse=False", 0.02}};
  EXPECT_EQ(option_shares(usual, {finding}, 10000), usual);
  EXPECT_EQ(option_shares(usual, {finding}, 100),
            (std::map<std::string, double>{{"merge_axes=False", 0.9}, {"fuse=False", 0.02}}));
}

TEST(Signatures, StaleGuardsAreToldApartByWhatChangedBetweenCalls) {
  const auto stale = [](const std::string& last_call) {
    Verdict verdict{Verdict::Status::Finding, Kind::WrongValue};
    verdict.notes["pass"] = "reuse-versions";
    const std::string text = "def graph(x, n):\n a = mul.Tensor(x, n)\ncall(f32([2]), 1.5)\n";
    return signature_of({parse_graph(text + last_call), verdict}).group;
  };
  EXPECT_EQ(stale("call(f32([3]), 2.5)"), "guard on sizes");
  EXPECT_EQ(stale("call(f32([2]), 2.5)"), "guard on numbers");
  EXPECT_EQ(stale("call(f32([2], offset=1), 1.5)"), "guard on layouts");
}

TEST(Signatures, ErrorsThatNeedSharedInputsAreOneFindingWhateverTheySay) {
  const auto error = [](const std::string& message, const std::string& call) {
    const Graph graph = parse_graph("def graph(x, y):\n add_.Tensor(x, 1)\ncall(" + call + ")");
    return signature_of({graph, {Verdict::Status::Finding, Kind::Error, message}});
  };
  const std::string shared = "f32([2], storage='s'), f32([2], storage='s')";
  EXPECT_TRUE(is_same_bug(error("bad shape", shared), error("bad dimension", shared)));
  const std::string apart = "f32([2]), f32([2])";
  EXPECT_FALSE(is_same_bug(error("bad shape", apart), error("bad dimension", apart)));
}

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
          {"error"},
          {"cpu", "1", {}, {"--python", "a b'; rm x"}},
          {{verdict, "reduced.graph", {"add"}}},
          {{"error", 2}}};
}

TEST(Reports, MessagesAndPathsStayText) {
  const std::string readme = finding_readme(hostile_finding(), "graph", {});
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

TEST(Reports, AFindingSurvivesBeingStored) {
  const nlohmann::json stored = finding_to_json(hostile_finding());
  EXPECT_EQ(finding_to_json(finding_from_json(stored)), stored);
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
