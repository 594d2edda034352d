#include "compiler/cuda/executable.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "compiler/cuda/device.h"
#include "compiler/cuda/nvrtc.h"
#include "compiler/cuda/passes/passes.h"
#include "compiler/errors.h"

namespace strain::compiler::cuda {
namespace {

/// An atomic update of a narrower element swaps the whole word that holds it.
constexpr size_t atomic_word_bytes = 4;

template <typename Test>
bool any_kernel(const LoopProgram& program, const Test& test) {
  return std::ranges::any_of(program.steps, [&](const Step& step) {
    const auto* kernel = std::get_if<Kernel>(&step);
    return kernel != nullptr && test(*kernel);
  });
}

std::vector<bool> updated_buffers(const LoopProgram& program) {
  std::vector<bool> is_updated(program.buffers.size());
  for (const Step& step : program.steps) {
    const auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    for_each_instruction(*kernel, [&](const Instruction& instruction) {
      if (instruction.kind == Instruction::Kind::Update) is_updated[instruction.source] = true;
    });
  }
  return is_updated;
}

/// The regions are the inputs, the results, the flag for failed checks, and the arena's slots.
class Planner {
 public:
  Planner(const LoopProgram& program, std::span<const std::span<std::byte>> storages,
          std::span<const int64_t> symbols, std::span<const double> reals)
      : program_(program), symbols_(symbols), reals_(reals), flag_(std::ssize(storages) - 1) {
    const std::vector<bool> is_updated = updated_buffers(program);
    plan_.regions.resize(storages.size() + program.slots);
    for (int id = 0; id < std::ssize(program.buffers); ++id) {
      const Buffer& buffer = program.buffers[id];
      const bool is_input = buffer.role == Buffer::Role::Input;
      size_t bytes = is_input ? storages[id].size()
                              : evaluate(buffer.elements, symbols) * size_of(buffer.dtype);
      if (is_updated[id]) bytes += -bytes % atomic_word_bytes;
      buffer_bytes_.push_back(bytes);
      if (id >= flag_ && buffer.slot == Buffer::no_slot) continue;
      Region& region = plan_.regions[region_of(id)];
      region = {std::max(region.bytes, bytes), is_input, buffer.role == Buffer::Role::Result};
      if (buffer.role == Buffer::Role::Result) tenancies_.push_back({id, bytes});
    }
    plan_.regions[flag_] = {storages[flag_].size(), true, true};
  }

  CallPlan plan(const Module& module, const Lifetimes& lifetimes) && {
    for (size_t step = 0; step < module.entries.size(); ++step) {
      for (const int id : lifetimes.born[step])
        tenancies_.push_back({region_of(id), buffer_bytes_[id]});
      const Entry& entry = module.entries[step];
      Launch launch{step, evaluate(entry.blocks, symbols_)};
      for (const Parameter& parameter : entry.parameters)
        launch.arguments.push_back(argument_for(parameter));
      launch.tenancies = std::exchange(tenancies_, {});
      launch.traffic = traffic_of(program_.steps[step]);
      plan_.launches.push_back(std::move(launch));
      for (const Use& use : uses_of(program_.steps[step])) {
        if (use.writes && use.buffer < flag_) plan_.regions[use.buffer].is_downloaded = true;
      }
      for (const int id : lifetimes.dying[step]) tenancies_.push_back({region_of(id), 0});
    }
    return std::move(plan_);
  }

 private:
  int region_of(int buffer) const {
    return buffer < flag_ ? buffer : flag_ + 1 + program_.buffers[buffer].slot;
  }

  KernelArgument argument_for(const Parameter& parameter) const {
    switch (parameter.kind) {
      case Parameter::Kind::Buffer: return {region_of(parameter.source)};
      case Parameter::Kind::Failed: return {flag_};
      case Parameter::Kind::Real: return {-1, std::bit_cast<uint64_t>(reals_[parameter.source])};
      default: return {-1, static_cast<uint64_t>(symbols_[parameter.source])};
    }
  }

  /// An access reaches one element for each value of the variables in its index, and all accesses
  /// together no more than the buffer.
  int64_t traffic_of(const Step& step) const {
    const std::optional<OuterLoop> loop = outer_loop_of(step);
    const auto* kernel = std::get_if<Kernel>(&step);
    const std::vector<int64_t> extents = evaluate(kernel != nullptr ? kernel->extents
                                                  : loop            ? loop->extents
                                                                    : Indices(),
                                                  symbols_);
    std::map<std::pair<int, bool>, double> reached;
    for (const Use& use : uses_of(step)) {
      auto bytes = static_cast<double>(size_of(program_.buffers[use.buffer].dtype));
      for (int variable = 0; variable < std::ssize(extents); ++variable) {
        const auto moves = [&](const Atom& leaf) {
          return leaf.kind == Atom::Kind::Register ||
                 (leaf.kind == Atom::Kind::Variable && leaf.id == variable);
        };
        if (any_leaf(*use.index, moves)) bytes *= static_cast<double>(extents[variable]);
      }
      const auto whole = static_cast<double>(buffer_bytes_[use.buffer]);
      double& total = reached[{use.buffer, use.writes}];
      total = use.index == nullptr ? whole : std::min(whole, total + bytes);
    }
    int64_t traffic = 0;
    for (const auto& [use, bytes] : reached) traffic += static_cast<int64_t>(bytes);
    return traffic;
  }

  const LoopProgram& program_;
  std::span<const int64_t> symbols_;
  std::span<const double> reals_;
  int flag_;
  std::vector<size_t> buffer_bytes_;
  /// Those that the next launch gets.
  std::vector<Tenancy> tenancies_;
  CallPlan plan_;
};

class DeviceExecutable : public Executable {
 public:
  DeviceExecutable(LoopProgram program, Module module, const Options& options)
      : program_(std::move(program)),
        module_(std::move(module)),
        lifetimes_(lifetimes_of(program_)),
        device_(options.device),
        loaded_(module_.entries.empty() ? nullptr : device_->load(module_, options)) {}

  const Signature& signature() const override { return program_.signature; }

  bool serves(std::span<const int64_t> symbols) const override {
    return !any_kernel(program_, [&](const Kernel& kernel) {
      return kernel.is_narrow && !fits_32_bits(kernel, symbols);
    });
  }

  bool is_repeatable() const override {
    return device_->is_deterministic() || !any_kernel(program_, std::mem_fn(&Kernel::may_collide));
  }

  std::vector<Allocation> run(std::span<const std::span<std::byte>> inputs,
                              std::span<const int64_t> symbols, std::span<const double> reals,
                              std::optional<std::byte> fill) override {
    std::vector<std::span<std::byte>> storages(inputs.begin(), inputs.end());
    std::vector<Allocation> results;
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.role != Buffer::Role::Result) continue;
      results.emplace_back(evaluate(buffer.elements, symbols) * size_of(buffer.dtype));
      storages.push_back(results.back().bytes());
    }
    if (loaded_ == nullptr) return results;
    int32_t has_failed = 0;
    storages.emplace_back(std::as_writable_bytes(std::span(&has_failed, 1)));
    loaded_->run(Planner(program_, storages, symbols, reals).plan(module_, lifetimes_), storages,
                 fill);
    require(has_failed == 0, "an index or a size is out of range");
    return results;
  }

 private:
  LoopProgram program_;
  Module module_;
  Lifetimes lifetimes_;
  std::shared_ptr<Device> device_;
  /// Null for a program that only returns views and empty tensors.
  std::unique_ptr<LoadedModule> loaded_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(LoopProgram program, Module module,
                                            const Options& options) {
  require(options.device != nullptr, "the CUDA back end needs a device");
  if (options.observer) options.observer("ptx", [&] { return compile_to_ptx(to_string(module)); });
  return std::make_unique<DeviceExecutable>(std::move(program), std::move(module), options);
}

}  // namespace strain::compiler::cuda
