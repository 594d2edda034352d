// A statement whose arguments are being drawn, and one drawer for each group of argument kinds.
#pragma once

#include <optional>
#include <vector>

#include "generators/builder.h"
#include "generators/operands.h"

namespace strain {

/// The arguments that one slot stands for; none when nothing fits.
using Drawn = std::vector<Argument>;

struct Draft {
  Builder& builder;
  const Operator& row;
  Tensor self;
  /// The result must keep self's shape and dtype, since it will be written there.
  bool in_place = false;
  /// Other operands should be views of self's storage, where there are any.
  bool prefers_aliases = false;
  /// As in OperatorRequest.
  std::optional<int> channel_dim;

  // What earlier slots chose, for later ones to fit.
  int dim = 0;
  int dim_count = 1;
  Extents region = self.shape;
  int list_length = 1;

  Random& random() const { return builder.random(); }
  /// The length along `dim`.
  Extent length() const { return self.shape.empty() ? Extent() : self.shape[dim]; }

  /// A tensor that `fits` and lies in the domain, or else a new one of that dtype and shape.
  Drawn tensor(DType dtype, const Extents& shape, Domain domain, const TensorFilter& fits);
  /// The same, where only that very dtype and shape will do.
  Drawn tensor(DType dtype, const Extents& shape, Domain domain = Domain::Any);

  /// A list of those lengths, as literals and run-time sizes.
  Drawn lengths(const Extents& extents);
  /// `value`, or as often the negative number that means the same.
  Argument from_either_end(int64_t value, int64_t count) const;
};

Drawn drawn_from(const std::optional<Tensor>& tensor);

/// Each draws the kinds that it knows, and returns nothing for the others.
std::optional<Drawn> draw_value(Draft& draft, const Slot& slot);
std::optional<Drawn> draw_geometry(Draft& draft, const Slot& slot);
std::optional<Drawn> draw_indices(Draft& draft, const Slot& slot);
std::optional<Drawn> draw_layer_part(Draft& draft, const Slot& slot);

/// The draft's statement, with a drawn argument for each slot; nothing when one cannot be had.
std::optional<Statement> draw_statement(Draft& draft);

}  // namespace strain
