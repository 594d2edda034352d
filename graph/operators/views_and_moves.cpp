#include "graph/operators/rows.h"

namespace strain::rows {
namespace {

using enum ArgumentKind;
using enum Family;
using enum Rounding;

void add_views(Rows& rows) {
  add(rows, "view reshape view_copy", View, Copy, any(), {Self, Reshape});
  add(rows, "view", View, Copy, any(1), {Self, AnyDType});
  add(rows, "flatten", View, Copy, any(), {Self, maybe("start_dim", Dim)});
  add(rows, "unflatten", View, Copy, any(1),
      {Self, Dim, choice("[1, -1], [-1, 1], [2, -1], [-1, 2], [-1, 3]")});
  add(rows, "transpose transpose_copy movedim", View, Copy, any(2), {Self, Dim, OtherDim});
  add(rows, "t", View, Copy, any(0, 2), {Self});
  add(rows, "permute permute_copy", View, Copy, any(2), {Self, Permutation});
  add(rows, "expand broadcast_to expand_copy", View, Copy, any(0, 4), {Self, Expansion});
  add(rows, "squeeze", View, Copy, any(), {Self, maybe("dim", Dim)});
  add(rows, "unsqueeze unsqueeze_copy", View, Copy, any(0, 4), {Self, NewDim});
  add(rows, "slice slice_copy", View, Copy, any(1), {Self, Dim, SliceBounds});
  add(rows, "select select_copy", View, Copy, any(1), {Self, Dim, Position});
  add(rows, "narrow narrow_copy", View, Copy, any(1), {Self, Dim, Span});
  add(rows, "diagonal diagonal_copy", View, Copy, any(2), {Self, DiagonalOf});
  add(rows, "unfold", View, Copy, any(1, 4), {Self, Dim, Count, choice("1, 2, 3")});
  add(rows, "as_strided", View, Copy, any(1), {Self, Restride});
  add(rows, "alias detach ravel", View, Copy, any(), {Self});
  add(rows, "split_with_sizes", View, Copy, any(1),
      {Self, keyword("dim", Dim), keyword("split_sizes", Partition)});
  add(rows, "split", View, Copy, any(1), {Self, keyword("dim", Dim), keyword("split_size", Count)});
  add(rows, "chunk tensor_split", View, Copy, any(1), {Self, choice("2, 3"), Dim});
  add(rows, "_unsafe_view _reshape_alias unsafe_split unsafe_split_with_sizes", View, Copy, any(),
      {});
  add(rows, "unbind", View, Copy, any(1), {Self, Dim});
}

void add_casts(Rows& rows) {
  const Slot memory_format = choice("'contiguous_format', 'channels_last', 'preserve_format'");
  add(rows, "to", Cast, Copy, any(), {Self, AnyDType});
  add(rows, "to", Cast, Copy, any(), {Self, FloatingDType, maybe("copy", flag())});
  add(rows, "_to_copy", Cast, Copy, any(), {Self, keyword("dtype", AnyDType)});
  add(rows, "type_as", Cast, Copy, any(), {Self, Broadcast});
  add(rows, "clone contiguous", Cast, Copy, any(), {Self, maybe("memory_format", memory_format)});
  add(rows, "dropout", Cast, Copy, floating(), {Self, choice("0.1, 0.5"), choice("False")});
  add(rows, "copy_", Cast, Copy, any(), {Self, Alike});
  add(rows, "copy_", Cast, Copy, any(), {Self, Broadcast});
}

void add_moves(Rows& rows) {
  add(rows, "fill_", Move, Copy, any(), {Self, Scalar});
  add(rows, "zero_", Move, Copy, any(), {Self});
  add(rows, "cat", Move, Copy, any(1), {keyword("dim", Dim), Joined});
  add(rows, "stack", Move, Copy, any(0, 4), {Twins, NewDim});
  add(rows, "flip", Move, Copy, any(1), {Self, Dims});
  add(rows, "roll", Move, Copy, any(1), {Self, keyword("dims", Dims), Shifts});
  add(rows, "rot90", Move, Copy, any(2),
      {Self, choice("1, 2, 3, -1"), maybe("dims", choice("[1, 0], [-2, -1]"))});
  add(rows, "repeat tile", Move, Copy, any(0, 4), {Self, Repeats});
  add(rows, "repeat_interleave", Move, Copy, any(1), {Self, choice("1, 2, 3"), maybe("dim", Dim)});
  add(rows, "tril triu", Move, Copy, any(2), {Self, maybe("diagonal", choice("1, -1, 2, -3"))});
  add(rows, "diag_embed", Move, Copy, any(1, 3), {Self, maybe("offset", choice("1, -1"))});
  add(rows, "diag", Move, Copy, any(1, 2), {Self, maybe("diagonal", choice("1, -1"))});
  add(rows, "constant_pad_nd", Move, Copy, any(1), {Self, Padding, maybe("value", Scalar)});
  const Slot sides1 = choice("[1, 1], [2, 0], [0, 3], [1, -1]");
  const Slot sides2 = choice("[1, 1, 1, 1], [2, 0, 0, 1], [0, 1, 2, 1], [1, -1, 0, 1]");
  const Slot sides3 = choice("[1, 1, 1, 1, 1, 1], [1, 0, 0, 1, 0, 1]");
  add(rows, "reflection_pad1d replication_pad1d", Move, Copy, numeric(2, 3), {Self, sides1});
  add(rows, "reflection_pad2d replication_pad2d", Move, Copy, numeric(3, 4), {Self, sides2});
  add(rows, "reflection_pad3d replication_pad3d", Move, Copy, numeric(4, 5), {Self, sides3});
  add(rows, "pad", Move, Copy, numeric(2, 3),
      {Self, sides1, choice("'circular', 'reflect', 'replicate'")});
  add(rows, "pixel_shuffle pixel_unshuffle", Move, Copy, any(3, 4), {Self, choice("2")});
  add(rows, "channel_shuffle", Move, Copy, any(3, 4), {Self, Groups});
  add(rows, "im2col", Move, Copy, floating(3, 4),
      {Self, choice("[2, 2], [1, 3]"), choice("[1, 1], [2, 1]"), choice("[0, 0], [1, 1]"),
       choice("[1, 1], [2, 1]")});
  add(rows, "slice_backward select_backward diagonal_backward", Move, Copy, any(), {});
  add(rows, "slice_scatter", Move, Copy, any(1), {Self, Region, Dim, SliceBounds});
  add(rows, "select_scatter", Move, Copy, any(1), {Self, Region, Dim, Position});
  add(rows, "diagonal_scatter", Move, Copy, any(2), {Self, Region, DiagonalOf});
}

void add_factories(Rows& rows) {
  const Slot dtype = maybe("dtype", AnyDType);
  add(rows, "zeros ones", Factory, Copy, any(), {OwnShape, dtype});
  add(rows, "full", Factory, Copy, any(), {OwnShape, Scalar, dtype});
  add(rows, "zeros_like ones_like", Factory, Copy, any(), {Self, dtype});
  add(rows, "full_like", Factory, Copy, any(), {Self, Scalar, dtype});
  add(rows, "new_zeros new_ones", Factory, Copy, any(), {Self, OwnShape, dtype});
  add(rows, "new_full", Factory, Copy, any(), {Self, OwnShape, Scalar, dtype});
  add(rows, "scalar_tensor", Factory, Copy, any(), {Scalar, dtype});
  add(rows, "eye", Factory, Copy, any(1), {OwnLength, dtype});
  add(rows, "arange", Factory, Composite, any(1), {OwnLength, dtype});
  add(rows, "arange", Factory, Composite, any(1),
      {choice("0, -3, 1"), OwnLength, choice("1, 2, 0.5"), dtype});
  add(rows, "linspace", Factory, Composite, any(1),
      {choice("0, 1, 0.5"), choice("4, 2.5"), OwnLength, maybe("dtype", FloatingDType)});
  // Imported graphs use these; nothing can be judged of them until they are overwritten.
  add(rows,
      "empty empty_like empty_strided empty_permuted new_empty new_empty_strided resize_ "
      "resize_as_",
      Factory, Copy, any(), {}, Hazard::Uninitialized);
}

}  // namespace

Rows views_and_moves() {
  Rows rows;
  for (const auto part : {add_views, add_casts, add_moves, add_factories}) part(rows);
  return rows;
}

}  // namespace strain::rows
