#include "targets/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "graph/files.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> native_targets = {"cpu", "interp", "cuda", "cuda-sim"};
constexpr std::array<std::string_view, 10> pytorch_targets = {
    "inductor", "inductor-sim", "aoti",     "aot_eager", "export",
    "iree",     "onnxruntime",  "openvino", "tensorrt",  "tvm"};
constexpr int64_t simulated_elements = 1 << 17;

fs::path variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The plain worker is built only where there is a GPU. The other one can say that there is none.
Command gpu_worker(bool sanitize) {
  const bool has_gpu = fs::exists("/dev/nvidiactl") || fs::exists("/dev/dxg");
  const fs::path plain = (has_gpu ? on_demand_program : sibling_program)("strain-plain-worker");
  Command command{{fs::exists(plain) ? plain : sibling_program(native_worker), "cuda"},
                  {{"ASAN_OPTIONS", "protect_shadow_gap=0"}}};
  if (!sanitize) return command;
  if (!is_on_path("compute-sanitizer")) {
    throw EnvironmentError(
        "--sanitize on cuda needs a GPU, and the CUDA Toolkit's compute-sanitizer on PATH. "
        "--target cuda-sim checks the same kernels without either");
  }
  // It reports on standard output, so the worker's replies take descriptor 3. Every thread would
  // have a report, and push the first out of the log. The worker checks its own calls.
  constexpr const char* script =
      "exec compute-sanitizer --tool memcheck --padding 256 --print-limit 1 "
      "--show-backtrace device --report-api-errors no \"$@\" 3>&1 >&2";
  command.words.insert(command.words.begin(), {"sh", "-c", script, "sh"});
  command.words.emplace_back("--under-sanitizer");
  return command;
}

TargetPlan plan_native(const TargetOptions& options) {
  const bool is_cuda = options.name.starts_with("cuda");
  if (options.device != "cpu" && !is_cuda)
    throw InputError(fmt::format("{} runs on the CPU only", options.name));
  TargetPlan plan{{{sibling_program(native_worker), options.name}}, {Seconds(is_cuda ? 120 : 30)}};
  plan.large_share = options.name == "cpu" || options.name == "interp" ? 0.01 : 0.02;
  if (options.name == "interp" || options.name == "cuda-sim")
    plan.large_elements = simulated_elements;
  if (options.sanitize && options.name != "cuda")
    plan.command.words[0] = on_demand_program("strain-checked-worker");
  if (options.name == "cuda") plan.command = gpu_worker(options.sanitize);
  for (const std::string& fault : options.faults) {
    plan.command.words.insert(plan.command.words.end(), {"--fault", fault});
  }
  return plan;
}

void check_device(const TargetOptions& options) {
  const bool is_iree = options.name == "iree";
  if (std::regex_match(options.device,
                       std::regex(is_iree ? R"(cpu|(cuda|rocm)(:\w+)?)" : "cpu|cuda")))
    return;
  throw InputError(fmt::format(
      "{} has no device '{}'. Choose {}", options.name, options.device,
      is_iree ? "cpu, cuda, rocm, or one of them with its architecture, as in cuda:sm_90"
              : "cpu or cuda"));
}

/// A Python file that binds `compile` is an adapter, whatever its permissions.
bool is_worker_program(const std::string& path) {
  if (!fs::is_regular_file(path) || access(path.c_str(), X_OK) != 0) return false;
  static const std::regex binds_compile(
      R"(^(def +compile\(|compile *[=:]|from .* import .*\bcompile\b))", std::regex::multiline);
  return !has_extension(path, ".py") || !std::regex_search(read_file(path), binds_compile);
}

bool is_file(const std::string& target) {
  return std::ranges::count(target_names(), target) == 0 &&
         (has_extension(target, ".py") || target.find('/') != std::string::npos ||
          is_worker_program(target));
}

TargetPlan plan_pytorch(const TargetOptions& options) {
  std::vector<std::string> arguments = {"serve", "--device", options.device};
  if (options.sanitize) arguments.emplace_back("--sanitize");
  if (options.python.empty()) arguments.emplace_back("--installed");
  if (options.timeout) arguments.push_back(fmt::format("--timeout={}", options.timeout->count()));
  arguments.insert(arguments.end(), {"--", options.name});
  TargetPlan plan{pytorch_adapter(options.python, arguments),
                  // The worker keeps each test's time itself. This is for its own start-up too.
                  {Seconds(600) + 4 * options.timeout.value_or(Seconds(0))},
                  true,
                  options.name == "iree" ? "mlir" : "python"};
  // These decompose and lower each operator by rules of its own.
  if (options.name.starts_with("inductor") || options.name == "aoti") plan.sample_share = 0.6;
  if (options.name == "export") plan.compile_options = {{"attention='math'", 0.5}};
  if (options.name == "inductor-sim") {
    if (options.device != "cpu")
      throw InputError(
          "inductor-sim simulates its GPU; a real one is --target inductor --device cuda");
    plan.large_elements = 2 * simulated_elements;
  }
  return plan;
}

}  // namespace

std::vector<std::string> TargetOptions::flags() const {
  const auto from_anywhere = [](const std::string& path) {
    return fs::absolute(path).lexically_normal().string();
  };
  std::vector<std::string> words = {"--target", is_file(name) ? from_anywhere(name) : name};
  if (!python.empty()) {
    const bool is_path = python.find('/') != std::string::npos;
    words.insert(words.end(), {"--python", is_path ? from_anywhere(python) : python});
  }
  if (device != "cpu") words.insert(words.end(), {"--device", device});
  for (const std::string& fault : faults) words.insert(words.end(), {"--fault", fault});
  if (sanitize) words.emplace_back("--sanitize");
  if (timeout) words.insert(words.end(), {"--timeout", fmt::format("{}s", timeout->count())});
  if (memory_mib != TargetOptions().memory_mib)
    words.insert(words.end(), {"--memory", std::to_string(memory_mib)});
  return words;
}

TargetPlan plan_target(const TargetOptions& options) {
  const bool is_native = is_native_target(options.name);
  if (!is_native && !options.faults.empty()) {
    throw InputError(
        "--fault plants a bug in our own compiler; use it with --target cpu or cuda-sim");
  }
  check_device(options);
  TargetPlan plan;
  if (is_native) {
    plan = plan_native(options);
  } else if (std::ranges::count(pytorch_targets, options.name) != 0) {
    plan = plan_pytorch(options);
  } else if (is_worker_program(options.name)) {
    plan.command.words = {fs::absolute(options.name)};
  } else if (has_extension(options.name, ".py")
                 ? fs::is_regular_file(options.name)
                 : std::regex_match(options.name, std::regex(R"(\w+)"))) {
    // Only the worker knows which back ends are registered with torch.compile.
    plan = plan_pytorch(options);
    plan.may_not_exist = true;
  } else {
    throw InputError(fmt::format(
        "there is no target '{}'. Choose one of {}, a back end of torch.compile, an adapter's .py "
        "file, or an executable that speaks the worker protocol",
        options.name, fmt::join(target_names(), ", ")));
  }
  if (options.timeout && !plan.isolates_plain_runs) plan.limits.time = *options.timeout;
  plan.limits.resident_bytes = options.memory_mib << 20;
  return plan;
}

std::vector<std::string> target_names() {
  std::vector<std::string> names(native_targets.begin(), native_targets.end());
  names.insert(names.end(), pytorch_targets.begin(), pytorch_targets.end());
  return names;
}

std::string name_of_target(const std::string& given) {
  if (!is_file(given)) return given;
  const fs::path whole = fs::absolute(given).lexically_normal();
  const fs::path near = whole.lexically_relative(fs::current_path());
  if (*near.begin() == "..") return whole;
  // Without a folder or an extension, it could be taken for a built-in target.
  return near.has_parent_path() || has_extension(near, ".py") ? near : "." / near;
}

bool is_same_target(const std::string& one, const std::string& other) {
  std::error_code missing;
  return name_of_target(one) == name_of_target(other) ||
         (is_file(one) && is_file(other) && fs::equivalent(one, other, missing));
}

bool compiles_programs(const std::string& name) {
  return name == "inductor" || name == "inductor-sim";
}

bool needs_gpu(const TargetOptions& options) {
  return options.name == "cuda" || options.name == "tensorrt" || options.device != "cpu";
}

bool is_native_target(const std::string& name) {
  return std::ranges::count(native_targets, name) != 0;
}

bool has_own_compiler() { return fs::exists(sibling_program(native_worker)); }

Command pytorch_adapter(const std::string& python, const std::vector<std::string>& arguments) {
  Command command{
      {python.empty() ? bundled_python() : python, source_folder() / "targets/python/main.py"}};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  return command;
}

fs::path source_folder() {
  const fs::path installed = sibling_program("../../share/strain").lexically_normal();
  return fs::exists(installed / "targets/python") ? installed : STRAIN_SOURCE_DIR;
}

std::string bundled_python() {
  const fs::path chosen = variable("STRAIN_PYTHON");
  return chosen.empty() ? built_in_path(STRAIN_PYTHON) : chosen.string();
}

fs::path cache_folder() {
  if (fs::path chosen = variable("STRAIN_CACHE"); !chosen.empty()) return chosen;
  const fs::path caches = variable("XDG_CACHE_HOME");
  return (caches.empty() ? variable("HOME") / ".cache" : caches) / "strain";
}

fs::path bundled_corpus() { return source_folder() / "corpus"; }

}  // namespace strain
