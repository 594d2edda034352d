// Tangles: graphs whose statements nearly all view, read and write the same one or two storages
// (docs/design/generator.md#tangles). Compilers rewrite writes as copies and then back again, and
// go wrong in the order.
#pragma once

#include <optional>

#include "generators/builder.h"

namespace strain {

/// How often a tangle draws that row, against the others.
double weight_in_a_tangle(const Operator& row);

/// Adds an operator on the graph's data, with the views that it needs, or leaves all as it was.
void add_to_tangle(Builder& builder, int max_operators);

/// A view of that shape into a tensor of the graph. If there is none, the builder is as it was.
std::optional<Tensor> carve(Builder& builder, DType dtype, const Extents& shape);

}  // namespace strain
