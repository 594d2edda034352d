// Tests and outcomes as they stand in messages. Decoding checks that every tensor lies within its
// storage, and throws ProtocolError otherwise: a corrupted worker must not take its reader along.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/inputs.h"
#include "graph/outcome.h"
#include "process/message.h"

namespace strain {

/// A graph and what to run it on.
struct Test {
  Graph graph;
  Inputs inputs;
};

/// Encoding appends to `blobs`; decoding moves out of them.
Json encode_test(const Test& test, std::vector<Bytes>& blobs);
Test decode_test(const Json& json, std::vector<Bytes>& blobs);

/// A request of that name whose `test` is this one.
Message request_about(const char* name, const Test& test);

Json encode_outcome(const Outcome& outcome, std::vector<Bytes>& blobs);
Outcome decode_outcome(const Json& json, std::vector<Bytes>& blobs);

/// As fields of a `hello`. What it does not mention is promised.
Json encode_promises(Promises promises);
Promises decode_promises(const Json& json);

}  // namespace strain
