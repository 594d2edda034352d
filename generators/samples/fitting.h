// Fits a learned call to the graph that is growing: to its tensors, and to other dtypes and sizes.
#pragma once

#include "generators/arguments/draft.h"

namespace strain {

/// What stands for the call's first tensor: the one named, one of the graph's, or a new input. It
/// has no name if the call takes no tensor.
std::optional<Tensor> choose_self_for(Builder& builder, const Graph& call, const std::string& name,
                                      bool is_written);

/// The call's statement on the draft's self. Lengths and dtypes that were equal stay equal.
std::optional<Statement> fit_call(Draft& draft, const Graph& call);

}  // namespace strain
