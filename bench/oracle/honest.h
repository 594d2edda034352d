// An honest compiler for every operator, as a rewrite of the graph that eager then runs. It shares
// none of the oracle's model of rounding:
//
// - f16 and bf16 are computed in f32, and later operators read the unrounded value;
// - an f32 product that is then added is not rounded, as in a fused multiply-add;
// - (a + b) + c becomes a + (b + c), and reductions run backwards or in one accumulator;
// - composite operators become formulas, and a division a product with the reciprocal.
#pragma once

#include <optional>

#include "bench/oracle/planted_errors.h"
#include "graph/inputs.h"

namespace strain::bench {

/// `graph` is resolved. The same seed gives the same rewrite, apart from the mistake, which goes
/// into one drawn operator if any can take it.
Graph rewrite_honestly(const Graph& graph, const Inputs& inputs, uint64_t seed,
                       std::optional<Mistake> mistake = {});

}  // namespace strain::bench
