#include "targets/native/settings.h"

#include <thread>

#include "compiler/cuda/device.h"
#include "compiler/faults/faults.h"
#include "compiler/function.h"
#include "targets/native/run_test.h"

namespace strain::native {

using compiler::Backend;

compiler::Options options_for(const std::string& target, const std::vector<std::string>& faults,
                              bool is_under_sanitizer) {
  compiler::Options options;
  if (target == "interp") {
    options.backend = Backend::Interpreter;
  } else if (target == "cuda" || target == "cuda-sim") {
    options.backend = Backend::Cuda;
  } else if (target != "cpu") {
    throw InputError("our compiler has no target '" + target + "'");
  }
  compiler::plant_faults(faults, options);
  if (target == "cuda") options.device = compiler::cuda::open_gpu(!is_under_sanitizer);
  if (target == "cuda-sim") options.device = compiler::cuda::make_simulator();
  return options;
}

std::map<std::string, double> option_shares(const compiler::Options& options) {
  // A GPU's warps, blocks and packs are most of its back end, and need large tensors otherwise.
  std::map<std::string, double> shares = {
      {"as_if_large=True", options.backend == Backend::Cuda ? 0.5 : 0.3}};
  if (options.backend != Backend::Interpreter) shares["opt_level=2"] = 0.05;
  if (options.backend == Backend::Cpu) {
    const unsigned too_many = std::min(std::thread::hardware_concurrency() + 3, 256U);
    shares.insert(
        {{"threads=2", 0.1}, {"threads=3", 0.25}, {"threads=" + std::to_string(too_many), 0.05}});
  }
  for (const std::string& pass : compiler::optional_passes(options))
    shares[option_of_pass(pass) + "=False"] = 0.02;
  return shares;
}

}  // namespace strain::native
