// libFuzzer's entry point for the worker protocol. Any bytes are refused with a ProtocolError or an
// InputError, or else decode to tensors that lie in their storages, and encode to the same again.
#include <algorithm>
#include <cassert>
#include <span>

#include "process/codec.h"

namespace strain {
namespace {

/// A tensor that repeats one element may be larger, and is only slow.
constexpr int64_t most_read_elements = 4096;

void read_tensors(const std::vector<Value>& values, const std::vector<Buffer>& storages) {
  for (const Value& value : values) {
    const auto* view = std::get_if<TensorView>(&value);
    if (view != nullptr && element_count(view->shape) <= most_read_elements)
      packed_elements(*view, storages.at(view->storage));
  }
}

void check_outcome(Message& message) {
  const Outcome outcome = decode_outcome(message.header["outcome"], message.blobs);
  for (const CallResult& call : outcome.calls) {
    for (const auto* values : {&call.inputs, &call.outputs, &call.gradients})
      read_tensors(*values, call.storages);
  }
  std::vector<Buffer> blobs;
  const Json encoded = encode_outcome(outcome, blobs);
  const Outcome again = decode_outcome(encoded, blobs);
  blobs.clear();
  assert(encode_outcome(again, blobs) == encoded);
}

void check_test(Message& message) {
  const Test test = decode_test(message.header["test"], message.blobs);
  read_tensors(test.inputs.parameters.values, test.inputs.parameters.storages);
  for (const Frame& call : test.inputs.calls) read_tensors(call.values, call.storages);
}

void check_frame(std::span<const std::byte> stream) {
  const auto read = [&](std::byte* buffer, size_t size) {
    if (size > stream.size()) return false;
    std::ranges::copy(stream.first(size), buffer);
    stream = stream.subspan(size);
    return true;
  };
  try {
    Message message;
    if (!decode_message(read, message)) return;
    message.header.contains("test") ? check_test(message) : check_outcome(message);
  } catch (const ProtocolError&) {
    return;
  } catch (const InputError&) {
    return;
  }
}

}  // namespace
}  // namespace strain

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace strain;
  check_frame(std::as_bytes(std::span(data, size)));
  // Mutating a header would break its frame's lengths, so the input also gets a frame of its own.
  const Json header = Json::parse(data, data + size, nullptr, false);
  if (header.is_object()) check_frame(encode_message({header, {Bytes(64), Bytes(7), Bytes()}}));
  return 0;
}
