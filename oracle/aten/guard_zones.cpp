#include "oracle/aten/guard_zones.h"

#include <c10/core/Allocator.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "graph/tensor.h"

namespace strain::aten {
namespace {

constexpr unsigned char guard_byte = 0xA5;
/// The buffer's size is kept at the start of it.
constexpr size_t front_size = 2 * storage_alignment;

size_t back_size(size_t size) { return std::clamp<size_t>(size, 256, 4096); }

bool is_intact(const unsigned char* zone, size_t length) {
  return zone[0] == guard_byte && std::memcmp(zone, zone + 1, length - 1) == 0;
}

void check(const void* buffer) {
  const auto* data = static_cast<const unsigned char*>(buffer);
  size_t size = 0;
  std::memcpy(&size, data - front_size, sizeof size);
  if (is_intact(data - front_size + sizeof size, front_size - sizeof size) &&
      is_intact(data + size, back_size(size)))
    return;
  std::fputs("eager LibTorch wrote outside one of its buffers\n", stderr);
  std::abort();
}

void release(void* buffer) {
  if (buffer == nullptr) return;
  check(buffer);
  ::operator delete(static_cast<unsigned char*>(buffer) - front_size,
                    std::align_val_t(storage_alignment));
}

class GuardAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    unsigned char* data = nullptr;
    if (size != 0) {
      TORCH_CHECK(size < SIZE_MAX / 2, "it needs too much memory");
      auto* block = static_cast<unsigned char*>(
          ::operator new(front_size + size + back_size(size), std::align_val_t(storage_alignment)));
      data = block + front_size;
      std::memset(block, guard_byte, front_size);
      std::memcpy(block, &size, sizeof size);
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
