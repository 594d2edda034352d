// Every optional pass keeps the results of generated graphs.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "compiler/cuda/device.h"
#include "compiler/function.h"
#include "generators/generator.h"
#include "graph/printer.h"
#include "targets/native/run_test.h"
#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

/// Runs the graph with no optional pass, and then with one more at a time. Each result must be
/// eager's: exactly, or within honest rounding where a pass may regroup a sum.
void check_each_pass(const Generated& test, Options options, std::set<std::string>& effective) {
  const Inputs inputs = make_inputs(test.graph);
  const std::vector<std::string> passes = optional_passes(options);
  for (size_t count = 0; count <= passes.size(); ++count) {
    options.disabled_passes.assign(passes.begin() + static_cast<int64_t>(count), passes.end());
    const std::string pass = count == 0 ? "none" : passes[count - 1];
    std::string last_stage;
    options.observer = [&](std::string_view stage, const std::function<std::string()>& show) {
      if (stage == "ptx") return;
      std::string now = show();
      if (stage == pass && now != last_stage) effective.insert(pass);
      last_stage = std::move(now);
    };
    const Outcome outcome = native::run_once(test.graph, inputs, options);
    const Verdict verdict = judge(test.graph, inputs, test.expected, outcome, Rigor::Thorough);
    if (verdict.is_finding())
      RC_FAIL("with " + pass + ": " + verdict.detail + "\n" + print_graph(test.graph));
  }
}

/// Returns the passes that changed some program.
std::set<std::string> check_passes(Options options, int graphs,
                                   std::vector<std::string> only = {}) {
  options.thresholds = Thresholds::least();
  // Eager LibTorch itself crashes on some uses of index_reduce.
  const GeneratorSettings settings{.only = std::move(only),
                                   .without = {"gradients", "index_reduce"},
                                   .supported = operator_names()};
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = graphs;
  parameters.disableShrinking = true;
  std::set<std::string> effective;
  const auto result = rc::detail::checkTestable(
      [&] {
        const auto seed = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>());
        check_each_pass(generate(settings, seed, 0), options, effective);
      },
      rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
  return effective;
}

TEST(EachPass, KeepsTheResultsOnTheHost) {
  std::vector<std::string> passes = optional_passes(interpreted());
  std::erase(passes, "reuse-versions");  // It changes no program.
  EXPECT_THAT(check_passes(interpreted(), 100), testing::IsSupersetOf(passes));
}

TEST(EachPass, KeepsTheResultsOnASimulatedGpu) {
  const Options options{.backend = Backend::Cuda, .device = cuda::make_simulator(false)};
  std::set<std::string> effective = check_passes(options, 12);
  // So few graphs may hold no reduction by chance.
  effective.merge(check_passes(options, 3, {"sum", "amax", "mul"}));
  EXPECT_THAT(effective, testing::IsSupersetOf({"split-reductions", "share-loops", "pack-accesses",
                                                "narrow-indices"}));
}

}  // namespace
}  // namespace strain::compiler
