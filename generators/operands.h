// Finding a tensor that an operator can take, or making an input for the purpose.
#pragma once

#include <functional>
#include <optional>

#include "generators/builder.h"

namespace strain {

using TensorFilter = std::function<bool(const Tensor&)>;

bool lies_in(const Tensor& tensor, Domain domain);

/// Prefers tensors that nothing has read yet, and recent ones, so that graphs grow deep.
std::optional<Tensor> pick_tensor(Builder& builder, const TensorFilter& fits);

/// A length of at most about `room`, often one just around a vector width.
Extent draw_extent(Builder& builder, int64_t room);
Extents draw_shape(Builder& builder, int rank);

/// Strides that are permuted, gapped, expanded or overlapping. The same `choices` give the same
/// kind of layout for any shape of that rank.
Shape draw_strides(const Shape& shape, Random choices);

/// A new input, or now and then a constant, with a drawn layout. One that `has_channels` often has
/// them last in memory.
std::optional<Tensor> new_tensor(Builder& builder, DType dtype, const Extents& shape, Domain domain,
                                 bool has_channels = false);

/// A new i64 input with values from 0 up to but not including `limit`. With `distinct`, no value
/// repeats along that dimension.
std::optional<Tensor> new_indices(Builder& builder, const Extents& shape, const Extent& limit,
                                  std::optional<int> distinct);

/// A number that suits a tensor of that dtype: a literal, or an input that changes between calls.
Argument draw_scalar(Builder& builder, DType dtype, Domain domain);

}  // namespace strain
