// Keeps a graph to its own tensors. ATen's public operators check their arguments, but those meant
// for its own use trust them.
#pragma once

#include "oracle/aten/binding.h"

namespace strain::aten {

/// Throws InputError for an operator that no arguments make safe.
void refuse_unconfined_operator(const std::string& op);

/// Throws InputError for indices, strides or sizes that the operator would follow out of its
/// tensors.
void check_trusted_arguments(const Overload& overload, const Stack& arguments);

/// Whether the graph has an operator that may trust its arguments in ways not known here.
bool needs_fences(const Graph& graph);

}  // namespace strain::aten
