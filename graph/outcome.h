// What running a graph in a target showed, before anyone has judged it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace strain {

/// The state after one call. No value in it is a SameAs.
struct CallResult {
  /// The parameters' storages, then the call's own, each whole; then those that the call made.
  /// Tensors that share memory have the same storage index.
  std::vector<Buffer> storages;
  /// The parameters, then the arguments, with the shapes and strides that they now have.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  /// One for each of `inputs`, None where there is none; empty when no backward pass ran.
  std::vector<Value> gradients;
};

/// What a target undertakes to keep of eager's behaviour, beside shapes, dtypes and values.
struct Promises {
  bool strides = true;
  /// Which outputs share a storage with each other or with inputs.
  bool aliasing = true;
  /// Writes to inputs, and changes of their layouts.
  bool mutation = true;
  /// Eager's: half types computed in f32, and math functions accurate even where they are tiny.
  bool accuracy = true;
  /// Sums and products of i32 and i64 wrap around, as eager's do.
  bool wrapping = true;

  bool operator==(const Promises&) const = default;
};

struct Outcome {
  enum class Status : uint8_t {
    Finished,
    /// A limitation that the target declares. `message` is the reason that skips are counted by.
    Unsupported,
    /// The compiler raised on a valid graph.
    Error,
    /// A sanitizer, a guard zone or the allocator objected, or memory ran away.
    Memory,
    Crash,
    Timeout,
    /// It compiled, and was not run.
    Compiled,
  };

  Status status = Status::Finished;
  /// One line that names the failure, with nothing in it that varies from graph to graph.
  std::string message;
  /// The whole report or traceback.
  std::string log;
  /// Every call's result, when the status is Finished.
  std::vector<CallResult> calls;
  /// The same calls in the target's own eager mode, where it has one.
  std::vector<CallResult> own_eager;
  /// Facts for triage, such as "stage" or "code".
  std::map<std::string, std::string> notes;
  /// Only these are judged.
  Promises promises;
  /// Its random operators gave what eager's give under the graph's seed.
  bool has_eager_draws = false;
};

}  // namespace strain
