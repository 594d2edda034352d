// From a graph's tensor descriptions to bytes. The drawing is part of the file format
// (docs/reference/language.md): it must never change.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "graph/outcome.h"
#include "graph/tensor.h"

namespace strain {

/// Everything that a graph is run on. Each frame numbers its own storages from 0.
struct Inputs {
  Frame parameters;
  std::vector<Frame> calls;

  // These two are for a piece of a larger graph, which has one call.
  /// The inputs that were computed. The target may have used them before they were rounded.
  std::vector<std::string> computed;
  /// One for each output, in place of the language's; or no values at all.
  Frame cotangents;

  /// A target's results, if it draws random numbers of its own. The reference reads them off these.
  std::vector<CallResult> drawn;
};

/// `graph` must be verified, and its recordings loaded.
Inputs make_inputs(const Graph& graph);

/// The seed of a tensor without `seed=`. The parameters count as call -1.
int64_t default_seed(int call, int position);

/// A storage of `elements` elements, drawn as `spec` says; `values=` is not applied.
Bytes draw_storage(const TensorSpec& spec, int64_t seed, int64_t elements);

/// Whether a backward pass follows that call.
bool runs_backward(const Graph& graph, size_t call);

/// The cotangent of row-major element `element` of output `output`.
constexpr double cotangent(int64_t call, int64_t output, int64_t element) {
  return (static_cast<double>((7 * element + 3 * output + 5 * call) % 23) - 11.5) / 8;
}

}  // namespace strain
