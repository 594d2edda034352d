// A CPU allocator for PyTorch that puts a guard zone on each side of every buffer. guards.py builds
// it against the release under test. Being the allocator, it also covers the results of library
// calls, which Inductor reuses as buffers for its own kernels.
#include <c10/core/Allocator.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <unordered_map>
#include <utility>

extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void*, size_t);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, size_t);
}

namespace {

// NaN in every floating type, so that a read of unwritten memory shows in the results.
constexpr unsigned char unwritten_byte = 0xFF;
constexpr size_t alignment = 64;

struct Block {
  size_t front = 0;
  size_t size = 0;
  size_t back = 0;
};

struct Damage {
  int64_t buffer_size = -1;
  int64_t offset = 0;  // Of the first damaged byte, from the start of the buffer.
};

struct State {
  std::mutex mutex;
  std::unordered_map<unsigned char*, Block> live;
  Damage damage;
  unsigned char guard_byte = 0xA5;
  // A program's own tensors may be very many, and get short zones.
  std::atomic<bool> is_wide = true;
};

State& state() {
  static auto* instance = new State;  // Tensors are still freed after static destructors have run.
  return *instance;
}

Block block_for(size_t size, bool is_wide) {
  if (!is_wide) return {alignment, size, std::clamp<size_t>(4 * size, 512, 16 << 10)};
  // A vector stored along an outer axis lands up to 15 rows past the end.
  return {1024, size, std::clamp<size_t>(16 * size, 4096, 256 << 10)};
}

void set_poisoned(unsigned char* data, const Block& block, bool poisoned) {
  const auto change = poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  if (change == nullptr) return;
  change(data - block.front, block.front);
  change(data + block.size, block.back);
}

void paint(unsigned char* data, const Block& block) {
  set_poisoned(data, block, false);
  std::memset(data - block.front, state().guard_byte, block.front);
  std::memset(data + block.size, state().guard_byte, block.back);
  set_poisoned(data, block, true);
}

void inspect(unsigned char* data, const Block& block) {
  const unsigned char guard_byte = state().guard_byte;
  const auto inspect_zone = [&](unsigned char* zone, size_t length) {
    if (zone[0] == guard_byte && std::memcmp(zone, zone + 1, length - 1) == 0) return;
    const unsigned char* first = zone;
    while (*first == guard_byte) ++first;
    if (state().damage.buffer_size < 0)
      state().damage = {static_cast<int64_t>(block.size), first - data};
    std::memset(zone, guard_byte, length);
  };
  set_poisoned(data, block, false);
  inspect_zone(data + block.size, block.back);
  inspect_zone(data - block.front, block.front);
  set_poisoned(data, block, true);
}

void release(void* pointer) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  const auto entry = state().live.find(static_cast<unsigned char*>(pointer));
  // A library may hand back raw memory that it got before this allocator was installed.
  if (entry == state().live.end()) return;
  inspect(entry->first, entry->second);
  std::free(entry->first - entry->second.front);
  state().live.erase(entry);
}

class GuardAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    const c10::Device cpu(c10::DeviceType::CPU);
    if (size == 0) return {nullptr, nullptr, &release, cpu};
    const bool is_wide = state().is_wide;
    const Block block = block_for(size, is_wide);
    void* start = nullptr;
    if (size > SIZE_MAX / 32 ||
        posix_memalign(&start, alignment, block.front + size + block.back) != 0) {
      throw std::bad_alloc();
    }
    unsigned char* data = static_cast<unsigned char*>(start) + block.front;
    if (is_wide) std::memset(data, unwritten_byte, size);
    paint(data, block);
    const std::lock_guard<std::mutex> lock(state().mutex);
    state().live.emplace(data, block);
    return {data, data, &release, cpu};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* destination, const void* source, size_t count) const override {
    default_copy_data(destination, source, count);
  }
};

}  // namespace

extern "C" void strain_install_guards() {
  const auto unlock = [] { state().mutex.unlock(); };
  [[maybe_unused]] static const int once =
      pthread_atfork([] { state().mutex.lock(); }, unlock, unlock);
  c10::SetAllocator(c10::DeviceType::CPU, new GuardAllocator, UINT8_MAX);
}

/// Unless `guard_byte` is negative, all zones hold it from now on.
extern "C" void strain_widen_guards(int is_wide, int guard_byte) {
  state().is_wide = is_wide != 0;
  if (guard_byte < 0) return;
  const std::lock_guard<std::mutex> lock(state().mutex);
  state().guard_byte = static_cast<unsigned char>(guard_byte);
  for (const auto& [data, block] : state().live) paint(data, block);
}

/// Returns the size of the first buffer whose guard zone was written to since the last call, or -1.
extern "C" int64_t strain_find_damage(int64_t* offset, int inspects_live_buffers) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  if (inspects_live_buffers != 0) {
    for (const auto& [data, block] : state().live) inspect(data, block);
  }
  const Damage damage = std::exchange(state().damage, {});
  *offset = damage.offset;
  return damage.buffer_size;
}
