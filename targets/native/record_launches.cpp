#include "targets/native/record_launches.h"

#include <fmt/format.h>

#include "compiler/cuda/device.h"
#include "targets/native/run_test.h"

namespace strain::native {
namespace {

namespace cuda = compiler::cuda;

/// In the words of the checker's plans (docs/reference/cuda.md).
std::string script_of(const cuda::CallPlan& plan, const cuda::Module& module, size_t number) {
  std::string text;
  for (const cuda::Region& region : plan.regions)
    text += fmt::format("region {} {:d} {:d}\n", region.bytes, region.is_uploaded,
                        region.is_downloaded);
  for (const cuda::Launch& launch : plan.launches) {
    for (const cuda::Tenancy& tenancy : launch.tenancies)
      text += fmt::format("let {} {}\n", tenancy.region, tenancy.bytes);
    const cuda::Entry& entry = module.entries[launch.entry];
    text += fmt::format("launch {} {} {} {} {} {}", number, entry.name, launch.blocks,
                        entry.threads, entry.shared_bytes, launch.traffic);
    for (const auto [region, bits] : launch.arguments)
      text += region < 0 ? fmt::format(" bits {}", bits) : fmt::format(" region {}", region);
    text += "\n";
  }
  return text;
}

struct Recording {
  Json modules = Json::array();
  /// Of the call that is being made; empty if it launches nothing.
  std::string script;
};

class RecordedModule : public cuda::LoadedModule {
 public:
  RecordedModule(cuda::Module module, Recording& recording)
      : module_(std::move(module)), recording_(recording), number_(recording.modules.size()) {
    Json& json = recording.modules.emplace_back();
    json["source"] = to_string(module_);
    for (const cuda::Entry& entry : module_.entries) json["kernels"].push_back(entry.name);
  }

  void run(const cuda::CallPlan& plan, std::span<const std::span<std::byte>>,
           std::optional<std::byte>) override {
    recording_.script = script_of(plan, module_, number_);
  }

 private:
  cuda::Module module_;
  Recording& recording_;
  size_t number_;
};

class Recorder : public cuda::Device {
 public:
  explicit Recorder(Recording& recording) : recording_(recording) {}

  std::string name() const override { return "recorder"; }
  bool is_deterministic() const override { return true; }

  std::unique_ptr<cuda::LoadedModule> load(const cuda::Module& module,
                                           const compiler::Options&) override {
    return std::make_unique<RecordedModule>(module, recording_);
  }

 private:
  Recording& recording_;
};

}  // namespace

Message record_launches(const Test& test, compiler::Options options) {
  Recording recording;
  options.device = std::make_shared<Recorder>(recording);
  Message reply;
  Json& scripts = reply.header["scripts"] = Json::array();
  const Outcome outcome = run_once(test.graph, test.inputs, std::move(options),
                                   [&] { scripts.push_back(std::exchange(recording.script, "")); });
  reply.header["modules"] = std::move(recording.modules);
  reply.header["outcome"] = encode_outcome(outcome, reply.blobs);
  return reply;
}

}  // namespace strain::native
