#include "graph/operators/rows.h"

namespace strain::rows {
namespace {

using enum ArgumentKind;
using enum Family;
using enum Rounding;

void add_products(Rows& rows) {
  const Slot beta = maybe("beta", choice("0, 2, 0.5"));
  const Slot alpha = maybe("alpha", choice("2, -1, 0.5"));
  add(rows, "mm", Matmul, Sum, numeric(2, 2), {Self, RightFactor});
  add(rows, "bmm", Matmul, Sum, numeric(3, 3), {Self, RightFactor});
  add(rows, "matmul", Matmul, Sum, numeric(1, 4), {Self, RightFactor});
  add(rows, "matmul", Matmul, Sum, numeric(1, 4), {Self, RightVector});
  add(rows, "mv", Matmul, Sum, numeric(2, 2), {Self, RightVector});
  add(rows, "dot", Matmul, Sum, numeric(1, 1), {Self, RightVector});
  add(rows, "outer", Matmul, Sum, numeric(1, 1), {Self, Twin});
  add(rows, "inner", Matmul, Sum, numeric(1, 3), {Self, LinearWeight});
  add(rows, "addmm", Matmul, Sum, numeric(2, 2), {Addend, Self, RightFactor, beta, alpha});
  add(rows, "baddbmm", Matmul, Sum, numeric(3, 3), {Addend, Self, RightFactor, beta, alpha});
  add(rows, "addmv", Matmul, Sum, numeric(2, 2), {Addend, Self, RightVector, beta, alpha});
  add(rows, "linear", Matmul, Sum, floating(1, 4), {Self, LinearWeight, maybe("bias", Addend)});
  const Slot scale = maybe("scale", choice("0.5, 0.125, 1.0"));
  const auto add_attention = [&](const std::vector<Slot>& slots) {
    add(rows, "scaled_dot_product_attention", Softmax, Composite, floating(3, 4), slots);
  };
  add_attention({Self, KeyAndValue, maybe("is_causal", flag()), scale});
  add_attention({Self, KeyAndValue, ScoreMask, scale});
  add_attention({Self, GroupedKeyAndValue, maybe("attn_mask", ScoreMask),
                 maybe("is_causal", flag()), scale, keyword("enable_gqa", choice("True"))});
  add(rows, "_scaled_dot_product_flash_attention_for_cpu", Softmax, Composite, floating(), {});
}

void add_convolutions(Rows& rows) {
  add(rows, "conv1d", Convolution, Sum, floating(3, 3), {Self, Filter});
  add(rows, "conv2d", Convolution, Sum, floating(4, 4), {Self, Filter});
  add(rows, "conv3d", Convolution, Sum, floating(5, 5), {Self, Filter});
  add(rows, "conv_transpose1d", Convolution, Sum, floating(3, 3), {Self, TransposedFilter});
  add(rows, "conv_transpose2d", Convolution, Sum, floating(4, 4), {Self, TransposedFilter});
  add(rows, "conv_transpose3d", Convolution, Sum, floating(5, 5), {Self, TransposedFilter});
  add(rows, "convolution _convolution convolution_backward", Convolution, Sum, floating(), {});
}

void add_pools(Rows& rows) {
  const Slot ceil_mode = maybe("ceil_mode", flag());
  const Slot count_padding = maybe("count_include_pad", flag());
  const auto add_of_rank = [&](int rank, std::string_view largest, std::string_view average,
                               std::string_view adaptive_largest,
                               std::string_view adaptive_average) {
    const Operand self = floating(rank, rank);
    add(rows, largest, Pool, Exact, self, {Self, Window, maybe("dilation", choice("2")), ceil_mode},
        Hazard::Ties);
    add(rows, average, Pool, Composite, self, {Self, Window, ceil_mode, count_padding});
    add(rows, adaptive_largest, Pool, Exact, self, {Self, OutputSize}, Hazard::Ties);
    add(rows, adaptive_average, Pool, Composite, self, {Self, OutputSize});
  };
  add_of_rank(3, "max_pool1d", "avg_pool1d", "adaptive_max_pool1d", "adaptive_avg_pool1d");
  add_of_rank(4, "max_pool2d max_pool2d_with_indices", "avg_pool2d", "adaptive_max_pool2d",
              "adaptive_avg_pool2d");
  add_of_rank(5, "max_pool3d max_pool3d_with_indices", "avg_pool3d", "adaptive_max_pool3d",
              "adaptive_avg_pool3d");

  add(rows, "_adaptive_avg_pool2d _adaptive_avg_pool3d", Pool, Composite, floating(), {});
  add(rows, "max_pool2d_with_indices_backward", Index, Sum, floating(), {});
  const auto add_both_forms = [&](std::string_view names, Rounding rounding, int rank) {
    std::vector<Slot> by_size = {Self, OutputSize};
    std::vector<Slot> by_factors = {Self, choice("None")};
    if (rounding != Copy) {
      by_size.push_back(flag());
      by_factors.push_back(flag());
    }
    by_factors.emplace_back(ScaleFactors);
    add(rows, names, Interpolation, rounding, floating(rank, rank), by_size);
    add(rows, names, Interpolation, rounding, floating(rank, rank), by_factors);
  };
  add_both_forms("upsample_nearest1d", Copy, 3);
  add_both_forms("upsample_nearest2d", Copy, 4);
  add_both_forms("upsample_nearest3d", Copy, 5);
  add_both_forms("upsample_linear1d", Composite, 3);
  add_both_forms("upsample_bilinear2d upsample_bicubic2d", Composite, 4);
  add_both_forms("upsample_trilinear3d", Composite, 5);
}

void add_norms(Rows& rows) {
  const Slot eps = choice("1e-05, 1e-05, 0.001, 0.001, 0.0");
  const Slot variance(PerChannel, Domain::Positive);
  const Slot none = choice("None");
  add(rows, "layer_norm", Norm, Composite, floating(1),
      {Self, TrailingShape, maybe("weight", Region), maybe("bias", Region), maybe("eps", eps)});
  add(rows, "native_layer_norm", Norm, Composite, floating(1),
      {Self, TrailingShape, Region, Region, eps});
  add(rows, "rms_norm", Norm, Composite, floating(1),
      {Self, TrailingShape, maybe("weight", Region), maybe("eps", eps)});
  add(rows, "group_norm", Norm, Composite, floating(2),
      {Self, Groups, maybe("weight", PerChannel), maybe("bias", PerChannel), maybe("eps", eps)});
  add(rows, "batch_norm", Norm, Composite, floating(2),
      {Self, PerChannel, PerChannel, PerChannel, variance, choice("False"), choice("0.1"), eps,
       choice("False")});
  add(rows, "batch_norm instance_norm", Norm, Composite, floating(3),
      {Self, PerChannel, PerChannel, none, none, choice("True"), choice("0.1"), eps,
       choice("False")});
  add(rows, "native_batch_norm native_group_norm", Norm, Composite, floating(), {});
  add(rows, "cosine_similarity", Norm, Composite, floating(1), {Self, Twin, Dim});
  add(rows, "pairwise_distance", Norm, Composite, floating(1), {Self, Twin});
}

void add_losses(Rows& rows) {
  const Slot reduction = keyword("reduction", choice("0, 1, 2"));
  const Slot target(Twin, Domain::Probability);
  add(rows, "mse_loss l1_loss soft_margin_loss", Loss, Composite, floating(1),
      {Self, Twin, reduction});
  add(rows, "smooth_l1_loss", Loss, Composite, floating(1),
      {Self, Twin, reduction, maybe("beta", choice("0.5, 2.0"))});
  add(rows, "huber_loss", Loss, Composite, floating(1),
      {Self, Twin, reduction, maybe("delta", choice("0.5, 2.0"))});
  add(rows, "kl_div binary_cross_entropy_with_logits", Loss, Composite, floating(1),
      {Self, target, reduction});
  add(rows, "binary_cross_entropy", Loss, Composite, floating(1),
      {{Self, Domain::Probability}, target, reduction});
  add(rows, "nll_loss_nd", Loss, Composite, floating(2, 4),
      {Self, Classes, maybe("weight", {PerChannel, Domain::Positive}), reduction,
       maybe("ignore_index", choice("0, 1"))});
  add(rows, "nll_loss_forward nll_loss2d_forward", Loss, Composite, floating(), {});
  add(rows, "nll_loss_backward nll_loss2d_backward", Loss, Approximate, floating(), {});
  add(rows, "cross_entropy_loss", Loss, Composite, floating(2, 4),
      {Self, Classes, reduction, maybe("label_smoothing", choice("0.1, 0.5"))});
}

}  // namespace

Rows layers() {
  Rows rows;
  for (const auto part : {add_products, add_convolutions, add_pools, add_norms, add_losses})
    part(rows);
  return rows;
}

}  // namespace strain::rows
