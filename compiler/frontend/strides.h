// Eager's rules for the strides of a result. They matter for dimensions of size 1 too, whose
// strides break ties in later operators.
#pragma once

#include <optional>
#include <span>

#include "compiler/frontend/assumptions.h"

namespace strain::compiler {

enum class MemoryFormat : uint8_t { Preserve, Contiguous, ChannelsLast };

/// Channels last needs 4 or 5 dimensions. `format` must not be Preserve.
Indices strides_in(MemoryFormat format, const Indices& shape);

/// The same, with a batch of sequences laid out as images of one row.
Indices image_strides(MemoryFormat format, const Indices& shape);

bool is_contiguous(Assumptions& assume, const Layout& layout,
                   MemoryFormat format = MemoryFormat::Contiguous);

/// Whether its elements fill a range of the storage, each position once.
bool is_dense(Assumptions& assume, const Layout& layout);

/// Channels last if the strides are in that order, dense or not; otherwise contiguous.
MemoryFormat suggested_format(Assumptions& assume, const Layout& layout);

/// The strides of a copy, as from `clone` or `empty_like`.
Indices strides_like(Assumptions& assume, const Layout& layout,
                     MemoryFormat format = MemoryFormat::Preserve);

Indices broadcast_shapes(Assumptions& assume, const Indices& left, const Indices& right);

/// The strides that TensorIterator gives the result of an elementwise operator.
Indices elementwise_strides(Assumptions& assume, const Indices& shape,
                            std::span<const Layout> operands);

/// The strides that show the same elements in another shape, if there are any.
std::optional<Indices> view_strides(Assumptions& assume, const Layout& layout,
                                    const Indices& shape);

}  // namespace strain::compiler
