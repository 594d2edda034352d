#include "process/message.h"

#include <cstring>
#include <utility>

namespace strain {
namespace {

constexpr uint32_t magic = 'S' | 'T' << 8 | 'R' << 16 | ('0' + protocol_version) << 24;
constexpr uint64_t max_message_bytes = uint64_t{64} << 30;
constexpr uint32_t max_blobs = 1 << 20;

struct Prefix {
  uint32_t magic;
  uint32_t header_size;
  uint32_t blob_count;
};

void append(Bytes& bytes, const void* data, size_t size) {
  const auto* begin = static_cast<const std::byte*>(data);
  bytes.insert(bytes.end(), begin, begin + size);
}

/// Grows as the bytes come, so that a frame which lies about its size costs no memory.
template <typename Container>
bool read_all(const ReadExactly& read, uint64_t size, Container& buffer) {
  constexpr uint64_t first_part = 1 << 20;
  for (uint64_t done = 0; done < size; done = buffer.size()) {
    const uint64_t next = std::min(size, std::max(first_part, 8 * done));
    buffer.reserve(next);
    buffer.resize(next);
    if (!read(reinterpret_cast<std::byte*>(buffer.data()) + done, buffer.size() - done))
      return false;
  }
  return true;
}

}  // namespace

bool send_message(const Message& message, const std::function<bool(const Bytes&)>& send) {
  constexpr size_t least_large_blob = 1 << 16;
  // Logs and comments may hold any bytes at all.
  const std::string header = message.header.dump(-1, ' ', false, Json::error_handler_t::replace);
  const Prefix prefix{magic, static_cast<uint32_t>(header.size()),
                      static_cast<uint32_t>(message.blobs.size())};
  Bytes bytes;
  append(bytes, &prefix, sizeof prefix);
  for (const Bytes& blob : message.blobs) {
    const uint64_t size = blob.size();
    append(bytes, &size, sizeof size);
  }
  append(bytes, header.data(), header.size());
  for (const Bytes& blob : message.blobs) {
    if (blob.size() < least_large_blob) {
      append(bytes, blob.data(), blob.size());
    } else if (!send(std::exchange(bytes, {})) || !send(blob)) {
      return false;
    }
  }
  return send(bytes);
}

Bytes encode_message(const Message& message) {
  Bytes bytes;
  send_message(message, [&](const Bytes& part) {
    append(bytes, part.data(), part.size());
    return true;
  });
  return bytes;
}

bool decode_message(const ReadExactly& read, Message& message) {
  const auto read_into = [&](void* buffer, size_t size) {
    return size == 0 || read(static_cast<std::byte*>(buffer), size);
  };
  Prefix prefix{};
  if (!read_into(&prefix, sizeof prefix)) return false;
  if (prefix.magic != magic) throw ProtocolError("a frame does not start with STR1");
  if (prefix.blob_count > max_blobs) throw ProtocolError("a frame has too many blobs");

  std::vector<uint64_t> sizes(prefix.blob_count);
  if (!read_into(sizes.data(), sizes.size() * sizeof(uint64_t))) return false;
  uint64_t total = prefix.header_size;
  for (uint64_t size : sizes) total += std::min(size, max_message_bytes);
  if (total >= max_message_bytes) throw ProtocolError("a frame is larger than 64 GiB");

  std::string header;
  if (!read_all(read, prefix.header_size, header)) return false;
  message.header = Json::parse(header, nullptr, false);
  if (!message.header.is_object()) throw ProtocolError("a frame's header is not a JSON object");

  message.blobs.clear();
  for (uint64_t size : sizes) {
    Bytes blob;
    if (!read_all(read, size, blob)) return false;
    message.blobs.emplace_back(std::move(blob));
  }
  return true;
}

}  // namespace strain
