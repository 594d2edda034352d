#include <gmock/gmock.h>

#include "tests/oracle/harness.h"

namespace strain {
namespace {

using testing::HasSubstr;

/// Each has `honest` and `wrong` as flat stand-ins for a compiler. A leading space indents a line.
struct Case {
  std::string name;
  std::string source;
  std::string honest;
  std::string wrong;
  std::string kind;
  std::string call;
};

std::ostream& operator<<(std::ostream& out, const Case& c) { return out << c.name; }

class Extensions : public testing::TestWithParam<Case> {};

TEST_P(Extensions, AreJudged) {
  const Case& c = GetParam();
  const Verdict honest = verdict_on(c.source, c.honest, c.call);
  EXPECT_EQ(honest.word(), "agree") << honest.detail << honest.reason;
  EXPECT_EQ(verdict_on(c.source, c.wrong, c.call).word(), c.kind);
}

INSTANTIATE_TEST_SUITE_P(
    All, Extensions,
    testing::Values(
        Case{"no_grad", "with no_grad():; a = sin(x);b = mul(a, x);return b",
             "d = detach(x);a = sin(d);b = mul(a, x);return b", "a = sin(x);b = mul(a, x);return b",
             "gradient", "f32([40], grad=True)"},
        Case{"autocast", "with autocast(bf16):; a = mm(x, x);return a",
             "m = mm(x, x);a = to(m, bf16);return a", "a = mm(x, x);return a", "dtype",
             "f32([9, 9], range=[1, 2])"},
        Case{"autocast_off", "with autocast(bf16), autocast(None):; a = mm(x, x);return a",
             "a = mm(x, x);return a", "h = to(x, bf16);m = mm(h, h);a = to(m, f32);return a",
             "value", "f32([9, 9])"},
        Case{"cond",
             "def t():; a = sin(x); return a;def f():; b = cos(x); return b;c = cond(t, f, "
             "y);return c",
             "c = cos(x);return c", "c = sin(x);return c", "value",
             "f32([9]), bool([], values=[False])"},
        Case{"while_loop",
             "def go(a):; s = amax(a); g = lt(s, 20); return g;def step(b):; c = mul(b, 2); return "
             "c;"
             "d = while_loop(go, step, x);return d",
             "d = mul(x, 8);return d", "d = mul(x, 4);return d", "value",
             "f32([2], values=[1, 3])"},
        Case{"vmap", "def f(a):; b = dot(a, y); return b;c = vmap(f, x, in_dims=1);return c",
             "c = matmul(y, x);return c", "c = matmul(x, y);return c", "value",
             "f32([5, 5]), f32([5])"},
        Case{"grad", "def f(a):; b = tanh(a); c = sum(b); return c;g = grad(f, x);return g",
             "c = cosh(x);g = pow(c, -2);return g", "c = cosh(x);g = pow(c, -2.001);return g",
             "value", "f32([200])"},
        Case{"jvp", "def f(a):; b = tanh(a); return b;v, t = jvp(f, x, y);return t",
             "c = cosh(x);s = mul(c, c);t = div(y, s);return t",
             "c = cosh(x);s = pow(c, 2.001);t = div(y, s);return t", "value",
             "f32([200]), f32([200])"},
        Case{"custom_op", "def f(a):; mul_(a, 2); return;custom_op(f, x, mutates=[0]);return",
             "add_(x, x);return", "return", "mutation", "f32([9])"},
        Case{"function",
             "s = sin(x);def forth(a):; b = round(a); return b;def back(c, d, g):; return g;"
             "r = function(forth, back, s);e = exp(r);return e",
             "s = sin(x);q = round(s);p = detach(q);o = detach(s);n = sub(s, o);r = add(p, n);e = "
             "exp(r);return e",
             "s = sin(x);r = round(s);e = exp(r);return e", "gradient",
             "f32([40], step=1, grad=True)"},
        Case{"numbers", "n = size(x, 0);r = python.round(n, -1);a = div(x, r);return a",
             "a = mul(x, 0.05);return a", "a = div(x, 17);return a", "value", "f32([17])"},
        Case{"complex", "a = div(x, y);return a",
             "c = conj(y);n = mul(x, c);m = abs(y);s = mul(m, m);a = div(n, s);return a",
             "c = conj(y);a = div(x, c);return a", "value", "complex64([300]), complex64([300])"},
        Case{"float8", "a = to(x, float8_e4m3fn);b = to(a, f32);return b", "b = clone(x);return b",
             "a = to(x, float8_e5m2);b = to(a, f32);return b", "value", "f32([50], step=0.25)"}));

Graph with_option(Graph graph, const std::string& name, Argument value) {
  set_keyword(graph.options, name, std::move(value));
  return graph;
}

/// The target draws from another seed.
Verdict verdict_on_draws(const std::string& source, const std::string& compiled,
                         bool promises_stream = false) {
  const std::string call = "f32([2000], range=[-2, 2], step=0.25, grad=True)";
  Outcome outcome = eager_outcome(with_option(graph_of(compiled, call), "seed", {int64_t{7}}));
  outcome.has_eager_draws = promises_stream;
  return judge_outcome(with_option(graph_of(source, call), "seed", {int64_t{1}}), outcome);
}

TEST(RandomOperators, MayDrawAnythingThatFollowsTheirLaws) {
  for (const std::string draw : {"rand([2000])", "randn([2000])", "randint(-3, 9, [2000])",
                                 "randperm(2000)", "dropout(x, 0.3, True)"}) {
    const std::string source = "r = " + draw + ";a = mul(r, 3);return r, a";
    EXPECT_NE(verdict_on_draws(source, source).status, Verdict::Status::Finding) << draw;
    EXPECT_EQ(verdict_on_draws(source, source, true).word(), "value") << draw;
  }
}

TEST(RandomOperators, AreHeldToTheirLaws) {
  const std::string two = "a = rand([2000]);b = rand([2000]);return a, b";
  EXPECT_EQ(verdict_on_draws(two, two).word(), "agree");
  const auto detail = [&](const std::string& second) {
    return verdict_on_draws(two, "a = rand([2000]);" + second + ";return a, b").detail;
  };
  EXPECT_THAT(detail("b = clone(a)"), HasSubstr("it repeats a"));
  EXPECT_THAT(detail("b = randn([2000])"), HasSubstr("out of its range"));
  EXPECT_THAT(detail("b = mul(a, a)"), HasSubstr("should be"));
}

TEST(RandomOperators, DropoutScalesAndKeepsItsMask) {
  const std::string source = "e = exp(x);d = dropout(e, 0.5, True);return d";
  EXPECT_EQ(verdict_on_draws(source, source).word(), "agree");
  const std::string drawn = "e = exp(x);c = dropout(e, 0.5, True);";
  EXPECT_EQ(verdict_on_draws(source, drawn + "d = mul(c, 0.5);return d").word(), "value");
  EXPECT_EQ(verdict_on_draws(source, "e = exp(x);d = mul(e, 2);return d").word(), "value");
  const std::string another_mask =
      "o = dropout(e, 0.5, True);p = detach(o);z = sub(o, p);f = detach(c);d = add(f, z);return d";
  EXPECT_EQ(verdict_on_draws(source, drawn + another_mask).word(), "gradient");
}

TEST(RandomOperators, DoNotRepeatEagersMaskOfAnEmptyTensor) {
  const std::string empty = "e = slice(x, 0, 0, 0);";
  const Verdict verdict = verdict_on_draws(empty + "_, m = native_dropout(e, 0.5, True);return m",
                                           empty + "m = detach(e);return m");
  EXPECT_EQ(verdict.reason, "eager gives an empty result the wrong shape or dtype");
}

TEST(Errors, AreNoFindingWhereABackwardPassGoesThroughAnEarlierCall) {
  const std::string text =
      "w = buffer(f32([1]))\ndef graph(x):\n y = add_(w, x)\n return y\ncall(f32([], grad=True))\n";
  const Outcome error{Outcome::Status::Error};
  EXPECT_EQ(judge_outcome(parse_graph(text), error).word(), "error");
  EXPECT_EQ(judge_outcome(parse_graph(text + "call(f32([], grad=True))"), error).word(),
            "undecided");
}

TEST(Refusals, AreToBeRepeatedByTheTarget) {
  const Graph graph = graph_of("a = select.int(x, 0, 9);return a", "f32([4])");
  const Graph refused = with_option(graph, "refused", {true});
  EXPECT_THROW(eager_outcome(graph), InputError);
  EXPECT_EQ(judge_outcome(refused, {Outcome::Status::Error}).word(), "agree");
  EXPECT_EQ(judge_outcome(refused, {Outcome::Status::Memory}).word(), "memory");
  const Verdict answered = judge_outcome(refused, {Outcome::Status::Finished});
  EXPECT_EQ(answered.kind, Kind::MissingError);
  EXPECT_EQ(answered.notes.at("cause"), "an answer to a position out of range in views");
}

TEST(Refusals, ThatEndTheProcessShareACauseOnlyIfTheTargetThrew) {
  const Graph graph = graph_of("a = select.int(x, 0, 9);return a", "f32([4])");
  const Graph refused = with_option(graph, "refused", {true});
  Outcome died{Outcome::Status::Crash, "signal SIGABRT"};
  EXPECT_FALSE(judge_outcome(refused, died).notes.contains("cause"));
  died.log = "terminate called after throwing an instance of 'std::runtime_error'";
  EXPECT_EQ(judge_outcome(refused, died).notes.at("cause"),
            "an uncaught exception for a position out of range");
  const Graph valid = graph_of("a = select.int(x, 0, 1);return a", "f32([4])");
  EXPECT_FALSE(judge_outcome(valid, died).notes.contains("cause"));
}

TEST(Refusals, HideNoOperatorFromItsChecks) {
  const Graph graph =
      graph_of("a = select.int(x, 0, 9);b = from_file.default('secret');return b", "f32([4])");
  EXPECT_THROW(eager_outcome(with_option(graph, "refused", {true})), InputError);
}

}  // namespace
}  // namespace strain
