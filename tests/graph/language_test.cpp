#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "graph/builtins.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/verifier.h"

namespace strain {
namespace {

using testing::HasSubstr;

constexpr std::string_view everything = R"(# strain 1
# A comment that stays.
options(dynamic=True, mode="max-autotune")
recordings("weights.safetensors")

w = parameter(f32([2], values="w", grad=True), subclass=True)
b = buffer(i8([], values=[-128]))

def graph(x, y, n):
    t = transpose.int(x, 1, 2)
    values, _ = sort(t, dim=0)
    c = tensor([[1.5, -inf], [nan, -0.0]], bf16)
    graph_break()
    mul_(y, 1e-05)
    i = index(values, [None, y])
    return i, c

call(f32([8, 5, 3], strides=[1, 9, 45], offset=3, storage="s"), x, 2)
call(f16([1], range=[0.5, 2], step=0.25, edges=True, seed=7), bool([2], values=[True, False]), None)

expect(["value", "mutation"], target="inductor", release="2.14.1", isa="avx512")
)";

std::string error_of(const std::string& text) {
  try {
    verify(parse_graph(text));
  } catch (const InputError& error) {
    return error.in_file("g").what();
  }
  return "no error";
}

std::string with_call(const std::string& arguments) {
  return "def graph(x, y):\n    return x\ncall(" + arguments + ")\n";
}

TEST(Language, PrintsWhatItParsed) {
  const Graph graph = parse_graph(everything);
  verify(graph);
  EXPECT_EQ(print_graph(graph), everything);
  EXPECT_EQ(operator_count(graph), 4);
}

TEST(Language, ReadsFilesAsPeopleSaveThem) {
  const Graph plain = parse_graph(
      "def graph(x):\n    y = sum(x, [0, 1])\n    return y\ncall(f32([2, 3], storage=\"s\"))");
  EXPECT_EQ(
      plain,
      parse_graph("\xEF\xBB\xBF# strain 1\r\ndef graph(x,):\r\n\ty = sum(x,  # \xE5\x92\x8C\r\n"
                  "  (0, 1,),)\r\n\r\n\treturn (y,)\r\ncall(f32((2, 3), storage='s'),)\r\n"));
}

TEST(Language, SyntaxErrorsNameLineColumnAndCause) {
  EXPECT_EQ(error_of("def graph(x):\n    y = add(x, 1\n"), "g:2:12: this bracket is never closed");
  EXPECT_EQ(error_of("def graph(x):\n    y = add(x 1)\n"),
            "g:2:15: expected ',' or ')', found '1'");
  EXPECT_EQ(error_of("def graph(x):\n    y = x * 2\n"), "g:2:11: unexpected character '*'");
  EXPECT_THAT(error_of("def graph(x):\n    y = neg(neg(x))\n"),
              HasSubstr("2:13: calls do not nest"));
  EXPECT_THAT(error_of("def graph(f32):\n"), HasSubstr("1:11: 'f32' is reserved"));
  EXPECT_THAT(error_of("# strain 3\nanything $"), HasSubstr("format version 3"));
  EXPECT_THAT(error_of(""), HasSubstr("expected 'def graph(...):'"));
  EXPECT_THAT(error_of(with_call("99999999999999999999, 1")), HasSubstr("does not fit in 64 bits"));
  EXPECT_THAT(error_of(with_call(std::string(1000, '['))), HasSubstr("nest more than"));
}

TEST(Language, VerifierChecksNames) {
  EXPECT_EQ(error_of("def graph(x):\n    y = add(x, z)\n"), "g:2:16: 'z' is not defined");
  EXPECT_EQ(error_of("def graph(x):\n    x = neg(x)\n"), "g:2:9: 'x' is assigned twice");
  EXPECT_THAT(error_of("def graph(x):\n    return x\n"), HasSubstr("never called"));
  EXPECT_THAT(error_of("def graph():\n    c = tensor([[1], []], i8)\n"),
              HasSubstr("equal lengths"));
}

TEST(Language, VerifierChecksCalls) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1", "takes 2 arguments, and this call gives 1"},
      {"f32([2], strides=[1, 1]), 1", "2 strides for 1 dimensions"},
      {"f32([2], strides=[-1]), 1", "a stride is negative"},
      {"f32([2], values=[1]), 1", "1 values for 2 elements"},
      {"u8([1], values=[256]), 1", "256 does not fit in u8"},
      {"i32([1], values=[0.5]), 1", "0.5 is not a value of i32"},
      {"i32([1], grad=True), 1", "only floating tensors have gradients"},
      {"f32([1], range=[2, 1]), 1", "low end is above"},
      {"f32([1], range=[0.1, 0.2], step=1), 1", "no multiple of the step"},
      {"f32([1], storage='s'), i32([1], storage='s')", "already holds f32"},
      {"f32([4000000000, 4000000000, 4000000000]), 1", "more than 8 GiB"},
      {"f32([2], strides=[9223372036854775807]), 1", "more than 8 GiB"},
      {"y, f32([1])", "not an earlier tensor"},
      {"f32([1], stride=[1]), 1", "unknown keyword 'stride'"},
  };
  for (const auto& [arguments, cause] : cases)
    EXPECT_THAT(error_of(with_call(arguments)), HasSubstr(cause));
}

/// What `call`, such as "python.mod(-7, 2)", gives.
std::string computed(const std::string& call) {
  const Statement statement = parse_graph("def graph():\n " + call).statements.at(0);
  std::vector<Number> numbers;
  std::ranges::transform(statement.arguments, std::back_inserter(numbers),
                         [](const Argument& argument) { return *number_of(argument); });
  try {
    return print_number(find_builtin(statement)->compute(numbers));
  } catch (const InputError&) {
    return "raises";
  }
}

TEST(Language, ArithmeticIsPythons) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"floordiv(-7, 2)", "-4"},
      {"floordiv(1, 0.1)", "9.0"},
      {"add(True, True)", "2"},
      {"floordiv(1, 0)", "raises"},
      {"mul(4611686018427387904, 2)", "raises"},
      {"python.mod(-7, 2)", "1"},
      {"python.mod(7.5, -2)", "-0.5"},
      {"python.truediv(1, 2)", "0.5"},
      {"python.pow(-2, 3)", "-8"},
      {"python.pow(2, -1)", "0.5"},
      {"python.pow(-1, 1001)", "-1"},
      {"python.pow(-8, 0.5)", "raises"},
      {"python.pow(2, 64)", "raises"},
      {"python.round(2.5)", "2"},
      {"python.round(2.675, 2)", "2.67"},
      {"python.round(25, -1)", "20"},
      {"python.round(-35, -1)", "-40"},
      {"python.round(35.0, -1)", "40.0"},
      {"python.min(1, 1.0)", "1"},
      {"python.max(1, 1.5)", "1.5"},
      {"python.lt(9007199254740992.0, 9007199254740993)", "True"},
      {"math.floor(-0.5)", "-1"},
      {"math.sqrt(-1)", "raises"},
      {"math.log(0)", "raises"},
  };
  for (const auto& [call, result] : cases) EXPECT_EQ(computed(call), result) << call;
}

constexpr std::string_view with_extensions = R"(# strain 2
options(autocast=f16, seed=3)

def graph(x, n):
    with no_grad():
        a = neg(x)
        with autocast(None):
            def if_true(b):
                with inference_mode():
                    c = add(b, a)
                return c
            def if_false(d):
                return d
            e = cond(if_true, if_false, n, a)
    m = python.round(n, -1)
    f = to(e, torch.complex64)
    return f, m

call(float8_e5m2([2]), 17)
)";

TEST(Language, ExtensionsSurvivePrintingAndTakeVersion2) {
  const Graph graph = parse_graph(with_extensions);
  verify(graph);
  EXPECT_EQ(print_graph(graph), with_extensions);
}

TEST(Language, NewWordsMayStillNameVariables) {
  const Graph graph = parse_graph(
      "def graph(complex64, math):\n with = add(complex64, math)\n cond = neg(with)\n return cond\n"
      "call(f32([1]), 2)");
  verify(graph);
  EXPECT_TRUE(print_graph(graph).starts_with("# strain 1\n"));
  EXPECT_EQ(graph.statements[0].arguments[0], variable("complex64"));
}

TEST(Language, MistakesInBlocksAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {" def f(a):\n  return a\n y = checkpoint(f, x)\n return a", "'a' is not defined here"},
      {" def f(a):\n  return x\n y = custom_op(f, x)", "'x' is not defined here"},
      {" def f(a):\n  return a\n y = neg(x)", "must be the first arguments"},
      {" def f(a):\n  return a\n return x", "must be the first arguments"},
      {" def f(a):\n  return a\n y = cond(f, x)", "cond(if_true, if_false"},
      {" with no_grads():\n  y = neg(x)", "did you mean 'no_grad'"},
      {" with autocast(f32):\n  y = neg(x)", "with autocast(f16)"},
      {" no_grad()", "with no_grad():"},
      {" y = math.sqr(2)", "did you mean 'sqrt'"},
  };
  for (const auto& [body, cause] : cases)
    EXPECT_THAT(error_of("def graph(x):\n" + body + "\ncall(f32([1]))"), HasSubstr(cause));
}

Argument arbitrary_argument(int depth) {
  switch (*rc::gen::inRange(0, depth > 0 ? 8 : 7)) {
    case 0: return {};
    case 1: return {*rc::gen::arbitrary<bool>()};
    case 2: return {*rc::gen::arbitrary<int64_t>()};
    case 3: return {std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()))};
    case 4: return {*rc::gen::arbitrary<std::string>()};
    case 5: return {*rc::gen::elementOf(all_dtypes)};
    case 6: return variable("v" + std::to_string(*rc::gen::inRange(0, 9)));
    default: break;
  }
  Argument::List list(*rc::gen::inRange(0, 4));
  for (Argument& item : list) item = arbitrary_argument(depth - 1);
  return {list};
}

TEST(Language, AnyArgumentSurvivesPrintingAndParsing) {
  EXPECT_TRUE(rc::check([] {
    Graph graph;
    graph.statements = {{{"y"}, "op", "", {arbitrary_argument(3)}, {{"k", arbitrary_argument(3)}}}};
    RC_ASSERT(parse_graph(print_graph(graph)) == graph);
  }));
}

TEST(Language, ACommentCannotBecomeCode) {
  Graph graph;
  graph.comments = {"one\ncall(1)\rcall(2)"};
  EXPECT_TRUE(parse_graph(print_graph(graph)).calls.empty());
}

}  // namespace
}  // namespace strain
