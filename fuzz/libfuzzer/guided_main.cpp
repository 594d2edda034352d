// libFuzzer's entry points for our compiler (docs/design/guided.md). Alone, it is an ordinary
// libFuzzer program that aborts on a finding. With --serve it is a campaign's worker: it judges one
// input for each request, and goes on after a finding.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "compiler/cuda/device.h"
#include "compiler/function.h"
#include "fuzz/libfuzzer/harness.h"
#include "fuzz/reference/settings_json.h"
#include "process/serve.h"
#include "reports/json.h"
#include "reports/text.h"
#include "targets/native/sanitizer_options.h"
#include "targets/native/settings.h"

extern "C" const char* __asan_default_options() { return strain::native::sanitizer_options; }

namespace strain {
namespace {

/// Tells libFuzzer to keep an input out of its corpus.
constexpr int rejected = -1;

class Fuzzer {
 public:
  /// libFuzzer leaves flags that start with two dashes to its target.
  explicit Fuzzer(const std::vector<std::string>& words) {
    std::string target = "cpu";
    std::vector<std::string> faults;
    for (const std::string& word : words) {
      const std::string value = word.substr(word.find('=') + 1);
      if (word.starts_with("--target=")) {
        target = value;
      } else if (word.starts_with("--fault=")) {
        faults.push_back(value);
      } else if (word == "--serve") {
        channel_.emplace();
      } else if (word.starts_with("--")) {
        throw InputError(
            "beside libFuzzer's flags there are --target=NAME and --fault=NAME, but no " + word);
      }
    }
    if (target == "cuda") throw InputError("guided fuzzing takes cuda-sim, and not cuda");
    compiler::Options options = native::options_for(target, faults);
    // NVRTC would take most of the time, and none of its code gives guidance.
    if (options.device != nullptr) options.device = compiler::cuda::make_simulator(false);
    GeneratorSettings settings{.without = {"gradients"},
                               .supported = compiler::operator_names(),
                               .options = native::option_shares(options)};
    if (channel_) {
      wait_for_request();
      request_.header.at("settings").get_to(settings);
      request_.header.at("crashers").get_to(crashers_);
    }
    harness_.emplace(std::move(options), std::move(settings));
  }

  size_t mutate(std::string_view text, std::string_view other, std::span<uint8_t> into,
                unsigned seed) {
    const std::string mutant = harness_->mutate(text, other, into.size(), seed);
    std::ranges::copy(mutant, into.begin());
    return mutant.size();
  }

  int test(std::string_view text) { return channel_ ? serve(text) : test_alone(text); }

 private:
  int test_alone(std::string_view text) {
    const std::optional<Verdict> verdict = harness_->judge(text);
    if (!verdict || !verdict->is_finding()) return verdict ? 0 : rejected;
    fmt::print(stderr, "{}", describe_verdict(*verdict));
    std::abort();
  }

  int serve(std::string_view text) {
    const bool is_fresh = harness_->is_fresh(text);
    if (!is_fresh &&
        (!request_.header.at("replays").get<bool>() || crashers_.contains(std::string(text))))
      return rejected;
    const std::optional<Verdict> verdict = harness_->judge(text);
    Message reply{{{"fresh", is_fresh && verdict}}, {}};
    if (verdict) reply.header.update({{"verdict", verdict_to_json(*verdict)}, {"graph", text}});
    const bool fails = verdict && verdict->is_finding();
    if (!channel_->send(reply)) _exit(EXIT_FAILURE);
    wait_for_request();
    // A failing graph's mutants would mostly show the same bug again.
    return verdict && !fails ? 0 : rejected;
  }

  void wait_for_request() {
    if (!channel_->receive(request_)) _exit(EXIT_SUCCESS);
  }

  std::optional<WorkerChannel> channel_;
  Message request_;
  /// Stored inputs that killed an earlier process of this campaign.
  std::set<std::string> crashers_;
  std::optional<Harness> harness_;
};

Fuzzer* fuzzer = nullptr;

std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace
}  // namespace strain

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  // Idle threads would otherwise spin between graphs.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  setenv("OMP_NUM_THREADS", "1", 0);
  try {
    strain::fuzzer = new strain::Fuzzer({*argv + 1, *argv + *argc});
  } catch (const std::exception& error) {
    fmt::println(stderr, "strain-guided-fuzzer: {}", error.what());
    _exit(dynamic_cast<const strain::InputError*>(&error) != nullptr ? 2 : 3);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return strain::fuzzer->test(strain::text_of(data, size));
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return strain::fuzzer->mutate(strain::text_of(data, size), "", {data, room}, seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size,
                                            uint8_t* into, size_t room, unsigned seed) {
  return strain::fuzzer->mutate(strain::text_of(first, first_size),
                                strain::text_of(second, second_size), {into, room}, seed);
}
