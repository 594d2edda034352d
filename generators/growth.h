// The ways in which a graph grows, and how it ends. Each way either adds statements or leaves
// the builder as it was.
#pragma once

#include <optional>
#include <string>

#include "generators/builder.h"

namespace strain {

struct OperatorRequest {
  /// The tensor to apply it to; empty to pick or make one.
  std::string self;
  /// Nothing leaves it to chance.
  std::optional<bool> in_place;
  bool prefers_aliases = false;
  /// Set in chains that are aimed at loops. Other operands are then mostly new inputs that lack
  /// dimensions, often all but this one, and folds mostly take another, long dimension.
  std::optional<int> channel_dim;
};

/// A tensor that can be the row's self: the one named, one of the graph's, or a new input.
std::optional<Tensor> choose_self(Builder& builder, const Operator& row, const std::string& name,
                                  bool is_written);

/// Adds one operator with drawn arguments. Returns the name of a usable result, or of self when the
/// operator has no result.
std::optional<std::string> add_operator(Builder& builder, const Operator& row,
                                        const OperatorRequest& request = {});

/// Adds a short chain of operator families that compilers find hard (generators/motifs.cpp).
bool add_motif(Builder& builder, int max_operators);

/// Adds a piece of a real model, or a no-op (generators/snippets.cpp).
bool add_model_piece(Builder& builder, int max_operators);
std::optional<std::string> add_no_op(Builder& builder, const std::string& self);

/// Adds Python's arithmetic on a size, an argument or an element, and an operator that takes what
/// it gives (generators/numbers.cpp).
bool add_arithmetic(Builder& builder);

/// All that nothing has read, so that no operator is dead; and a few more, which must then be both
/// stored and used.
std::vector<std::string> choose_outputs(Builder& builder);

/// Whether enough of a finished graph's results can be judged for it to be worth running.
bool is_mostly_judged(const Expectations& expected);

}  // namespace strain
