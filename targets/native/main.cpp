// The worker of our compiler's targets.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "compiler/cpu/jit.h"
#include "compiler/cuda/device.h"
#include "compiler/cuda/nvrtc.h"
#include "compiler/faults/faults.h"
#include "compiler/function.h"
#include "process/codec.h"
#include "process/serve.h"
#include "targets/native/record_launches.h"
#include "targets/native/run_test.h"
#include "targets/native/sanitizer_options.h"
#include "targets/native/settings.h"

extern "C" const char* __asan_default_options() { return strain::native::sanitizer_options; }

namespace strain::native {
namespace {

constexpr std::string_view usage =
    "usage: strain-native-worker cpu|interp|cuda|cuda-sim [--under-sanitizer] [--fault NAME]...";

compiler::Options parse_options(const std::vector<std::string>& words) {
  std::vector<std::string> faults;
  bool is_under_sanitizer = false;
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "--under-sanitizer") {
      is_under_sanitizer = true;
    } else if (words[i] == "--fault" && i + 1 < words.size()) {
      faults.push_back(words[++i]);
    } else {
      throw InputError(std::string(usage));
    }
  }
  return options_for(words[0], faults, is_under_sanitizer);
}

Message hello(const compiler::Options& options) {
  Message reply;
  Json& header = reply.header;
  header["protocol"] = protocol_version;
  header["release"] = STRAIN_VERSION;
  header["batch"] = 1;
  header["requests"] = Json::array({"blame", "emit"});
  if (options.device != nullptr) {
    header["facts"] = {{"device", options.device->name()},
                       {"nvrtc", compiler::cuda::nvrtc_version()}};
    header["requests"].push_back("launches");
  } else {
    header["facts"] = {{"isa", compiler::host_cpu().isa},
                       {"llvm", compiler::host_cpu().llvm_version}};
  }
  if (compiler::is_sanitized()) header["facts"]["sanitizer"] = "address";
  for (const compiler::ExtraPass& fault : compiler::faults())
    header["faults"].push_back(fault.pass.name);
  header["operators"] = compiler::operator_names();
  header["gradients"] = false;
  for (const Extension extension : compiler::supported_extensions)
    header["extensions"][name_of(extension)] = extension == Extension::Numbers ? 0.02 : 0;
  header["option_names"] = Json::array();
  header["options"] = option_shares(options);
  return reply;
}

Message run(Message& request, const compiler::Options& options) {
  Message reply;
  Json& outcomes = reply.header["outcomes"] = Json::array();
  for (const Json& json : request.header.at("tests")) {
    const Test test = decode_test(json, request.blobs);
    outcomes.push_back(
        encode_outcome(run_test(test.graph, test.inputs, options), reply.blobs, test.inputs));
  }
  return reply;
}

compiler::Options in_interpreter(compiler::Options options) {
  options.backend = compiler::Backend::Interpreter;
  options.device = nullptr;
  options.disabled_passes = compiler::optional_passes(options);
  std::erase_if(options.extra_passes, [&](const compiler::ExtraPass& extra) {
    return std::ranges::count(compiler::stage_names(options), extra.after) == 0;
  });
  return options;
}

/// Each variant runs one more optional pass, and is named after it. For CUDA the interpreter goes
/// first, which tells a bug in its kernels from one in a decomposition.
std::vector<std::pair<std::string, compiler::Options>> variants_of(const compiler::Options& asked) {
  // A race shows in only some orders of the threads, and would be blamed on a pass by chance.
  constexpr int thread_orders = 6;
  const std::vector<std::string> passes = compiler::optional_passes(asked);
  compiler::Options options = asked;
  options.disabled_passes = passes;
  const bool is_cuda = asked.backend == compiler::Backend::Cuda;
  std::vector variants = {
      std::pair(std::string("none"), is_cuda ? in_interpreter(asked) : options)};
  for (int order = 0; is_cuda && order < thread_orders; ++order)
    variants.emplace_back("cuda", options).second.thread_seed += order;
  for (const std::string& pass : passes) {
    options.disabled_passes.erase(options.disabled_passes.begin());
    variants.emplace_back(pass, options);
  }
  return variants;
}

Message blame(Message& request, const compiler::Options& asked) {
  const Test test = decode_test(request.header.at("test"), request.blobs);
  const int64_t only = request.header.value("variant", int64_t{-1});
  Message reply;
  Json& variants = reply.header["variants"] = Json::array();
  int64_t number = 0;
  for (const auto& [pass, options] : variants_of(asked)) {
    if (number++ != only && only >= 0) continue;
    Json& variant = variants.emplace_back(Json{{"note", "pass"}, {"value", pass}});
    // The name alone is wanted once a pass is blamed, or after a variant has killed this process.
    if (!request.header.value("run", true) || !request.header["known"].empty()) continue;
    variant["outcome"] = encode_outcome(run_test(test.graph, test.inputs, options), reply.blobs);
  }
  return reply;
}

Outcome outcome_of_recording(const Test& test, const compiler::Options& options) {
  Message recording = record_launches(test, options);
  return decode_outcome(recording.header.at("outcome"), recording.blobs);
}

/// The text of a stage, for each version of the graph that its calls have compiled.
Message emit(Message& request, compiler::Options options) {
  const std::string stage = request.header.at("stage");
  const std::vector<std::string> stages = compiler::stage_names(options);
  if (std::ranges::count(stages, stage) == 0) {
    throw InputError(
        fmt::format("there is no stage '{}'; the stages are {}", stage, fmt::join(stages, ", ")));
  }
  std::vector<std::string> versions;
  options.observer = [&](std::string_view name, const std::function<std::string()>& text) {
    if (name == stage) versions.push_back(text());
  };
  Test test = decode_test(request.header.at("test"), request.blobs);
  // The forward pass can be read even where a backward pass would be unsupported.
  set_keyword(test.graph.options, "backward", literal(false));
  const Outcome outcome = options.device != nullptr
                              ? outcome_of_recording(test, options)
                              : compile_calls(test.graph, test.inputs, options);
  if (versions.empty()) throw InputError("the graph cannot be compiled: " + outcome.message);

  std::string text;
  for (size_t i = 0; i < versions.size(); ++i) {
    const char* comment = stage.starts_with("llvm")           ? ";"
                          : stage == "cuda" || stage == "ptx" ? "//"
                                                              : "#";
    if (i > 0) text += fmt::format("\n{} Recompiled, as version {}\n", comment, i + 1);
    text += versions[i];
  }
  Message reply;
  reply.header["text"] = text;
  return reply;
}

Message answer(Message& request, const compiler::Options& options) {
  const std::string name = request.header.value("request", "");
  if (name == "hello") return hello(options);
  if (name == "run") return run(request, options);
  if (name == "blame") return blame(request, options);
  if (name == "emit") return emit(request, options);
  if (name == "launches")
    return record_launches(decode_test(request.header.at("test"), request.blobs), options);
  throw InputError(fmt::format("this target does not answer '{}'", name));
}

}  // namespace
}  // namespace strain::native

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::println(stderr, "{}", strain::native::usage);
    return 2;
  }
  // Idle threads would otherwise spin between graphs.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  // compute-sanitizer has standard output. See gpu_worker in targets/catalog.cpp.
  if (std::count(argv, argv + argc, std::string_view("--under-sanitizer")) != 0)
    dup2(3, STDOUT_FILENO);
  std::optional<strain::compiler::Options> options;
  try {
    return strain::serve([&](strain::Message& request) {
      // Bad arguments are refused in reply to a request, where the supervisor can tell the user.
      if (!options) options = strain::native::parse_options({argv + 1, argv + argc});
      return strain::native::answer(request, *options);
    });
  } catch (const strain::compiler::DeviceLost& error) {
    // The supervisor reads this line, and starts another worker.
    fmt::println(stderr, "The GPU's context is lost: {}", error.what());
    return 1;
  }
}
