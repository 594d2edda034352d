#include "gpu.h"

#include <algorithm>
#include <deque>
#include <map>

namespace {

constexpr size_t guard_zone_bytes = 8 << 10;
constexpr int guard_byte = 0xa5;
/// Several times the largest cache.
constexpr size_t cache_flushing_bytes = 256 << 20;
constexpr int timed_runs = 5;

std::map<std::string, Launcher>& kernels() {
  static std::map<std::string, Launcher> by_name;
  return by_name;
}

void check(cudaError_t status, const std::string& doing) {
  if (status != cudaSuccess) throw Failure(cudaGetErrorName(status) + (" in " + doing));
}

class Memory {
 public:
  Memory(size_t bytes, size_t guard_bytes) : guard_bytes_(guard_bytes) {
    check(cudaMalloc(&start_, std::max<size_t>(bytes + 2 * guard_bytes, 1)), "cudaMalloc");
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  // An error here is an earlier one, which has been reported.
  ~Memory() { cudaFree(start_); }

  char* data() const { return static_cast<char*>(start_) + guard_bytes_; }

  void let(size_t bytes) {
    if (guard_bytes_ == 0) return;
    check_guard_zones();
    check(cudaMemset(start_, guard_byte, bytes + 2 * guard_bytes_), "cudaMemset");
    zones_ = {start_, data() + bytes};
  }

  void check_guard_zones() const {
    Bytes bytes(guard_bytes_);
    for (const void* zone : zones_) {
      check(cudaMemcpy(bytes.data(), zone, bytes.size(), cudaMemcpyDeviceToHost), "cudaMemcpy");
      if (bytes != Bytes(guard_bytes_, guard_byte)) throw Failure("a write outside a buffer");
    }
  }

 private:
  size_t guard_bytes_;
  void* start_ = nullptr;
  std::vector<const void*> zones_;
};

std::deque<Memory> upload(const Plan& plan, const std::vector<Bytes>& storages,
                          size_t guard_bytes) {
  std::deque<Memory> regions;
  for (const Region& region : plan.regions) {
    Memory& memory = regions.emplace_back(region.bytes, guard_bytes);
    if (!region.is_uploaded) continue;
    const Bytes& storage = storages.at(regions.size() - 1);
    memory.let(region.bytes);
    check(cudaMemcpy(memory.data(), storage.data(), storage.size(), cudaMemcpyHostToDevice),
          "cudaMemcpy");
  }
  return regions;
}

void start(const Launch& launch, const std::deque<Memory>& regions) {
  std::vector<uint64_t> values(launch.arguments.size());
  std::vector<void*> pointers(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [is_region, value] = launch.arguments[i];
    values[i] = is_region ? reinterpret_cast<uintptr_t>(regions.at(value).data()) : value;
    pointers[i] = &values[i];
  }
  check(launch.launcher(launch.blocks, launch.threads, pointers.data(), launch.shared_bytes),
        launch.kernel);
}

/// The flushes also keep the GPU busy while the work is queued, so that no launch delay is counted.
template <typename Work>
double seconds_for(const Work& work, size_t launches = 1) {
  static const Memory flushed(cache_flushing_bytes, 0);
  cudaEvent_t before = nullptr;
  cudaEvent_t after = nullptr;
  float milliseconds = 0;
  check(cudaEventCreate(&before), "cudaEventCreate");
  check(cudaEventCreate(&after), "cudaEventCreate");
  for (size_t flush = 0; flush < launches; ++flush)
    check(cudaMemsetAsync(flushed.data(), 0, cache_flushing_bytes), "cudaMemsetAsync");
  check(cudaEventRecord(before), "cudaEventRecord");
  work();
  check(cudaEventRecord(after), "cudaEventRecord");
  check(cudaEventSynchronize(after), "a timed run");
  check(cudaEventElapsedTime(&milliseconds, before, after), "cudaEventElapsedTime");
  check(cudaEventDestroy(before), "cudaEventDestroy");
  check(cudaEventDestroy(after), "cudaEventDestroy");
  return milliseconds / 1e3;
}

}  // namespace

bool add_kernel(const char* name, Launcher launcher) {
  return kernels().emplace(name, launcher).second;
}

Launcher find_kernel(const std::string& name) {
  const auto found = kernels().find(name);
  if (found == kernels().end()) throw Failure("no unit has the kernel " + name);
  return found->second;
}

void run_plan(const Plan& plan, std::vector<Bytes>& storages, bool is_guarded) {
  std::deque<Memory> regions = upload(plan, storages, is_guarded ? guard_zone_bytes : 0);
  for (const Launch& launch : plan.launches) {
    for (const Tenancy& tenancy : launch.tenancies) regions.at(tenancy.region).let(tenancy.bytes);
    start(launch, regions);
    check(cudaDeviceSynchronize(), launch.kernel);
  }
  for (size_t id = 0; id < regions.size(); ++id) {
    regions[id].check_guard_zones();
    if (!plan.regions[id].is_downloaded) continue;
    Bytes& storage = storages.at(id);
    check(cudaMemcpy(storage.data(), regions[id].data(), storage.size(), cudaMemcpyDeviceToHost),
          "cudaMemcpy");
  }
}

std::vector<double> time_launches(const Plan& plan, const std::vector<Bytes>& storages) {
  std::vector<double> least(plan.launches.size(), 1e9);
  for (int run = 0; run < timed_runs; ++run) {
    const std::deque<Memory> regions = upload(plan, storages, 0);
    for (size_t i = 0; i < least.size(); ++i)
      least[i] = std::min(least[i], seconds_for([&] { start(plan.launches[i], regions); }));
  }
  return least;
}

double time_whole_plan(const Plan& plan, const std::vector<Bytes>& storages) {
  double least = 1e9;
  for (int run = 0; run < timed_runs; ++run) {
    const std::deque<Memory> regions = upload(plan, storages, 0);
    const auto start_all = [&] {
      for (const Launch& launch : plan.launches) start(launch, regions);
    };
    least = std::min(least, seconds_for(start_all, plan.launches.size()));
  }
  return least;
}

double copy_bandwidth() {
  const Memory from(cache_flushing_bytes, 0);
  const Memory to(cache_flushing_bytes, 0);
  const auto copy = [&] {
    check(cudaMemcpyAsync(to.data(), from.data(), cache_flushing_bytes, cudaMemcpyDeviceToDevice),
          "cudaMemcpyAsync");
  };
  double least = 1e9;
  for (int run = 0; run < timed_runs; ++run) least = std::min(least, seconds_for(copy));
  return 2.0 * cache_flushing_bytes / least;
}
