// The device that is a real GPU.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "compiler/cuda/device.h"
#include "compiler/cuda/driver/api.h"
#include "compiler/cuda/nvrtc.h"
#include "compiler/errors.h"

namespace strain::compiler::cuda {
namespace {

/// A multiple of the allocator's alignment, and as far as a block without a bounds check runs.
constexpr size_t guard_zone_bytes = 8 << 10;
constexpr unsigned char guard_byte = 0xa5;

/// A region's memory. A guard zone lies before it, and another directly behind its tenant.
class DeviceMemory {
 public:
  DeviceMemory(const DriverApi& api, size_t bytes, size_t guard_bytes)
      : api_(api), guard_bytes_(guard_bytes) {
    api_.check(api_.cuMemAlloc(&start_, std::max<size_t>(bytes + 2 * guard_bytes, 1)),
               "cuMemAlloc");
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { api_.warn(api_.cuMemFree(start_), "cuMemFree"); }

  CUdeviceptr address() const { return start_ + guard_bytes_; }

  void let(size_t bytes, std::optional<std::byte> fill) {
    check_guard_zones();
    tenant_bytes_ = bytes;
    if (fill) set(address(), std::to_integer<unsigned char>(*fill), bytes);
    for (const CUdeviceptr zone : guard_zones()) set(zone, guard_byte, guard_bytes_);
  }

  void check_guard_zones() const {
    if (!tenant_bytes_ || guard_bytes_ == 0) return;
    std::vector<unsigned char> bytes(guard_bytes_);
    for (const CUdeviceptr zone : guard_zones()) {
      api_.check(api_.cuMemcpyDtoH(bytes.data(), zone, bytes.size()), "cuMemcpyDtoH");
      if (std::ranges::count(bytes, guard_byte) == std::ssize(bytes)) continue;
      throw BoundsError(
          fmt::format("out-of-bounds write\nthe guard zone {} a buffer of {} bytes "
                      "has changed",
                      zone == start_ ? "before" : "behind", *tenant_bytes_));
    }
  }

 private:
  std::array<CUdeviceptr, 2> guard_zones() const { return {start_, address() + *tenant_bytes_}; }

  void set(CUdeviceptr to, unsigned char byte, size_t count) const {
    if (count > 0) api_.check(api_.cuMemsetD8(to, byte, count), "cuMemsetD8");
  }

  const DriverApi& api_;
  size_t guard_bytes_;
  CUdeviceptr start_ = 0;
  std::optional<size_t> tenant_bytes_;
};

class GpuModule : public LoadedModule {
 public:
  GpuModule(const DriverApi& api, const std::string& image, std::vector<Entry> entries,
            size_t guard_bytes)
      : api_(api), entries_(std::move(entries)), guard_bytes_(guard_bytes) {
    api_.check(api_.cuModuleLoadData(&module_, image.c_str()), "cuModuleLoadData");
  }
  GpuModule(const GpuModule&) = delete;
  GpuModule& operator=(const GpuModule&) = delete;
  ~GpuModule() override { api_.warn(api_.cuModuleUnload(module_), "cuModuleUnload"); }

  void run(const CallPlan& plan, std::span<const std::span<std::byte>> storages,
           std::optional<std::byte> fill) override {
    std::deque<DeviceMemory> regions;
    for (const Region& region : plan.regions) {
      const size_t id = regions.size();
      DeviceMemory& memory = regions.emplace_back(api_, region.bytes, guard_bytes_);
      if (!region.is_uploaded) continue;
      memory.let(region.bytes, std::nullopt);
      if (storages[id].empty()) continue;
      api_.check(api_.cuMemcpyHtoD(memory.address(), storages[id].data(), storages[id].size()),
                 "cuMemcpyHtoD");
    }
    for (const Launch& launch : plan.launches) {
      for (const Tenancy& tenancy : launch.tenancies)
        regions[tenancy.region].let(tenancy.bytes, fill);
      run_launch(launch, regions);
    }
    std::ranges::for_each(regions, &DeviceMemory::check_guard_zones);
    for (size_t id = 0; id < storages.size(); ++id) {
      if (!plan.regions[id].is_downloaded || storages[id].empty()) continue;
      api_.check(api_.cuMemcpyDtoH(storages[id].data(), regions[id].address(), storages[id].size()),
                 "cuMemcpyDtoH");
    }
  }

 private:
  void run_launch(const Launch& launch, const std::deque<DeviceMemory>& regions) const {
    const Entry& entry = entries_[launch.entry];
    require(std::in_range<int32_t>(launch.blocks), "a launch is beyond the device's limits");
    CUfunction function = nullptr;
    api_.check(api_.cuModuleGetFunction(&function, module_, entry.name.c_str()),
               "cuModuleGetFunction");
    std::vector<uint64_t> values(launch.arguments.size());
    std::vector<void*> pointers(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const auto [region, bits] = launch.arguments[i];
      values[i] = region < 0 ? bits : regions[region].address();
      pointers[i] = &values[i];
    }
    api_.check(api_.cuLaunchKernel(function, launch.blocks, 1, 1, entry.threads, 1, 1,
                                   entry.shared_bytes, nullptr, pointers.data(), nullptr),
               "cuLaunchKernel");
    // At once, so that a fault is put down to the kernel that caused it.
    const std::string doing = "a kernel\nit was " + entry.name;
    api_.check(api_.cuStreamSynchronize(nullptr), doing.c_str());
  }

  const DriverApi& api_;
  std::vector<Entry> entries_;
  size_t guard_bytes_;
  CUmodule module_ = nullptr;
};

class Gpu : public Device {
 public:
  explicit Gpu(bool with_guard_zones) : guard_bytes_(with_guard_zones ? guard_zone_bytes : 0) {
    const auto insist = [&](CUresult status) {
      if (status != CUDA_SUCCESS)
        throw EnvironmentError(fmt::format("{} ({})", no_gpu, api_.name_of(status)));
    };
    CUdevice device = 0;
    CUcontext context = nullptr;
    int major = 0;
    int minor = 0;
    int driver = 0;
    std::array<char, 256> name{};
    insist(api_.cuInit(0));
    insist(api_.cuDriverGetVersion(&driver));
    insist(api_.cuDeviceGet(&device, 0));
    insist(api_.cuDeviceGetName(name.data(), name.size() - 1, device));
    insist(api_.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    insist(api_.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    insist(api_.cuDevicePrimaryCtxRetain(&context, device));
    insist(api_.cuCtxSetCurrent(context));
    architecture_ = 10 * major + minor;
    name_ = fmt::format("{} (sm_{})", name.data(), architecture_);
    if (driver / 1000 < CUDA_VERSION / 1000 || architecture_ < nvrtc_architectures().front()) {
      throw EnvironmentError(
          fmt::format("{}, with a driver for CUDA {}.{}, is too old for NVRTC {}. --target "
                      "cuda-sim needs no GPU",
                      name_, driver / 1000, driver % 1000 / 10, nvrtc_version()));
    }
  }

  std::string name() const override { return name_; }
  bool is_deterministic() const override { return false; }

  std::unique_ptr<LoadedModule> load(const Module& module, const Options&) override {
    const std::string source = to_string(module);
    // The driver can compile PTX for a GPU that is newer than NVRTC.
    const bool is_known = std::ranges::count(nvrtc_architectures(), architecture_) > 0;
    return std::make_unique<GpuModule>(
        api_, is_known ? compile_to_cubin(source, architecture_) : compile_to_ptx(source),
        module.entries, guard_bytes_);
  }

 private:
  DriverApi api_;
  size_t guard_bytes_;
  int architecture_ = 0;
  std::string name_;
};

}  // namespace

std::shared_ptr<Device> open_gpu(bool with_guard_zones) {
  return std::make_shared<Gpu>(with_guard_zones);
}

}  // namespace strain::compiler::cuda
