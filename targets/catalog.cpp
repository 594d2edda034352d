#include "targets/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> native_targets = {"cpu", "interp", "cuda", "cuda-sim"};
constexpr std::array<std::string_view, 3> pytorch_targets = {"inductor", "aot_eager", "export"};

/// ./strain builds the plain worker only where there is a GPU. The other one can say so as well.
Command gpu_worker(bool sanitize) {
  const fs::path plain = sibling_program("strain-plain-worker");
  Command command{{fs::exists(plain) ? plain : sibling_program("strain-native-worker"), "cuda"},
                  {{"ASAN_OPTIONS", "protect_shadow_gap=0"}}};
  if (!sanitize) return command;
  if (!is_on_path("compute-sanitizer")) {
    throw EnvironmentError(
        "--sanitize on cuda needs a GPU, and the CUDA Toolkit's compute-sanitizer on PATH. "
        "--target cuda-sim checks the same kernels without either");
  }
  // Its report would otherwise go to standard output, which the protocol has.
  command.words.insert(command.words.begin(), {"compute-sanitizer", "--tool", "memcheck",
                                               "--padding", "256", "--log-file", "/dev/stderr"});
  command.words.emplace_back("--under-sanitizer");
  return command;
}

TargetPlan plan_native(const TargetOptions& options) {
  const bool is_cuda = options.name.starts_with("cuda");
  if (options.device != "cpu" && !is_cuda)
    throw InputError(fmt::format("{} runs on the CPU only", options.name));
  TargetPlan plan{{{sibling_program("strain-native-worker"), options.name}},
                  {Seconds(is_cuda ? 120 : 30)}};
  if (options.sanitize) plan.command.words[0] = sibling_program("strain-checked-worker");
  if (options.name == "cuda") plan.command = gpu_worker(options.sanitize);
  for (const std::string& fault : options.faults) {
    plan.command.words.insert(plan.command.words.end(), {"--fault", fault});
  }
  return plan;
}

TargetPlan plan_pytorch(const TargetOptions& options) {
  std::vector<std::string> arguments = {"serve", options.name, "--device", options.device};
  if (options.sanitize) arguments.emplace_back("--sanitize");
  TargetPlan plan{pytorch_adapter(options.python, arguments), {Seconds(600)}, true, "python"};
  if (options.name == "export") plan.compile_options = {{"attention='math'", 0.5}};
  if (options.name == "inductor") {
    plan.compile_options = {{"cpp__simdlen=256", 0.1},
                            {"cpp__enable_tiling_heuristics=False", 0.1}};
  }
  return plan;
}

}  // namespace

std::vector<std::string> TargetOptions::flags() const {
  std::vector<std::string> words = {"--target", name};
  if (!python.empty()) words.insert(words.end(), {"--python", python});
  if (device != "cpu") words.insert(words.end(), {"--device", device});
  for (const std::string& fault : faults) words.insert(words.end(), {"--fault", fault});
  if (sanitize) words.emplace_back("--sanitize");
  return words;
}

TargetPlan plan_target(const TargetOptions& options) {
  const bool is_native = is_native_target(options.name);
  if (!is_native && !options.faults.empty()) {
    throw InputError(
        "--fault plants a bug in our own compiler; use it with --target cpu or cuda-sim");
  }
  TargetPlan plan;
  if (is_native) {
    plan = plan_native(options);
  } else if (std::ranges::count(pytorch_targets, options.name) != 0) {
    plan = plan_pytorch(options);
  } else if (fs::is_regular_file(options.name) && access(options.name.c_str(), X_OK) == 0) {
    plan.command.words = {fs::absolute(options.name)};
  } else {
    throw InputError(
        fmt::format("there is no target '{}'. Choose one of {}, or an executable that speaks the "
                    "worker protocol",
                    options.name, fmt::join(target_names(), ", ")));
  }
  if (options.timeout) plan.limits.time = *options.timeout;
  plan.limits.resident_bytes = options.memory_mib << 20;
  return plan;
}

std::vector<std::string> target_names() {
  std::vector<std::string> names(native_targets.begin(), native_targets.end());
  names.insert(names.end(), pytorch_targets.begin(), pytorch_targets.end());
  return names;
}

bool is_native_target(const std::string& name) {
  return std::ranges::count(native_targets, name) != 0;
}

Command pytorch_adapter(const std::string& python, const std::vector<std::string>& arguments) {
  Command command{
      {python.empty() ? STRAIN_PYTHON : python, STRAIN_SOURCE_DIR "/targets/python/main.py"}};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  return command;
}

fs::path sibling_program(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

fs::path source_folder() { return STRAIN_SOURCE_DIR; }

fs::path bundled_corpus() { return source_folder() / "corpus"; }

}  // namespace strain
