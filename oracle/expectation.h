// What a graph must do: eager's result, and how far honest rounding can move it.
#pragma once

#include <string>
#include <vector>

#include "graph/outcome.h"
#include "oracle/envelope.h"
#include "oracle/laws.h"
#include "oracle/refusals.h"

namespace strain {

/// What one more run of a call would take, and what it could still show.
struct Effort {
  /// The elements that its operators read and make.
  int64_t work = 0;
  /// About the most elements that it holds at once.
  int64_t footprint = 0;
  /// It compares or truncates floats, so rounding can change much by a little.
  bool has_steps = false;
  /// An i32 or i64 overflowed, and was taken to wrap around.
  bool has_wrapped = false;
  /// An index, a divisor or a number comes from a random operator, so other draws may fail.
  bool is_steered_by_draws = false;
  /// Eager gave an empty result a wrong shape or dtype, which a compiler may keep or put right.
  bool has_misshapen_result = false;
};

struct CallExpectation {
  /// The run in the declared dtypes. It alone decides shapes, dtypes, layouts and aliasing.
  CallResult eager;
  /// Parallel to eager.outputs; empty for what is not a tensor.
  std::vector<Envelope> outputs;
  /// One for each input storage, taken as a flat tensor; empty when nothing wrote to it.
  std::vector<Envelope> storages;
  std::vector<DType> storage_dtypes;
  /// Parallel to eager.gradients.
  std::vector<Envelope> gradients;
  /// Why nothing at all can be said, not even that the call returns; or empty.
  std::string unpredictable;
  Effort effort;
  /// A buffer still carries an earlier call's graph of autograd, which that call's backward pass
  /// has freed. Eager raises only if the graph had saved a tensor.
  bool reuses_freed_graph = false;
  std::optional<BrokenLaw> broken_law;
  /// Of a graph with `options(refused=True)`. All else is then empty.
  std::optional<EagerRefusal> refusal;

  void merge(const CallExpectation& other);
};

using Expectations = std::vector<CallExpectation>;

}  // namespace strain
