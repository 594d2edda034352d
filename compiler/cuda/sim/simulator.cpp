// The device that is the host. Regions are heap allocations, of which AddressSanitizer lets a
// kernel touch only what a live buffer holds.
#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "compiler/cpu/jit.h"
#include "compiler/cuda/device.h"
#include "compiler/cuda/nvrtc.h"
#include "compiler/cuda/sim/host_compiler.h"
#include "compiler/cuda/sim/line_table.h"
#include "compiler/cuda/sim/simt.h"
#include "compiler/runtime/memory.h"
#include "graph/random.h"

namespace strain::compiler::cuda {
namespace {

constexpr std::array checked_architectures = {80, 90};
constexpr size_t max_remembered_kernels = 1 << 16;
/// A block that lacks its bounds check runs this far past a buffer, in any order.
constexpr size_t gap_bytes = 8 << 10;

std::string source_with_thunks(const Module& module) {
  std::string source = to_string(module);
  for (const Entry& entry : module.entries) {
    source +=
        fmt::format("KERNEL void run_{0}(void** all) {{ simt_invoke({0}, all); }}\n", entry.name);
  }
  return source;
}

class SimulatedModule : public LoadedModule {
 public:
  SimulatedModule(const Module& module, uint64_t seed)
      : source_(source_with_thunks(module)),
        object_(compile_for_simulation(source_)),
        code_(object_, simt_symbols()) {
    for (const Entry& entry : module.entries) {
      // From the text, so that both rounds of a test, and every run of a file, have one order.
      const uint64_t own_seed = splitmix(seed, std::hash<std::string>()(entry.text));
      const auto locator = std::bind_front(&SimulatedModule::locate, this, entry.name);
      kernels_.push_back({{entry.name, 0, entry.threads, entry.shared_bytes, own_seed, locator},
                          reinterpret_cast<Thunk>(code_.address_of("run_" + entry.name))});
    }
  }

  void run(const CallPlan& plan, std::span<const std::span<std::byte>> storages,
           std::optional<std::byte> fill) override {
    std::vector<Allocation> regions;
    const auto let = [&](const Tenancy& tenancy) {
      const std::span<std::byte> region = regions[tenancy.region].bytes();
      mark_as_gap(region);
      mark_as_live(region.first(tenancy.bytes));
      if (fill) std::ranges::fill(region.first(tenancy.bytes), *fill);
    };
    for (int id = 0; id < std::ssize(plan.regions); ++id) {
      const Region& region = plan.regions[id];
      regions.emplace_back(region.bytes + gap_bytes);
      let({id, region.is_uploaded ? region.bytes : 0});
      if (region.is_uploaded) std::ranges::copy(storages[id], regions[id].bytes().data());
    }
    for (const Launch& launch : plan.launches) {
      std::ranges::for_each(launch.tenancies, let);
      run_launch(launch, regions);
    }
    for (size_t id = 0; id < storages.size(); ++id) {
      if (plan.regions[id].is_downloaded)
        std::ranges::copy(regions[id].bytes().first(storages[id].size()), storages[id].data());
    }
  }

 private:
  using Thunk = void (*)(void** arguments);

  struct SimulatedKernel {
    Grid grid;
    Thunk thunk;
  };

  std::string locate(const std::string& kernel, std::span<const uintptr_t> return_addresses) const {
    const auto start = reinterpret_cast<uintptr_t>(code_.address_of(kernel));
    const std::optional<int> line = calling_line(object_, kernel, start, return_addresses);
    if (!line) return kernel;
    std::istringstream lines(source_);
    std::string text;
    for (int i = 0; i < *line; ++i) std::getline(lines, text);
    return fmt::format("{}, line {}: {}", kernel, *line,
                       text.erase(0, text.find_first_not_of(' ')));
  }

  void run_launch(const Launch& launch, const std::vector<Allocation>& regions) {
    std::vector<uint64_t> values(launch.arguments.size());
    std::vector<void*> pointers(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const auto [region, bits] = launch.arguments[i];
      values[i] = region < 0 ? bits : reinterpret_cast<uintptr_t>(regions[region].bytes().data());
      pointers[i] = &values[i];
    }
    SimulatedKernel& kernel = kernels_[launch.entry];
    kernel.grid.blocks = launch.blocks;
    run_grid(kernel.grid, [&] { kernel.thunk(pointers.data()); });
  }

  std::string source_;
  std::string object_;
  LoadedObject code_;
  std::vector<SimulatedKernel> kernels_;
};

class Simulator : public Device {
 public:
  explicit Simulator(bool checks_with_nvrtc) : checks_with_nvrtc_(checks_with_nvrtc) {}

  std::string name() const override { return "simulated"; }
  bool is_deterministic() const override { return true; }

  std::unique_ptr<LoadedModule> load(const Module& module, const Options& options) override {
    if (checks_with_nvrtc_) check_with_nvrtc(module, options.optimize);
    return std::make_unique<SimulatedModule>(module, options.thread_seed);
  }

 private:
  /// Leaves out the kernels that have passed before, which in a reduction is most of them.
  void check_with_nvrtc(Module module, bool optimize) {
    const auto key_of = [&](const Entry& entry) {
      return std::hash<std::string>()(module.library + entry.text) + (optimize ? 1 : 0);
    };
    std::erase_if(module.entries,
                  [&](const Entry& entry) { return passed_.contains(key_of(entry)); });
    if (module.entries.empty()) return;
    for (const int architecture : checked_architectures)
      compile_to_cubin(to_string(module), architecture, optimize);
    if (passed_.size() > max_remembered_kernels) passed_.clear();
    for (const Entry& entry : module.entries) passed_.insert(key_of(entry));
  }

  bool checks_with_nvrtc_;
  std::unordered_set<size_t> passed_;
};

}  // namespace

std::shared_ptr<Device> make_simulator(bool checks_with_nvrtc) {
  return std::make_shared<Simulator>(checks_with_nvrtc);
}

}  // namespace strain::compiler::cuda
