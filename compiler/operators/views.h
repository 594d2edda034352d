// The views that other operators are built from. Dimensions count from the front.
#pragma once

#include "compiler/operators/registry.h"

namespace strain::compiler {

Tensor narrowed(Assumptions& assume, const Tensor& tensor, int dimension, const Index& start,
                const Index& length);
Tensor unsqueezed(const Tensor& tensor, int dimension);

/// A view if the strides allow one, and otherwise a copy.
Tensor reshaped(Trace& trace, const Tensor& tensor, const Indices& shape);

/// The part of `tensor` that the operation's "dim", "start", "end" and "step" name.
Tensor sliced(const Operation& op, const Tensor& tensor);
/// The part of `tensor` that the operation's "dim" and "index" name.
Tensor selected(const Operation& op, const Tensor& tensor);
/// The diagonal of `tensor` that the operation's "offset", "dim1" and "dim2" name.
Tensor diagonal_of(const Operation& op, const Tensor& tensor);
/// The storage of `tensor` with the operation's "size", "stride" and "storage_offset".
Tensor restrided(const Operation& op, const Tensor& tensor);

}  // namespace strain::compiler
