#include "compiler/runtime/library.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

// The standard interface. Not every package of it has the header.
extern "C" {
void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                 const float* a, int lda, const float* b, int ldb, float beta, float* c, int ldc);
void cblas_dgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha,
                 const double* a, int lda, const double* b, int ldb, double beta, double* c,
                 int ldc);
}

namespace strain::compiler {
namespace {

constexpr int cblas_row_major = 101;
constexpr int cblas_as_is = 111;
constexpr int cblas_transposed = 112;

bool precedes(int64_t left, int64_t right) { return left < right; }
bool precedes(double left, double right) {
  return left < right || (std::isnan(right) && !std::isnan(left));
}

template <typename Key>
void sort_rows_of(const SortCall& call, const Bindings& bindings) {
  const int64_t length = evaluate(call.row_length, bindings.symbols);
  const auto count = static_cast<int64_t>(bindings.buffer_bytes[call.keys] / sizeof(Key));
  for (int64_t start = 0; start < count; start += length) {
    const Key* keys = reinterpret_cast<const Key*>(bindings.buffers[call.keys]) + start;
    int64_t* order = reinterpret_cast<int64_t*>(bindings.buffers[call.order]) + start;
    std::iota(order, order + length, 0);
    std::sort(order, order + length, [&](int64_t a, int64_t b) {
      if (precedes(keys[a], keys[b])) return !call.descending;
      return precedes(keys[b], keys[a]) ? call.descending : a < b;
    });
  }
}

struct MatrixLayout {
  int transposition;
  int64_t leading;
};

MatrixLayout layout_of(const Place& place, int row, int column, const Bindings& bindings) {
  const int64_t down = evaluate(*slope(place.index, row), bindings.symbols);
  const int64_t across = evaluate(*slope(place.index, column), bindings.symbols);
  return across == 1 ? MatrixLayout{cblas_as_is, down} : MatrixLayout{cblas_transposed, across};
}

template <typename Real, typename Gemm>
bool multiply(const ProductCall& call, const Bindings& bindings, Slice slice, Gemm gemm) {
  const MatrixLayout a = layout_of(call.left, call.row(), call.depth(), bindings);
  const MatrixLayout b = layout_of(call.right, call.depth(), call.column(), bindings);
  const MatrixLayout c = layout_of(call.result, call.row(), call.column(), bindings);
  const std::vector<int64_t> extents = evaluate(call.extents, bindings.symbols);
  const int64_t rows = call.row() == 0 ? slice.end - slice.begin : extents[call.row()];
  if (!std::in_range<int>(std::max({rows, a.leading, b.leading, c.leading}))) return false;

  std::vector<int64_t> point(extents.size());
  const auto corner = [&](const Place& place) {
    return reinterpret_cast<Real*>(bindings.buffers[place.buffer]) +
           evaluate(place.index, bindings.symbols, point);
  };
  for (point[0] = slice.begin; point[0] < slice.end;) {
    gemm(cblas_row_major, a.transposition, b.transposition, rows, extents[call.column()],
         extents[call.depth()], 1, corner(call.left), a.leading, corner(call.right), b.leading, 0,
         corner(call.result), c.leading);
    if (call.row() == 0) break;
    int variable = call.row() - 1;
    while (++point[variable] == extents[variable] && variable > 0) point[variable--] = 0;
  }
  return true;
}

}  // namespace

void sort_rows(const SortCall& call, DType keys, const Bindings& bindings) {
  return keys == DType::F64 ? sort_rows_of<double>(call, bindings)
                            : sort_rows_of<int64_t>(call, bindings);
}

bool multiply_matrices(const ProductCall& call, DType dtype, const Bindings& bindings,
                       Slice slice) {
  return dtype == DType::F64 ? multiply<double>(call, bindings, slice, cblas_dgemm)
                             : multiply<float>(call, bindings, slice, cblas_sgemm);
}

}  // namespace strain::compiler
