// The device layer: all that differs between a GPU and its simulation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compiler/cuda/module.h"
#include "compiler/options.h"

namespace strain::compiler::cuda {

/// One allocation on the device. Each holds one buffer at a time.
struct Region {
  size_t bytes = 0;
  /// Whether it starts as a copy of the host's storage of the same number, and whether it is
  /// copied back to that storage at the end.
  bool is_uploaded = false;
  bool is_downloaded = false;
};

/// A buffer's time in its region starts, or with no bytes, ends.
struct Tenancy {
  int region = 0;
  size_t bytes = 0;
};

struct KernelArgument {
  /// A pointer to that region; or if negative, `bits`, of which an int takes the low half.
  int region = -1;
  uint64_t bits = 0;
};

struct Launch {
  /// Its place among the module's entries.
  size_t entry = 0;
  int64_t blocks = 0;
  std::vector<KernelArgument> arguments;
  /// What changes just before it.
  std::vector<Tenancy> tenancies;
  /// The bytes that it has to read and write, counting each once.
  int64_t traffic = 0;
};

/// One call, with every number known.
struct CallPlan {
  /// The storages' regions come first, and have their numbers.
  std::vector<Region> regions;
  std::vector<Launch> launches;
};

class LoadedModule {
 public:
  virtual ~LoadedModule() = default;

  /// Runs the launches in order. With `fill`, each tenancy starts out as that byte. Throws
  /// BoundsError, Error and DeviceLost.
  virtual void run(const CallPlan& plan, std::span<const std::span<std::byte>> storages,
                   std::optional<std::byte> fill) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  /// Such as "NVIDIA H100 (sm_90)".
  virtual std::string name() const = 0;

  /// Whether colliding writes come in the same order every time.
  virtual bool is_deterministic() const = 0;

  /// Throws Error when the source does not compile. The result must not outlive the device.
  virtual std::unique_ptr<LoadedModule> load(const Module& module, const Options& options) = 0;
};

/// The first GPU, through the driver API. Buffers lie between guard zones, unless a sanitizer is to
/// see their exact bounds. Throws EnvironmentError when there is no driver or no GPU.
std::shared_ptr<Device> open_gpu(bool with_guard_zones = true);

/// Runs the kernels on the host (docs/reference/cuda.md). With `checks_with_nvrtc`, each is also
/// compiled for sm_80 and sm_90. Use it from one thread.
std::shared_ptr<Device> make_simulator(bool checks_with_nvrtc = true);

}  // namespace strain::compiler::cuda
