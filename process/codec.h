// Tests and outcomes as they stand in messages. Decoding checks that every tensor lies within its
// storage, and throws ProtocolError otherwise: a corrupted worker must not take its reader along.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/inputs.h"
#include "graph/outcome.h"
#include "graph/survey.h"
#include "process/message.h"

namespace strain {

/// A graph and what to run it on.
struct Test {
  Graph graph;
  Inputs inputs;
};

/// A graph always goes as text. A worker that has no parser gets its structure too.
enum class GraphForm : uint8_t { Text, Structure };

/// Encoding appends to `blobs`; decoding moves out of them.
Json encode_test(const Test& test, std::vector<Buffer>& blobs, GraphForm form = GraphForm::Text);
Test decode_test(const Json& json, std::vector<Buffer>& blobs);

/// A request of that name whose `test` is this one.
Message request_about(const char* name, const Test& test, GraphForm form = GraphForm::Text);

/// With `given`, which is what the test ran on, large storages that have not changed are left out.
Json encode_outcome(const Outcome& outcome, std::vector<Buffer>& blobs, const Inputs& given = {});
Outcome decode_outcome(const Json& json, std::vector<Buffer>& blobs, const Inputs& given = {});

Json encode_surveys(const std::vector<Survey>& surveys);
std::vector<Survey> decode_surveys(const Json& json);

/// As fields of a `hello`. What it does not mention is promised.
Json encode_promises(Promises promises);
Promises decode_promises(const Json& json);

}  // namespace strain
