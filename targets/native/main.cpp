// The worker of the targets `cpu` and `interp`: our compiler, under AddressSanitizer.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/cpu/jit.h"
#include "compiler/faults/faults.h"
#include "compiler/function.h"
#include "process/codec.h"
#include "process/serve.h"
#include "targets/native/run_test.h"

/// A small quarantine keeps memory flat, and still outlasts a call. Recording where each block was
/// allocated would slow LLVM down. Leaks are looked for after each test, and not at exit.
extern "C" const char* __asan_default_options() {
  return "quarantine_size_mb=1:thread_local_quarantine_size_kb=64:malloc_context_size=0:"
         "max_malloc_fill_size=0:detect_leaks=0:allocator_may_return_null=1:handle_abort=1:handle_"
         "sigill=1";
}

namespace strain::native {
namespace {

constexpr std::string_view usage = "usage: strain-native-worker cpu|interp [--fault NAME]...";

std::vector<std::string_view> fault_names() {
  std::vector<std::string_view> names;
  for (const compiler::ExtraPass& fault : compiler::faults()) names.push_back(fault.pass.name);
  return names;
}

compiler::Options parse_options(const std::vector<std::string_view>& words) {
  if (words.size() % 2 == 0 || (words[0] != "cpu" && words[0] != "interp")) {
    throw InputError(std::string(usage));
  }
  compiler::Options options;
  options.backend = words[0] == "cpu" ? compiler::Backend::Cpu : compiler::Backend::Interpreter;
  const std::vector<std::string_view> known = fault_names();
  std::vector<bool> is_planted(known.size());
  for (size_t i = 1; i < words.size(); i += 2) {
    if (words[i] != "--fault") throw InputError(std::string(usage));
    const auto found = std::ranges::find(known, words[i + 1]);
    if (found == known.end()) {
      throw InputError(fmt::format("there is no fault '{}'; the faults are {}", words[i + 1],
                                   fmt::join(known, ", ")));
    }
    is_planted[found - known.begin()] = true;
  }
  for (size_t i = 0; i < known.size(); ++i) {
    if (is_planted[i]) options.extra_passes.push_back(compiler::faults()[i]);
  }
  return options;
}

/// What the generator is to vary, and the share of graphs that get each.
Json option_shares(compiler::Backend backend) {
  Json shares = {{"as_if_large=True", 0.3}};
  if (backend == compiler::Backend::Cpu) shares.update({{"opt_level=2", 0.05}, {"threads=3", 0.3}});
  for (const std::string& pass : compiler::optional_passes({}))
    shares[option_of_pass(pass) + "=False"] = 0.02;
  return shares;
}

Message hello(const compiler::Options& options) {
  Message reply;
  Json& header = reply.header;
  header["protocol"] = protocol_version;
  header["release"] = STRAIN_VERSION;
  header["batch"] = 1;
  header["facts"]["isa"] = compiler::host_cpu().isa;
  header["facts"]["llvm"] = compiler::host_cpu().llvm_version;
  header["facts"]["sanitizer"] = "address";
  header["requests"] = Json::array({"blame", "emit"});
  header["faults"] = fault_names();
  header["operators"] = compiler::operator_names();
  header["gradients"] = false;
  header["options"] = option_shares(options.backend);
  return reply;
}

Message run(Message& request, const compiler::Options& options) {
  Message reply;
  Json& outcomes = reply.header["outcomes"] = Json::array();
  for (const Json& json : request.header.at("tests")) {
    const Test test = decode_test(json, request.blobs);
    outcomes.push_back(encode_outcome(run_test(test.graph, test.inputs, options), reply.blobs));
  }
  return reply;
}

/// Variant N runs the first N optional passes, and is named after the last of them.
Message blame(Message& request, compiler::Options options) {
  const Test test = decode_test(request.header.at("test"), request.blobs);
  const std::vector<std::string> passes = compiler::optional_passes(options);
  const int64_t only = request.header.value("variant", int64_t{-1});
  Message reply;
  Json& variants = reply.header["variants"] = Json::array();
  for (int64_t count = 0; count <= std::ssize(passes); ++count) {
    if (only >= 0 && count != only) continue;
    options.disabled_passes.assign(passes.begin() + count, passes.end());
    Json& variant = variants.emplace_back();
    variant["note"] = "pass";
    variant["value"] = count == 0 ? "none" : passes[count - 1];
    // The name alone is wanted once a pass is blamed, or after a variant has killed this process.
    if (!request.header.value("run", true) || !request.header["known"].empty()) continue;
    variant["outcome"] = encode_outcome(run_test(test.graph, test.inputs, options), reply.blobs);
  }
  return reply;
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
  const Outcome outcome = run_test(test.graph, test.inputs, options);
  if (versions.empty()) throw InputError("the graph cannot be compiled: " + outcome.message);

  std::string text;
  for (size_t i = 0; i < versions.size(); ++i) {
    const char comment = stage.starts_with("llvm") ? ';' : '#';
    if (i > 0) text += fmt::format("\n{} Recompiled, as version {}\n", comment, i + 1);
    text += versions[i];
  }
  Message reply;
  reply.header["text"] = text;
  return reply;
}

Message answer(Message& request, const std::vector<std::string_view>& words) {
  // Bad arguments are refused in reply to a request, where the supervisor can tell the user.
  const compiler::Options options = parse_options(words);
  const std::string name = request.header.value("request", "");
  if (name == "hello") return hello(options);
  if (name == "run") return run(request, options);
  if (name == "blame") return blame(request, options);
  if (name == "emit") return emit(request, options);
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
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  return strain::serve(
      [&](strain::Message& request) { return strain::native::answer(request, words); });
}
