#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace strain {

using Bytes = std::vector<std::byte>;

/// Bytes that never change, so that copies share them. A model's weights are then held once,
/// however many graphs, messages and results they are in.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Bytes bytes) : bytes_(std::make_shared<const Bytes>(std::move(bytes))) {}

  operator const Bytes&() const {
    static const Bytes empty;
    return bytes_ ? *bytes_ : empty;
  }
  const Bytes& bytes() const { return *this; }

  size_t size() const { return bytes().size(); }
  bool empty() const { return bytes().empty(); }
  const std::byte* data() const { return bytes().data(); }
  auto begin() const { return bytes().begin(); }
  auto end() const { return bytes().end(); }
  const std::byte& operator[](size_t position) const { return bytes()[position]; }

  bool operator==(const Buffer& other) const;

 private:
  std::shared_ptr<const Bytes> bytes_;
};

}  // namespace strain
