// A graph that also returns what crosses its cuts. One run of it in the target then shows every
// piece: what went in, and what came out.
//
//     h = linear(x, w)          h = linear(x, w)
//     y = linear(h, v)    =>    h_1 = add(h, zeros_1)    # only if there is a backward pass
//     return y                  y = linear(h_1, v)
//                               return y, detach(h)
//
// The gradient of zeros_1 is the one that crosses the cut.
#pragma once

#include "fuzz/pieces/anatomy.h"
#include "process/codec.h"

namespace strain {

/// One piece in one call, as a test of its own, with what the target made of it.
struct Piece {
  Test test;
  Outcome outcome;
};

class TappedGraph {
 public:
  /// Without `with_gradients` it has no backward pass, and ends at the last cut. `anatomy` must
  /// outlive it.
  TappedGraph(const Anatomy& anatomy, Cuts cuts, bool with_gradients);

  const Graph& graph() const { return graph_; }
  const Cuts& cuts() const { return cuts_; }

  /// Whether an outcome of `graph` has everything, in the shapes that eager has.
  bool fits(const Outcome& outcome) const;

  /// The one after cut number `index`. `outcome` fits, and `inputs` are what it was run on.
  Piece piece(size_t index, size_t call, const Inputs& inputs, const Outcome& outcome) const;

 private:
  /// Where a variable shows, as it was at one cut: a position among the outputs, and one among the
  /// inputs for its gradient. Either may be missing.
  struct Tap {
    std::optional<size_t> value;
    std::optional<size_t> gradient;
  };
  struct Boundary {
    std::map<std::string, Tap> operands;
    std::vector<std::pair<std::string, Tap>> results;
  };
  class Builder;

  const Anatomy& anatomy_;
  Cuts cuts_;
  Graph graph_;
  std::vector<Boundary> boundaries_;
};

}  // namespace strain
