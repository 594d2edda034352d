#include "graph/operators/rows.h"

namespace strain::rows {

Rows indexing() {
  using enum ArgumentKind;
  using enum Rounding;
  constexpr Family family = Family::Index;
  constexpr Hazard duplicates = Hazard::Duplicates;
  const Slot include_self = maybe("include_self", flag());

  Rows rows;
  add(rows, "index_select", family, Copy, any(1), {Self, Dim, IndexVector});
  add(rows, "gather", family, Copy, any(1), {Self, Dim, GatherIndex});
  add(rows, "take_along_dim", family, Copy, any(1), {Self, keyword("dim", Dim), GatherIndex});
  add(rows, "index", family, Copy, any(1), {Self, IndexList});
  add(rows, "take", family, Copy, any(1), {Self, RowIndices});
  add(rows, "embedding", family, Copy, floating(2, 2),
      {Self, RowIndices, maybe("padding_idx", choice("0"))});

  add(rows, "scatter", family, Copy, any(1), {Self, Dim, GatherIndex, Region}, duplicates);
  add(rows, "scatter", family, Copy, any(1), {Self, Dim, GatherIndex, Scalar}, duplicates);
  add(rows, "scatter_add", family, Sum, numeric(1), {Self, Dim, GatherIndex, Region});
  add(rows, "scatter_reduce", family, Composite, numeric(1),
      {Self, Dim, GatherIndex, Region, choice("'sum', 'prod', 'mean', 'amax', 'amin'"),
       include_self});
  add(rows, "index_add", family, Sum, numeric(1),
      {Self, Dim, IndexVector, Region, maybe("alpha", choice("2, -1"))});
  add(rows, "index_reduce", family, Composite, numeric(1),
      {Self, Dim, IndexVector, Region, choice("'prod', 'mean', 'amax', 'amin'"), include_self});
  add(rows, "index_copy", family, Copy, any(1), {Self, Dim, IndexVector, Region}, duplicates);
  add(rows, "index_fill", family, Copy, any(1), {Self, Dim, IndexVector, Scalar});
  add(rows, "index_put", family, Copy, any(1),
      {Self, IndexList, Addend, maybe("accumulate", flag())}, duplicates);
  add(rows, "masked_scatter", family, Copy, any(1), {Self, Mask, Twin});
  add(rows, "put _index_put_impl _unsafe_index_put", family, Copy, any(), {}, duplicates);
  add(rows, "_unsafe_index", family, Copy, any(), {});
  add(rows, "embedding_dense_backward", family, Sum, floating(), {});
  return rows;
}

}  // namespace strain::rows
