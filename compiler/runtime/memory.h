// Memory for tensors, kept so that AddressSanitizer sees each buffer's exact bounds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace strain::compiler {

/// Exactly `size` bytes, at a multiple of storage_alignment.
class Allocation {
 public:
  explicit Allocation(size_t size);

  std::span<std::byte> bytes() const { return {data_.get(), size_}; }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  std::unique_ptr<std::byte, Free> data_;
  size_t size_;
};

/// Whether this build of the compiler, and so the code that it generates, has AddressSanitizer.
bool is_sanitized();

/// The bytes that the process has allocated and not freed; 0 without AddressSanitizer.
size_t heap_bytes();

/// Whether AddressSanitizer would report an access to that range.
bool is_poisoned(const std::byte* address, size_t size);

/// These do nothing without AddressSanitizer. Each range starts at a multiple of 8 bytes.
/// An access to a gap is reported as an overflow, and one to a dead buffer as a use after poison.
void mark_as_gap(std::span<std::byte> range);
void mark_as_dead(std::span<std::byte> range);
void mark_as_live(std::span<std::byte> range);

/// Has AddressSanitizer report the first bad byte of a range, if there is one. Its own check of a
/// range blames the range's start, which leaves it unable to say what kind of error it was.
void check_read(const std::byte* address, size_t size);
void check_write(const std::byte* address, size_t size);
/// The same, with the instruction at `caller` as the report's top frame.
void check_range(const std::byte* address, size_t size, bool is_write, uintptr_t caller);

/// Generated code is in no file, so AddressSanitizer cannot name its frame. While this lives, a
/// report on its thread starts with a line of "generated code: " and what `describe` says.
class GeneratedFrame {
 public:
  explicit GeneratedFrame(std::function<std::string()> describe);
  GeneratedFrame(const GeneratedFrame&) = delete;
  GeneratedFrame& operator=(const GeneratedFrame&) = delete;
  ~GeneratedFrame();

 private:
  std::function<std::string()> describe_;
};

}  // namespace strain::compiler
