#include "oracle/aten/guard_zones.h"

#include <c10/core/Allocator.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "graph/tensor.h"

namespace strain::aten {
namespace {

constexpr unsigned char guard_byte = 0xA5;
constexpr size_t front_size = 2 * storage_alignment;
constexpr size_t page_size = 4096;
constexpr size_t fence_size = size_t{256} << 20;

/// It starts the front zone.
struct Header {
  size_t size;
  /// Null for a buffer from the heap.
  void* mapping;
};

size_t largest_buffer = SIZE_MAX / 2;
bool fences_new_buffers = false;
Fill new_buffer_fill = Fill::Declared;

size_t back_size(size_t size) { return std::clamp<size_t>(size, 256, 4096); }
size_t block_size(size_t size) { return front_size + size + back_size(size); }
size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
size_t fenced_size(size_t size) { return round_up(block_size(size), page_size); }
size_t mapping_size(size_t size) { return fenced_size(size) + 2 * fence_size; }

/// Freed mappings of one length. Making each anew would take a third of the reference's time.
struct Spares {
  std::array<void*, 64> mappings;
  size_t count;
};

/// Null for a buffer so large that its system calls do not matter.
Spares* spares_for(size_t size) {
  thread_local std::array<Spares, 8> by_pages{};
  const size_t pages = fenced_size(size) / page_size;
  return pages <= by_pages.size() ? &by_pages[pages - 1] : nullptr;
}

bool is_intact(const unsigned char* zone, size_t length) {
  return zone[0] == guard_byte && std::memcmp(zone, zone + 1, length - 1) == 0;
}

Header check(const void* buffer) {
  const auto* data = static_cast<const unsigned char*>(buffer);
  Header header{};
  std::memcpy(&header, data - front_size, sizeof header);
  if (is_intact(data - front_size + sizeof header, front_size - sizeof header) &&
      is_intact(data + header.size, back_size(header.size)))
    return header;
  std::fputs("eager LibTorch wrote outside one of its buffers\n", stderr);
  std::abort();
}

void release(void* buffer) {
  if (buffer == nullptr) return;
  if (const Header header = check(buffer); header.mapping != nullptr) {
    Spares* spares = spares_for(header.size);
    if (spares != nullptr && spares->count < spares->mappings.size()) {
      spares->mappings[spares->count++] = header.mapping;
    } else {
      munmap(header.mapping, mapping_size(header.size));
    }
    return;
  }
  ::operator delete(static_cast<unsigned char*>(buffer) - front_size,
                    std::align_val_t(storage_alignment));
}

/// Zeroed pages between two fences. Null when the process may have no more mappings.
void* mapping_for(size_t size) {
  if (Spares* spares = spares_for(size); spares != nullptr && spares->count > 0) {
    void* spare = spares->mappings[--spares->count];
    std::memset(static_cast<unsigned char*>(spare) + fence_size, 0, fenced_size(size));
    return spare;
  }
  void* mapping = mmap(nullptr, mapping_size(size), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  void* pages = static_cast<unsigned char*>(mapping) + fence_size;
  if (mprotect(pages, fenced_size(size), PROT_READ | PROT_WRITE) == 0) return mapping;
  munmap(mapping, mapping_size(size));
  return nullptr;
}

/// A block that ends at a fence, or null.
unsigned char* map_block(Header& header) {
  header.mapping = mapping_for(header.size);
  if (header.mapping == nullptr) return nullptr;
  return static_cast<unsigned char*>(header.mapping) + fence_size + fenced_size(header.size) -
         round_up(block_size(header.size), storage_alignment);
}

class GuardAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    unsigned char* data = nullptr;
    if (size != 0) {
      TORCH_CHECK(size <= largest_buffer, "a tensor would take more than ", largest_buffer >> 30,
                  " GiB");
      Header header{size, nullptr};
      unsigned char* block = fences_new_buffers ? map_block(header) : nullptr;
      if (block == nullptr)
        block = static_cast<unsigned char*>(
            ::operator new(block_size(size), std::align_val_t(storage_alignment)));
      data = block + front_size;
      std::memset(block, guard_byte, front_size);
      std::memcpy(block, &header, sizeof header);
      std::memset(data, static_cast<int>(new_buffer_fill), size);
      std::memset(data + size, guard_byte, back_size(size));
    }
    return {data, data, &release, c10::Device(c10::DeviceType::CPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* destination, const void* source, size_t count) const override {
    default_copy_data(destination, source, count);
  }
};

}  // namespace

void install_guard_zones() {
  // Never destroyed: tensors are still freed after static destructors have run.
  c10::SetAllocator(c10::DeviceType::CPU, new GuardAllocator, UINT8_MAX);
}

void fence_new_buffers(bool is_on) { fences_new_buffers = is_on; }

BufferLimit::BufferLimit(size_t bytes) : before_(std::exchange(largest_buffer, bytes)) {}

BufferLimit::~BufferLimit() { largest_buffer = before_; }

ShadowFill::ShadowFill() : before_(std::exchange(new_buffer_fill, Fill::Shadow)) {}

ShadowFill::~ShadowFill() { new_buffer_fill = before_; }

void check_guard_zones(const Stack& values) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& value : values) collect_tensors(value, tensors);
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.has_storage()) continue;
    const c10::DataPtr& buffer = tensor.storage().data_ptr();
    if (buffer.get_deleter() == &release && buffer.get() != nullptr) check(buffer.get());
  }
}

}  // namespace strain::aten
