// The frames that pass between the supervisor and its workers (docs/reference/protocol.md).
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

#include "graph/tensor.h"

namespace strain {

inline constexpr int protocol_version = 1;

using Json = nlohmann::json;

/// A JSON object, and the byte buffers that it refers to by index.
struct Message {
  Json header = Json::object();
  std::vector<Buffer> blobs;
};

/// The other side sent something that the protocol does not allow.
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

Bytes encode_message(const Message& message);

/// Gives `send` the frame in a few parts, and copies no large blob. False as soon as `send` is.
bool send_message(const Message& message, const std::function<bool(const Bytes&)>& send);

/// Fills the whole buffer, or returns false because the stream has ended.
using ReadExactly = std::function<bool(std::byte* buffer, size_t size)>;

/// False when the stream ends first. Throws ProtocolError.
bool decode_message(const ReadExactly& read, Message& message);

}  // namespace strain
