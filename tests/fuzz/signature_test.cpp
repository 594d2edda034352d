#include "fuzz/campaign/signature.h"

#include <gmock/gmock.h>

#include "fuzz/campaign/recheck.h"
#include "fuzz/campaign/steering.h"
#include "graph/parser.h"

namespace strain {
namespace {

using Notes = std::map<std::string, std::string>;

const Notes in_vectorize = {{"pass", "vectorize"}};

Failure failure(Kind kind, const std::string& statements, const std::string& calls, Notes notes,
                const std::string& reason = "") {
  Verdict verdict{Verdict::Status::Finding, kind, reason};
  verdict.notes = std::move(notes);
  verdict.variable = "y";
  return {parse_graph("def graph(x, z):\n " + statements + "\n" + calls), verdict};
}

Signature signature(Kind kind, const std::string& statements,
                    const std::string& calls = "call(f32([2]), 1)", Notes notes = {},
                    const std::string& reason = "") {
  const auto [graph, verdict] = failure(kind, statements, calls, std::move(notes), reason);
  return signature_of(graph, verdict);
}

TEST(Signatures, OneOperatorThroughFillersIsOneBug) {
  const Signature known = signature(Kind::WrongValue, "a = amin.default(x)");
  EXPECT_TRUE(
      is_same_bug(known, signature(Kind::Mutation, "a = amin.default(x)\n add_.Tensor(x, a)")));
  EXPECT_FALSE(is_same_bug(known, signature(Kind::WrongValue, "a = cumsum.default(x, 0)")));
  EXPECT_FALSE(is_same_bug(known, signature(Kind::Stride, "a = amin.default(x)")));
}

TEST(Signatures, WithinAPassAWriteAndALargeSizeAreDifferentNeeds) {
  const Signature writes =
      signature(Kind::Mutation, "y = add_.Tensor(x, x)", "call(f32([2]), 1)", in_vectorize);
  const Signature large =
      signature(Kind::WrongValue, "y = add.Tensor(x, x)", "call(f32([70000]), 1)", in_vectorize);
  EXPECT_FALSE(is_same_bug(writes, large));
  EXPECT_FALSE(is_same_bug(large, writes));
}

TEST(Signatures, AViewWithAWrongLayoutIsOneBugWhateverMadeItsBase) {
  const Signature known = signature(Kind::Alias, "a = cumsum.default(x, 0)\n y = t.default(a)");
  EXPECT_TRUE(
      is_same_bug(known, signature(Kind::Alias, "a = sin.default(x)\n y = alias.default(a)")));
  EXPECT_FALSE(
      is_same_bug(known, signature(Kind::Alias, "a = t.default(x)\n y = cumsum.default(a, 0)")));
}

TEST(Signatures, WritesThroughDifferentViewsAreDifferentBugs) {
  EXPECT_FALSE(
      is_same_bug(signature(Kind::WrongValue, "a = unfold.default(x, 0, 1, 2)\n add_.Tensor(a, 1)"),
                  signature(Kind::WrongValue, "a = expand_as.default(x, x)\n add_.Tensor(a, 1)")));
}

TEST(Signatures, AMessageAloneIsNoEvidence) {
  const auto error = [](const std::string& statement) {
    return signature(Kind::Error, statement, "call(f32([2]), 1)", {}, "cannot lower OP");
  };
  EXPECT_TRUE(is_same_bug(error("a = sin.default(x)"), error("a = sin_.default(x)")));
  EXPECT_FALSE(is_same_bug(error("a = sin.default(x)"), error("a = cos.default(x)")));
}

TEST(Signatures, APassAloneIsNoEvidence) {
  const auto in_pass = [](Kind kind, const std::string& statement, const std::string& dtype) {
    return signature(kind, statement, "call(" + dtype + "([9]), 1)", in_vectorize);
  };
  const Signature fold = in_pass(Kind::Memory, "a = sum.default(x)", "f32");
  const Signature plain = in_pass(Kind::Memory, "a = add.Tensor(x, 1)", "f32");
  EXPECT_TRUE(is_same_bug(fold, in_pass(Kind::Memory, "a = matmul.default(x, x)", "i8")));
  EXPECT_TRUE(is_same_bug(plain, fold));
  EXPECT_FALSE(is_same_bug(fold, plain));
  const Signature bytes = in_pass(Kind::WrongValue, "a = min.default(x)", "u8");
  EXPECT_FALSE(is_same_bug(plain, bytes));
  EXPECT_FALSE(is_same_bug(bytes, in_pass(Kind::WrongValue, "a = min.default(x)", "f16")));
}

TEST(Signatures, StaleStateIsToldApartByWhatChangedBetweenCalls) {
  const auto stale = [](const std::string& last_call) {
    return signature(Kind::WrongValue, "a = mul.Tensor(x, z)", "call(f32([2]), 1.5)\n" + last_call,
                     {{"pass", "reuse-versions"}})
        .needs;
  };
  using testing::ElementsAre;
  EXPECT_THAT(stale("call(f32([3]), 2.5)"), ElementsAre("sizes change"));
  EXPECT_THAT(stale("call(f32([0]), 2.5)"), ElementsAre("a size becomes 0 or 1"));
  EXPECT_THAT(stale("call(f32([2]), 2.5)"), ElementsAre("numbers change"));
  EXPECT_THAT(stale("call(f32([2], offset=1), 1.5)"), ElementsAre("offsets change"));
}

TEST(Signatures, AGraphResemblesABugIfItHasAllThatTheBugNeeds) {
  const Signature known = signature(Kind::WrongValue, "a = amin.default(x)", "call(u8([2]), 1)");
  const auto is_like = [&](const std::string& call) {
    const auto [graph, verdict] =
        failure(Kind::WrongValue, "a = sin.default(z)\n b = amin.default(x)", call, {});
    return resembles(features_of(graph, verdict), known);
  };
  EXPECT_TRUE(is_like("call(i8([2]), f16([3]))"));
  EXPECT_FALSE(is_like("call(i32([2]), f16([3]))"));
}

TEST(Steering, APassIsMostlySwitchedOffOnlyWhileItsBugHidesOthers) {
  Finding finding{.id = "001", .variants = {{}}};
  finding.variants[0].verdict.notes["pass"] = "merge-axes";
  const std::map<std::string, double> usual = {{"merge_axes=False", 0.02}, {"fuse=False", 0.02}};
  EXPECT_EQ(option_shares(usual, {finding}, {{"001", 30}}, 10000), usual);
  EXPECT_EQ(option_shares(usual, {finding}, {{"001", 30}}, 100),
            (std::map<std::string, double>{{"merge_axes=False", 0.9}, {"fuse=False", 0.02}}));
}

TEST(Recheck, OnlyARunThatCouldShowAFailureCounts) {
  const Subject then{"inductor", "2.10.0", {{"isa", "avx512"}}, {"--sanitize", "--timeout", "9s"}};
  const auto shows = [&](Kind kind, const std::string& isa, std::vector<std::string> flags,
                         Promises promises = {}) {
    return can_show({"inductor", "2.14.1", {{"isa", isa}}, std::move(flags)}, promises, then,
                    {Verdict::Status::Finding, kind});
  };
  EXPECT_TRUE(shows(Kind::WrongValue, "avx512", {}));
  EXPECT_FALSE(shows(Kind::WrongValue, "avx2", then.flags));
  EXPECT_FALSE(shows(Kind::Memory, "avx512", {}));
  EXPECT_TRUE(shows(Kind::Timeout, "avx512", {"--timeout", "5s"}));
  EXPECT_FALSE(shows(Kind::Timeout, "avx512", {"--timeout", "60s"}));
  EXPECT_FALSE(shows(Kind::Stride, "avx512", then.flags, {.strides = false}));
}

TEST(Rates, ARarerFailureNeedsMoreCleanRuns) {
  EXPECT_EQ((Rate{10, 10}).runs_to_rule_out(), 6);
  // At one in five, 42 runs are all clean once in 10,000 times. The rest is for doubt of the rate.
  EXPECT_THAT((Rate{10, 50}).runs_to_rule_out(), testing::AllOf(testing::Gt(42), testing::Lt(70)));
  EXPECT_GT((Rate{0, 30}).runs_to_rule_out(), 1000);
}

}  // namespace
}  // namespace strain
