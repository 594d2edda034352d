#include "fuzz/gpu_check.h"

#include <fmt/format.h>

#include "fuzz/checker.h"
#include "graph/parser.h"

namespace strain {
namespace {

struct Sample {
  const char* name;
  const char* text;
};

/// TF32 or a rounded partial sum would put the products far outside their envelopes.
constexpr std::array<Sample, 3> samples = {{
    {"products in full precision",
     "def graph(a, b, c, d):\n    x = mm(a, b)\n    y = mm(c, d)\n    return x, y\n"
     "call(f32([64, 256]), f32([256, 64]), bf16([16, 4096]), bf16([4096, 16]))\n"},
    {"a convolution and long reductions",
     "def graph(x, w):\n    c = conv2d.default(x, w)\n    s = softmax(c, 1)\n    t = sum(c)\n"
     "    return s, t\ncall(f32([4, 16, 33, 33]), f32([16, 16, 3, 3], range=[-0.2, 0.2]))\n"},
    {"atomics and an unaligned input",
     "def graph(x, i, u):\n    y = index_add(x, 0, i, u)\n    return y\n"
     "call(f32([7], offset=1), i64([999], range=[0, 6]), f32([999]))\n"},
}};

void check_target(const TargetOptions& options, std::vector<GpuCheck>& checks) {
  try {
    Checker checker(options);
    checker.prove_that_failures_show();
    checks.push_back({options.name, true, "it starts, and a planted bug shows"});
    for (const Sample& sample : samples) {
      Graph graph = parse_graph(sample.text);
      const Verdict verdict = checker.confirm(graph);
      checks.push_back({fmt::format("{}, {}", options.name, sample.name),
                        verdict.status == Verdict::Status::Agree,
                        fmt::format("{} {}", verdict.word(),
                                    verdict.is_finding() ? verdict.detail : verdict.reason)});
    }
  } catch (const EnvironmentError& error) {
    checks.push_back({options.name, false, error.what()});
  }
}

}  // namespace

std::vector<GpuCheck> check_gpu(const std::string& python) {
  constexpr Seconds limit{60};
  std::vector<GpuCheck> checks;
  check_target({.name = "cuda", .timeout = limit}, checks);
  check_target({.name = "inductor", .python = python, .device = "cuda", .timeout = limit}, checks);
  return checks;
}

}  // namespace strain
