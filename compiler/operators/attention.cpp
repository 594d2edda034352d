// Scaled dot-product attention: two matrix products around a softmax.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/matrices.h"
#include "compiler/operators/registry.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/softmax.h"

namespace strain::compiler {
namespace {

/// With "enable_gqa", each head of `right` serves a group of neighbouring heads of `left`.
Expr multiply_heads(const Operation& op, Expr left, Expr right) {
  if (!op.flag("enable_gqa")) return multiply(op.assume, left, right);
  require(left.rank() >= 3 && right.rank() >= 3, "grouped attention needs heads");
  const int heads = left.rank() - 3;
  const Index groups = right.size(right.rank() - 3);
  if (op.assume.equal(left.size(heads), groups)) return multiply(op.assume, left, right);
  const Index members = op.assume.settle(floor_div(left.size(heads), groups));
  require(op.assume.equal(members * groups, left.size(heads)), "heads do not form groups");
  const Expr value = multiply(op.assume, split_dimension(left, heads, groups, members),
                              split_dimension(right, right.rank() - 3, groups, 1));
  return merge_dimensions(value, value.rank() - 4);
}

Expr masked(const Operation& op, Expr scores) {
  const Indices shape = scores.shape();
  const Expr hidden = scores.constant(-infinity);
  if (op.flag("is_causal")) {
    const Index lead = Index::variable(scores.rank() - 2) - Index::variable(scores.rank() - 1);
    scores = select(is_negative(scores.program(), shape, lead), hidden, scores);
  }
  if (!op.has("attn_mask")) return scores;
  const Expr mask = op.read("attn_mask");
  const Expr bias = mask.dtype() == DType::Bool ? select(mask, scores.constant(0), hidden)
                                                : cast(mask, scores.dtype());
  return scores + stretched(op.assume, bias, shape);
}

/// Whether eager takes its fused kernel, whose result has the layout of the query.
bool is_fused_in_eager(const Operation& op) {
  const Indices& query = op.tensor("query").shape();
  const int rank = op.tensor("query").rank();
  if (rank != 3 && rank != 4) return false;
  for (const std::string_view name : {"query", "key", "value"}) {
    const Layout& layout = op.tensor(name).layout;
    const auto matches = [&](int d) { return op.assume.equal(layout.shape[d], query[d]); };
    if (layout.rank() != rank || layout.is_empty() || !op.assume.equal(layout.strides.back(), 1) ||
        !matches(rank - 1) || (rank == 4 && !matches(0))) {
      return false;
    }
  }
  const Index& heads = op.tensor("key").shape()[rank - 3];
  if (!op.assume.equal(heads, op.tensor("value").shape()[rank - 3]) ||
      !(op.flag("enable_gqa") || op.assume.equal(heads, query[rank - 3]) ||
        op.assume.equal(heads, 1))) {
    return false;
  }
  if (!op.has("attn_mask")) return true;
  // With a missing batch, eager also adds what dimensions the mask lacks.
  const int mask_rank = op.tensor("attn_mask").rank();
  return mask_rank == 2 || mask_rank == rank || (rank == 3 && mask_rank < 3);
}

Results attention(const Operation& op) {
  if (op.real("dropout_p", 0) != 0) throw Unsupported("an active dropout");
  const Expr query = widen(op.read("query"));
  const Expr key = widen(op.read("key"));
  require(query.rank() >= 2 && key.rank() >= 2, "attention needs two dimensions");
  const Tensor& values = op.tensor("value");
  // Eager's fused kernel does not check this, and may read beyond the keys.
  if (values.rank() < 2 ||
      !op.assume.equal(key.size(key.rank() - 2), values.shape()[values.rank() - 2])) {
    throw Unsupported("keys and values of different lengths");
  }
  // With nothing to weigh or no result, eager does not even broadcast the batches.
  Indices shape = query.shape();
  shape.back() = values.shape().back();
  if (values.layout.is_empty() || product(shape) == 0)
    return op.trace.define(constant(op.trace.program, op.tensor("query").dtype, 0.0, shape));
  const Expr scale = op.has("scale") ? op.read("scale") : rsqrt(count_over(key, {key.rank() - 1}));
  Expr scores = multiply_heads(op, query, transpose(key, key.rank() - 2, key.rank() - 1));
  // Eager scales the factors, so products of no terms stay 0 under an infinite scale.
  if (!op.assume.equal(key.size(key.rank() - 1), 0)) scores = scores * cast(scale, query.dtype());
  const Expr weights = softmax_over(masked(op, scores), {scores.rank() - 1}, MaskedRow::Zero);
  const Tensor& like = op.tensor("query");
  const Expr value = cast(multiply_heads(op, weights, widen(op.read("value"))), like.dtype);
  if (!is_fused_in_eager(op)) return op.trace.define(value);
  return op.trace.define(value, strides_like(op.assume, like.layout));
}

}  // namespace

std::vector<Operator> attention_operators() {
  return {
      {"scaled_dot_product_attention", "default",
       "query key value attn_mask dropout_p is_causal scale enable_gqa", attention},
  };
}

}  // namespace strain::compiler
