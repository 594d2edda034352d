// Allowances as they pass from the reference worker to the supervisor.
#pragma once

#include <cstring>

#include "graph/allowance.h"
#include "process/codec.h"

namespace strain {

/// The eager results are an outcome. After its blobs come two for each allowance, in order.
inline Message encode_allowances(const std::vector<CallAllowance>& calls) {
  Message message;
  Outcome eager;
  for (const CallAllowance& call : calls) eager.calls.push_back(call.eager);
  message.header["outcome"] = encode_outcome(eager, message.blobs);
  message.header["first"] = message.blobs.size();
  for (const CallAllowance& call : calls) {
    message.header["counts"].push_back({call.outputs.size(), call.storages.size()});
    for (const auto* list : {&call.outputs, &call.storages}) {
      for (const Allowance& allowance : *list) {
        for (const auto* numbers : {&allowance.centers, &allowance.tolerances}) {
          const auto bytes = std::as_bytes(std::span(*numbers));
          message.blobs.emplace_back(Bytes(bytes.begin(), bytes.end()));
        }
      }
    }
  }
  return message;
}

inline std::vector<CallAllowance> decode_allowances(Message& message) {
  std::vector<CallAllowance> calls;
  size_t next = message.header.at("first");
  const auto numbers = [&] {
    const Bytes& bytes = message.blobs.at(next++);
    std::vector<double> values(bytes.size() / sizeof(double));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
    return values;
  };
  for (CallResult& eager : decode_outcome(message.header.at("outcome"), message.blobs).calls) {
    const Json& counts = message.header.at("counts").at(calls.size());
    CallAllowance& call = calls.emplace_back(std::move(eager));
    while (call.outputs.size() < counts.at(0)) call.outputs.push_back({numbers(), numbers()});
    while (call.storages.size() < counts.at(1)) call.storages.push_back({numbers(), numbers()});
  }
  return calls;
}

}  // namespace strain
