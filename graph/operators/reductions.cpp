#include "graph/operators/rows.h"

namespace strain::rows {

Rows reductions() {
  using enum ArgumentKind;
  using enum Family;
  using enum Rounding;
  constexpr Hazard ties = Hazard::Ties;
  const Slot keepdim = maybe("keepdim", flag());
  const Slot dtype = maybe("dtype", AnyDType);
  const Slot floating_dtype = maybe("dtype", FloatingDType);
  const Slot correction = keyword("correction", choice("0, 1, 2"));

  Rows rows;
  add(rows, "sum nansum", Reduction, Sum, any(1), {Self, Dims, keepdim, dtype});
  add(rows, "sum", Reduction, Sum, any(), {Self, dtype});
  add(rows, "trace", Reduction, Sum, numeric(2, 2), {Self});
  add(rows, "mean nanmean", Reduction, Composite, floating(1),
      {Self, Dims, keepdim, floating_dtype});
  add(rows, "mean", Reduction, Composite, floating(), {Self});
  add(rows, "prod", Reduction, Composite, any(1), {{Self, Domain::Small}, Dim, keepdim},
      Hazard::Product);
  add(rows, "amax amin", Reduction, Exact, any(1), {Self, Dims, keepdim});
  add(rows, "aminmax", Reduction, Exact, any(1), {Self, maybe("dim", Dim), keepdim});
  add(rows, "max min median", Reduction, Exact, any(), {Self}, ties);
  add(rows, "max min median", Reduction, Exact, any(1), {Self, Dim, keepdim}, ties);
  add(rows, "argmax argmin", Reduction, Exact, numeric(1), {Self, maybe("dim", Dim), keepdim},
      ties);
  add(rows, "any all", Reduction, Exact, any(1), {Self, Dim, keepdim});
  add(rows, "any all", Reduction, Exact, any(), {Self});
  add(rows, "count_nonzero", Reduction, Exact, any(1), {Self, Dims});
  add(rows, "var std var_mean std_mean", Reduction, Composite, floating(1),
      {Self, Dims, correction, keepdim});
  add(rows, "logsumexp", Softmax, Composite, floating(1), {Self, Dims, keepdim});
  add(rows, "linalg_vector_norm", Reduction, Composite, floating(1),
      {Self, choice("2, 1, inf, -inf, 0, 3"), Dims, keepdim});

  add(rows, "cumsum", Scan, Sum, any(), {Self, Dim, dtype});
  add(rows, "cumprod", Scan, Composite, any(), {{Self, Domain::Small}, Dim}, Hazard::Product);
  add(rows, "cummax cummin", Scan, Exact, numeric(), {Self, Dim}, ties);
  add(rows, "logcumsumexp", Scan, Composite, floating(), {Self, Dim});
  add(rows, "diff", Scan, Sum, numeric(1),
      {Self, choice("1, 1, 2"), Dim, maybe("prepend", Twin), maybe("append", Twin)});

  add(rows, "sort argsort", Sort, Exact, any(),
      {Self, maybe("stable", choice("True")), keyword("dim", Dim), maybe("descending", flag())},
      ties);
  add(rows, "topk", Sort, Exact, numeric(1),
      {Self, keyword("dim", Dim), keyword("k", Count), maybe("largest", flag())}, ties);
  add(rows, "kthvalue", Sort, Exact, numeric(1),
      {Self, keyword("dim", Dim), keyword("k", Count), keepdim}, ties);
  add(rows, "msort", Sort, Exact, any(1), {Self});
  add(rows, "isin", Sort, Exact, numeric(), {Self, Alike, maybe("invert", flag())});
  add(rows, "mode nanmedian", Sort, Exact, any(), {}, ties);

  add(rows, "softmax", Softmax, Approximate, floating(), {Self, Dim, floating_dtype});
  add(rows, "_softmax", Softmax, Approximate, floating(1), {Self, Dim, choice("False")});
  add(rows, "_safe_softmax", Softmax, Approximate, floating(1), {Self, Dim});
  add(rows, "log_softmax", Softmax, Composite, floating(), {Self, Dim, floating_dtype});
  add(rows, "_log_softmax", Softmax, Composite, floating(1), {Self, Dim, choice("False")});
  return rows;
}

}  // namespace strain::rows
