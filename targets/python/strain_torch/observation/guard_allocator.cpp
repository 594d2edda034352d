// A CPU allocator for PyTorch that puts a guard zone on each side of every buffer. guards.py builds
// it against the release under test. Being the allocator, it also covers the results of library
// calls, which Inductor reuses as buffers for its own kernels.
#include <c10/core/Allocator.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <unordered_map>

extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void*, size_t);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, size_t);
}

namespace {

constexpr unsigned char guard_byte = 0xA5;
// NaN in every floating type, so that a read of unwritten memory shows in the results.
constexpr unsigned char unwritten_byte = 0xFF;
constexpr size_t alignment = 64;
constexpr size_t front_size = 1024;

// A vector stored along an outer axis lands up to 15 rows past the end.
size_t back_size(size_t size) { return std::clamp<size_t>(16 * size, 4096, 256 << 10); }

struct Damage {
  int64_t buffer_size = -1;
  int64_t offset = 0;  // Of the first damaged byte, from the start of the buffer.
};

struct State {
  std::mutex mutex;
  std::unordered_map<unsigned char*, size_t> live;
  Damage damage;
};

State& state() {
  static auto* instance = new State;  // Tensors are still freed after static destructors have run.
  return *instance;
}

void set_poisoned(unsigned char* data, size_t size, bool poisoned) {
  const auto change = poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  if (change == nullptr) return;
  change(data - front_size, front_size);
  change(data + size, back_size(size));
}

void inspect(unsigned char* data, size_t size) {
  const auto inspect_zone = [&](const unsigned char* zone, size_t length) {
    if (zone[0] == guard_byte && std::memcmp(zone, zone + 1, length - 1) == 0) return;
    while (*zone == guard_byte) ++zone;
    if (state().damage.buffer_size < 0) state().damage = {static_cast<int64_t>(size), zone - data};
  };
  set_poisoned(data, size, false);
  inspect_zone(data + size, back_size(size));
  inspect_zone(data - front_size, front_size);
  set_poisoned(data, size, true);
}

void release(void* pointer) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  const auto entry = state().live.find(static_cast<unsigned char*>(pointer));
  // A library may hand back raw memory that it got before this allocator was installed.
  if (entry == state().live.end()) return;
  inspect(entry->first, entry->second);
  std::free(entry->first - front_size);
  state().live.erase(entry);
}

class GuardAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    const c10::Device cpu(c10::DeviceType::CPU);
    if (size == 0) return {nullptr, nullptr, &release, cpu};
    void* block = nullptr;
    if (size > SIZE_MAX / 32 ||
        posix_memalign(&block, alignment, front_size + size + back_size(size)) != 0) {
      throw std::bad_alloc();
    }
    unsigned char* data = static_cast<unsigned char*>(block) + front_size;
    std::memset(block, guard_byte, front_size);
    std::memset(data, unwritten_byte, size);
    std::memset(data + size, guard_byte, back_size(size));
    set_poisoned(data, size, true);
    const std::lock_guard<std::mutex> lock(state().mutex);
    state().live.emplace(data, size);
    return {data, data, &release, cpu};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* destination, const void* source, size_t count) const override {
    default_copy_data(destination, source, count);
  }
};

}  // namespace

extern "C" void strain_install_guards() {
  c10::SetAllocator(c10::DeviceType::CPU, new GuardAllocator, UINT8_MAX);
}

/// Returns the size of the first buffer whose guard zone was written to, or -1.
extern "C" int64_t strain_find_damage(int64_t* offset) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  for (const auto& [data, size] : state().live) inspect(data, size);
  *offset = state().damage.offset;
  return state().damage.buffer_size;
}
