#include "compiler/runtime/memory.h"

#include <bit>
#include <cstdio>
#include <new>

#include "graph/tensor.h"

#ifdef STRAIN_ASAN
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>
#endif

namespace strain::compiler {
namespace {

thread_local const std::function<std::string()>* describe_frame = nullptr;

}  // namespace

GeneratedFrame::GeneratedFrame(std::function<std::string()> describe)
    : describe_(std::move(describe)) {
  describe_frame = &describe_;
}

GeneratedFrame::~GeneratedFrame() { describe_frame = nullptr; }

Allocation::Allocation(size_t size) : size_(size) {
  void* data = nullptr;
  if (posix_memalign(&data, storage_alignment, size) != 0) throw std::bad_alloc();
  data_.reset(static_cast<std::byte*>(data));
  // AddressSanitizer's allocator turns a request for no bytes into one for one.
  if (size == 0) mark_as_gap({data_.get(), 1});
}

#ifdef STRAIN_ASAN

void check_range(const std::byte* address, size_t size, bool is_write, uintptr_t caller) {
  void* bad = __asan_region_is_poisoned(const_cast<std::byte*>(address), size);
  if (bad == nullptr) return;
  void* frame = __builtin_frame_address(0);
  const size_t rest = address + size - static_cast<std::byte*>(bad);
  __asan_report_error(std::bit_cast<void*>(caller), frame, frame, bad, is_write ? 1 : 0, rest);
}

extern "C" void __asan_on_error() {
  if (describe_frame != nullptr)
    std::fprintf(stderr, "generated code: %s\n", (*describe_frame)().c_str());
}

bool is_sanitized() { return true; }

size_t heap_bytes() { return __sanitizer_get_current_allocated_bytes(); }

bool is_poisoned(const std::byte* address, size_t size) {
  return __asan_region_is_poisoned(const_cast<std::byte*>(address), size) != nullptr;
}

// The public interface has one kind of poison, so this writes the allocator's own into the shadow.
[[clang::no_sanitize("address")]] void mark_as_gap(std::span<std::byte> range) {
  constexpr uint8_t heap_redzone = 0xfa;
  size_t scale = 0;
  size_t offset = 0;
  __asan_get_shadow_mapping(&scale, &offset);
  const auto start = reinterpret_cast<uintptr_t>(range.data());
  for (uintptr_t at = start; at < start + range.size(); at += uintptr_t{1} << scale) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the shadow's address is only known as a number.
    *reinterpret_cast<volatile uint8_t*>((at >> scale) + offset) = heap_redzone;
  }
}

void mark_as_dead(std::span<std::byte> range) {
  __asan_poison_memory_region(range.data(), range.size());
}

void mark_as_live(std::span<std::byte> range) {
  __asan_unpoison_memory_region(range.data(), range.size());
}

void check_read(const std::byte* address, size_t size) {
  check_range(address, size, false, reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

void check_write(const std::byte* address, size_t size) {
  check_range(address, size, true, reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

#else

bool is_sanitized() { return false; }
size_t heap_bytes() { return 0; }
bool is_poisoned(const std::byte*, size_t) { return false; }
void mark_as_gap(std::span<std::byte>) {}
void mark_as_dead(std::span<std::byte>) {}
void mark_as_live(std::span<std::byte>) {}
void check_range(const std::byte*, size_t, bool, uintptr_t) {}
void check_read(const std::byte*, size_t) {}
void check_write(const std::byte*, size_t) {}

#endif

}  // namespace strain::compiler
