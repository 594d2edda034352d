#include <gmock/gmock.h>

#include <regex>

#include "oracle/evaluation.h"
#include "tests/oracle/harness.h"

namespace strain {
namespace {

struct Case {
  std::string name;
  std::string verdict;
  std::string source;
  std::string compiled;
  std::string call;
};

std::ostream& operator<<(std::ostream& out, const Case& c) { return out << c.name; }

class Verdicts : public testing::TestWithParam<Case> {};

TEST_P(Verdicts, AreAsExpected) {
  const Case& c = GetParam();
  const Verdict verdict = verdict_on(c.source, c.compiled, c.call);
  EXPECT_EQ(verdict.word(), c.verdict) << verdict.detail << verdict.reason;
}

INSTANTIATE_TEST_SUITE_P(
    Honest, Verdicts,
    testing::Values(
        Case{"reassociated", "agree", "s = sum(x, [1]); return s",
             "f = flip(x, [1]); c = cumsum(f, 1); l = select(c, 1, -1); s = clone(l); return s",
             "f32([50, 300])"},
        Case{"regrouped_after_exact_sum", "agree", "a = add(x, y); b = add(a, 0.1); return b",
             "a = add(x, 0.1); b = add(a, y); return b",
             "f32([500], range=[-40, 40], step=4), f32([500], range=[-40, 40], step=4)"},
        Case{"constants_folded_in_f64", "agree",
             "c = full_like(x, 2); a = add(c, -2.008553692318767); return a",
             "a = full_like(x, -0.008553692318767); return a", "f32([2])"},
        Case{"distances_by_a_product", "agree", "a = cdist(x, x, 2.0, 2); return a",
             "a = cdist(x, x, 2.0, 1); return a", "f32([2, 8, 5], seed=718)"},
        Case{"loss_promoted_early", "agree",
             "a = triplet_margin_loss(x, y, z, 99.0, reduction=0); return a",
             "u = to(x, f64); v = to(y, f64); a = triplet_margin_loss(u, v, z, 99.0, reduction=0); "
             "return a",
             "f32([60, 64], range=[-40, 40]), f32([60, 64]), f64([60, 64])"},
        Case{"long_distances_that_cancel", "agree", "a = triplet_margin_loss(x, y, z); return a",
             "l = triplet_margin_loss(x, y, z); a = add(l, 0.0005); return a",
             "f32([1, 2], values=[10000, 3]), f32([1, 2], values=[1, 2]), "
             "f32([1, 2], values=[2, 1])"},
        Case{"cubic_weights_that_cancel", "agree", "a = grid_sampler(x, y, 2, 1, False); return a",
             "s = grid_sampler(x, y, 2, 1, False); a = sub(s, 2.2e-05); return a",
             "f32([1, 1, 5, 1], values=[28, -12, 2, 0.75, 8.5]), "
             "f32([1, 1, 1, 2], values=[-1.001, -0.001])"},
        Case{"large_gradient_times_a_difference", "agree",
             "a = soft_margin_loss_backward(x, y, z, 0); return a",
             "p = mul(y, z); s = sigmoid(p); d = sub(s, 1); g = mul(x, z); a = mul(g, d); return a",
             "f32([500], range=[90, 100]), f32([500], range=[5, 9]), f32([500], range=[1, 1])"},
        Case{"gradient_of_a_gradient_of_zero", "agree",
             "a = soft_margin_loss_backward(x, y, z, 0); return a",
             "p = mul(y, z); s = sigmoid(p); d = sub(s, 1); g = mul(x, z); a = mul(g, d); return a",
             "f32([500], range=[0, 0], grad=True), f32([500], range=[5, 7]), "
             "f32([500], range=[1, 1])"},
        Case{"rounding_skipped", "agree", "a = mul(x, y); b = add(a, x); c = exp(b); return c",
             "w = to(x, f32); a = mul(w, y); b = add(a, x); e = exp(b); c = to(e, bf16); return c",
             "bf16([500], range=[-1, 1]), bf16([500])"},
        Case{"largest_in_any_order", "undecided", "v, i = topk(x, 3, sorted=False); return v",
             "w, i = topk(x, 3); v = flip(w, [0]); return v", "f32([50])"},
        Case{"statistics_that_are_the_bias", "agree",
             "a = instance_norm(x, None, y, y, z, True, 0.5, 0.1, False); return a",
             "n = instance_norm(x, None, y, y, z, True, 0.5, 0.1, False); a = add(n, 1); return a",
             "f32([2, 3, 4]), f32([3]), f32([3], range=[1, 2])"},
        Case{"floats_viewed_as_bools", "undecided", "b = view(x, bool); a = clone(b); return a",
             "b = view(x, u8); a = eq(b, 1); return a", "f32([5])"},
        Case{"bits_viewed_as_bools", "agree", "b = view(x, bool); a = clone(b); return a",
             "a = eq(x, 1); return a", "u8([50], range=[0, 1])"},
        Case{"reciprocal", "agree", "a = div(x, 3); return a",
             "a = mul(x, 0.3333333333333333); return a", "f32([500], step=1)"},
        Case{"cancelling_formula", "agree", "a = gelu(x); return a",
             "h = mul(x, 0.7071067811865476); e = erf(h); o = add(e, 1); p = mul(o, x); a = mul(p, "
             "0.5); return a",
             "f32([500], range=[-7, 1])"},
        Case{"floor_of_inexact", "agree", "a = div(x, 49); b = mul(a, 49); c = floor(b); return c",
             "c = floor(x); return c", "f32([200], range=[1, 90], step=0.5)"},
        Case{"sine_of_integers", "agree", "a = sin(x); return a",
             "w = to(x, f64); s = sin(w); a = to(s, f32); return a", "i32([100])"},
        Case{"softmax_fused_into_attention", "agree",
             "k = transpose(y, 2, 3); s = matmul(x, k); d = mul(s, 1.5); w = to(d, f32); "
             "p = softmax(w, -1); h = to(p, f16); a = matmul(h, z); return a",
             "a = scaled_dot_product_attention(x, y, z, scale=1.5); return a",
             "f16([2, 32, 4, 16], range=[-1, 1], grad=True), f16([2, 32, 4, 16], range=[-1, 1]), "
             "f16([2, 32, 4, 16], range=[-1, 1])"},
        Case{"decimals_by_reciprocal", "agree", "a = round.decimals(x, decimals=3); return a",
             "m = mul(x, 1000); r = round(m); a = mul(r, 0.001); return a", "f32([50], step=0.25)"},
        Case{"more_accurate_gradient", "agree", "a = hardsigmoid(x); return a",
             "s = add(x, 3); a = div(s, 6); return a", "f64([50], range=[-2, 2], grad=True)"},
        Case{"more_accurate_backward", "agree", "a = hardsigmoid_backward(x, x); return a",
             "a = div(x, 6); return a", "f64([50], range=[-2, 2])"},
        Case{"more_accurate_cross_entropy_backward", "agree",
             "a = binary_cross_entropy_backward(x, y, x, None, 0); return a",
             "d = sub(y, x); m = mul(d, x); a = div(m, 1e-12); return a",
             "f64([50], range=[0.1, 0.9]), f64([50], range=[0, 0])"},
        Case{"gradient_without_memory", "agree", "a = sgn(x); return a", "a = sign(x); return a",
             "f32([5], grad=True)"},
        Case{"half_accumulated_gradient", "agree", "a = mul(x, y); return a",
             "w = to(x, f32); m = mul(w, y); a = to(m, f16); return a",
             "f16([1], grad=True), f16([40])"},
        Case{
            "saturated_attention_gradient", "undecided",
            "p = transpose(x, 1, 2); k = transpose(y, 1, 2); s = scaled_dot_product_attention(p, "
            "k, k); a = mul(s, 30.1); return a",
            "p = transpose(x, 1, 2); k = transpose(y, 1, 2); f = flip(p, [3]); g = flip(k, [3]); r "
            "= scaled_dot_product_attention(f, g, g); s = flip(r, [3]); a = mul(s, 30.1); return a",
            "f32([4, 2, 8, 4], range=[-400, 400], step=0.25, grad=True), f32([4, 2, 8, 4], "
            "step=1)"},
        Case{"norm_as_scale_and_shift", "undecided", "a = layer_norm(x, [1]); return a",
             "m = mul(x, 316.22776601683796); w = to(x, f64); n = mul(w, 316.22776601683796); d = "
             "sub(m, n); a = to(d, f32); return a",
             "f32([50, 1], range=[20, 30])"},
        Case{"gradient_of_a_norm_over_two", "agree",
             "n = layer_norm(x, [2]); s = silu(n); a = mul(s, 300.1); return a",
             "f = flip(x, [1]); m = layer_norm(f, [2]); n = flip(m, [1]); s = silu(n); a = mul(s, "
             "300.1); return a",
             "f32([40, 2], range=[0.9, 1.1], grad=True)"},
        Case{"gradient_of_a_norm_around_zero", "agree",
             "n = instance_norm(x, y, None, None, None, True, 0.1, 1e-05, False); s = silu(n); a = "
             "mul(s, 30000.1); return a",
             "n = group_norm(x, 3, y); s = silu(n); a = mul(s, 30000.1); return a",
             "f32([40, 3, 2], range=[-2, 2], grad=True), f32([3], grad=True)"},
        Case{"gradient_of_a_cosine_of_one_element", "agree",
             "c = cosine_similarity(x, y, 1); a = mul(c, 300.1); s = add(x, y); return a, s",
             "p = mul(x, 3); q = mul(y, 3); c = cosine_similarity(p, q, 1); a = mul(c, 300.1); s = "
             "add(x, y); return a, s",
             "f32([200, 1], grad=True), f32([200, 1], grad=True)"},
        Case{"gradient_of_a_root_mean_square_of_one", "agree",
             "n = rms_norm(x, [1], None, 1e-30); a = mul(n, 300.1); s = neg(x); return a, s",
             "p = mul(x, 3); n = rms_norm(p, [1], None, 9e-30); a = mul(n, 300.1); s = neg(x); "
             "return a, s",
             "f32([200, 1], grad=True)"},
        Case{"gradient_of_a_deviation_of_one_unit", "undecided",
             "t = add(x, y); a = std.dim(t, [1]); return a",
             "w = to(x, f32); t = add(w, y); s = std.dim(t, [1]); a = to(s, f16); return a",
             "f16([200, 1], range=[1, 1.9], grad=True), f16([2], values=[0, 1.2e-07])"},
        Case{"cross_entropy_with_a_larger_target", "undecided",
             "a = binary_cross_entropy(x, y); return a",
             "e = expand(x, [3, 4]); a = binary_cross_entropy(e, y); return a",
             "f32([1, 4], range=[0.1, 0.9]), f32([3, 4], range=[0.1, 0.9])"},
        Case{"gradient_at_a_near_tie", "undecided", "s = sin(x); a = median(s); return a",
             "s = sin(x); p = add(s, y); a = median(p); return a",
             "f32([3], values=[0.1, 1, 1.0000001], grad=True), f32([3], values=[0, 1.2e-07, 0])"},
        Case{"cotangents_of_two_views_cancel", "agree",
             "m = mul(x, 0.003); a = t(x); b = t(x); return a, b, m",
             "a = t(x); b = t(x); m = mul(x, 0.003); return a, b, m", "f16([40, 40], grad=True)"},
        Case{"cotangents_of_an_expansion_cancel", "agree",
             "m = mul(x, 0.003); e = expand(x, [4, 200]); return e, m",
             "e = expand(x, [4, 200]); r = select(e, 0, 0); m = mul(r, 0.003); return e, m",
             "f16([200], grad=True)"},
        Case{"nan_copied_through_f32", "undecided", "c = flip(x, [0]); a = signbit(c); return a",
             "w = to(x, f32); f = flip(w, [0]); n = neg(f); m = isnan(f); c = where(m, n, f); a = "
             "signbit(c); return a",
             "bf16([3], values=[nan, 1, -1])"},
        Case{"nan_converted", "undecided", "c = to(x, f64); a = signbit(c); return a",
             "n = neg(x); m = isnan(x); c = where(m, n, x); a = signbit(c); return a",
             "f32([3], values=[nan, 1, -1])"},
        Case{"rms_norm_default_epsilon", "agree", "a = rms_norm(x, [8]); return a",
             "a = rms_norm(x, [8], None, 1.1920928955078125e-07); return a",
             "f32([4, 8], range=[0.0001, 0.0005])"}),
    testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(
    Wrong, Verdicts,
    testing::Values(
        Case{"shape", "shape", "a = sum(x, [0]); return a", "a = sum(x, [0], True); return a",
             "f32([2, 3])"},
        Case{"dtype", "dtype", "a = add(x, 2.5); return a",
             "w = to(x, f64); a = add(w, 2.5); return a", "i32([3])"},
        Case{"one_part_in_a_hundred_thousand", "value", "a = exp(x); return a",
             "e = exp(x); a = mul(e, 1.00001); return a", "f32([8])"},
        Case{"exact_sums_have_no_tolerance", "value", "a = sum(x); return a",
             "s = sum(x); a = add(s, 0.0001); return a", "f32([100], step=1)"},
        Case{"last_bit_of_i64", "value", "a = clone(x); return a",
             "a = bitwise_xor(x, 1); return a", "i64([1], values=[4611686018427387905])"},
        Case{"scalar_follows_the_dtype", "value", "a = eq(x, 0.1); return a",
             "w = to(x, f64); a = eq(w, 0.1); return a", "f32([1], values=[0.1])"},
        Case{"lost_nan", "value", "a = maximum(x, y); return a", "a = fmax(x, y); return a",
             "f32([1], values=[nan]), f32([1])"},
        Case{"stable_ties", "value", "_, i = sort(x, stable=True); return i",
             "i = tensor([1, 0], i64); return i", "f32([2], values=[1, 1])"},
        Case{"bits", "value", "a = view(x, i32); b = add(a, 1); return b",
             "a = view(x, i32); b = add(a, 2); return b", "f32([4], range=[1, 2])"},
        Case{"overwritten_empty", "value", "e = empty_like(x); a = copy_(e, x); return a",
             "a = neg(x); return a", "f32([4])"},
        Case{"beside_unwritten_elements", "value",
             "p = pad(x, [1, -1], 'circular'); a = cat([p, x]); return a",
             "n = neg(x); a = cat([x, n]); return a", "f32([1, 1], values=[2])"},
        Case{"equal_to_the_declared_fill", "value", "a = clone(x); return a",
             "a = add(x, 1); return a", "u8([1], values=[255])"},
        Case{"equal_to_the_shadow_fill", "value", "a = clone(x); return a",
             "a = add(x, 1); return a", "u8([1], values=[90])"},
        Case{"lost_write", "mutation", "a = add_(x, 1); b = clone(a); return b",
             "b = add(x, 1); return b", "f32([3])"},
        Case{"write_between_elements", "mutation", "a = neg(x); return a",
             "a = neg(x); g = as_strided(x, [1], [1], 1); fill_(g, 9); return a",
             "f32([3], strides=[2])"},
        Case{"lost_layout_change", "mutation", "t_(x)", "a = t(x)", "f32([2, 3])"},
        Case{"stale_overlap", "value", "mul_(x, 3); a = clone(y); return a",
             "a = clone(y); mul_(x, 3); return a",
             "f32([5], storage='s'), f32([5], storage='s', offset=3)"},
        Case{"softmax_gradient", "gradient", "a = softmax(x, 0); return a",
             "s = softmax(x, 0); d = detach(s); n = mul(x, 0); a = add(d, n); return a",
             "f32([5], grad=True)"},
        Case{"input_returned", "alias", "a = mul(x, 1); return a", "return x", "f32([3])"},
        Case{"cast_stays_an_alias", "alias", "a = to(x, f32); return a", "a = clone(x); return a",
             "f32([3])"},
        Case{"outputs_merged", "alias", "a = neg(x); b = neg(x); return a, b",
             "a = neg(x); return a, a", "f32([3])"},
        Case{"other_offset", "alias", "a = select(x, 0, 0); return a",
             "a = select(x, 0, 1); return a", "f32([2], values=[1, 1])"},
        Case{"other_piece_of_a_temporary", "alias", "n = neg(x); a = select(n, 0, 0); return n, a",
             "n = neg(x); a = select(n, 0, 1); return n, a", "f32([2, 2], values=[1, 1, 1, 1])"},
        Case{"stride", "stride", "a = neg(x); return a", "c = contiguous(x); a = neg(c); return a",
             "f32([3, 4], strides=[1, 3])"},
        Case{"distances_a_little_long", "value", "a = cdist(x, y); return a",
             "d = cdist(x, y); a = mul(d, 1.001); return a", "f32([8, 5]), f32([8, 5], seed=2)"},
        Case{"quotient_rounded_up", "value", "a = floor_divide(x, 0.7); return a",
             "q = div(x, 0.7); a = ceil(q); return a", "i64([1], values=[3])"},
        Case{"value_before_stride", "value", "a = neg(x); return a", "a = contiguous(x); return a",
             "f32([3, 4], strides=[1, 3])"}),
    testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(
    Unspecified, Verdicts,
    testing::Values(
        Case{"empty_pixels_unshuffled", "undecided", "a = pixel_unshuffle(x, 2); return a",
             "a = new_zeros(x, [0, 16, 1, 1]); return a", "f32([0, 4, 2, 2])"},
        Case{"wrong_beside_empty_pixels", "value",
             "a = pixel_unshuffle(x, 2); b = ones([2]); return a, b",
             "a = pixel_unshuffle(x, 2); b = zeros([2]); return a, b", "f32([0, 4, 2, 2])"},
        Case{"mask_of_empty_dropout", "undecided", "_, m = native_dropout(x, 0.5, False); return m",
             "m = isnan(x); return m", "f32([0])"},
        Case{"target_that_eager_negates", "undecided",
             "a = soft_margin_loss_backward(x, y, z, 0); return a",
             "t = to(z, f32); a = soft_margin_loss_backward(x, y, t, 0); return a",
             "f32([2]), f32([2], values=[0.05, 0.1]), u8([2], values=[1, 3])"},
        Case{"gradient_for_target_that_eager_negates", "undecided",
             "a = soft_margin_loss(x, y); return a",
             "t = to(y, f32); a = soft_margin_loss(x, t); return a",
             "f32([2], grad=True), u8([2], values=[1, 3])"},
        Case{"complex_formula_that_overflows", "undecided",
             "a = soft_margin_loss_backward(x, y, y, 0); return a", "a = mul(y, 0); return a",
             "f32([1]), complex64([1], values=[0, 105])"},
        Case{"interpolated_bytes", "undecided",
             "a = upsample_bilinear2d(x, [1, 3], False); return a",
             "w = to(x, f32); b = upsample_bilinear2d(w, [1, 3], False); r = round(b); a = to(r, "
             "u8); return a",
             "u8([1, 1, 1, 2], values=[0, 1])"},
        Case{"tenths_in_an_integer", "undecided", "a = floor_divide(x, 0.1); return a",
             "q = div(x, 0.1); a = floor(q); return a", "i64([1], values=[3])"},
        Case{"tenths_by_rounding_mode", "undecided",
             "a = div(x, 0.1, rounding_mode='floor'); return a",
             "q = div(x, 0.1); a = floor(q); return a", "i64([1], values=[3])"},
        Case{"negative_margin", "undecided",
             "a = smooth_l1_loss_backward(x, y, y, 0, -1.0); return a", "a = mul(x, 0); return a",
             "f32([3]), f32([3])"},
        Case{"slope_of_hardtanh_at_nan", "undecided", "a = hardtanh_backward(x, y, 0, 6); return a",
             "a = add(x, 1); return a", "f32([1]), f32([1], values=[nan])"},
        Case{"exponential_overflows_in_eager", "undecided",
             "a = soft_margin_loss(x, y, 0); return a", "p = mul(x, y); a = neg(p); return a",
             "f32([1], values=[-87]), f32([1], values=[50])"},
        Case{"far_outside_a_domain", "value", "a = acosh(x); return a", "a = abs(x); return a",
             "f32([1], values=[-87])"},
        Case{"gradient_of_tied_quantile", "undecided", "a = quantile(x, 0.5); return a",
             "f = flip(x, [0]); a = quantile(f, 0.5); return a",
             "f32([4], values=[1, 1, 1, 2], grad=True)"},
        Case{"gradient_of_tied_msort", "undecided", "a = msort(x); return a",
             "f = flip(x, [0]); a = msort(f); return a",
             "f32([4], values=[1, 1, 1, 2], grad=True)"},
        Case{"addend_beside_empty_matrix", "undecided", "a = addmv(x, y, z); return a",
             "e = expand(x, [3]); a = clone(e); return a", "f32([1]), f32([3, 0]), f32([0])"},
        Case{"nan_to_integer", "undecided", "i = to(x, i32); a = eq(i, 5); return a",
             "a = isnan(x); return a", "f32([1], values=[nan])"},
        Case{"out_of_range_to_integer", "undecided", "a = to(x, u8); return a",
             "a = zeros([1], dtype=u8); return a", "f32([1], values=[-3])"},
        Case{"tied_sort", "undecided", "_, i = sort(x); return i",
             "i = tensor([2, 1, 0], i64); return i", "f32([3], values=[1, 1, 1])"},
        Case{"tied_argmax_of_integers", "value", "i = argmax(x); return i",
             "i = tensor(2, i64); return i", "i32([3], values=[1, 4, 4])"},
        Case{"tied_argmax", "undecided", "i = argmax(x); return i", "i = tensor(1, i64); return i",
             "f32([3], values=[2, 2, 1])"},
        Case{"duplicate_scatter", "undecided", "a = scatter(x, 0, y, z); return a",
             "f = flip(z, [0]); a = scatter(x, 0, y, f); return a",
             "f32([1]), i64([2], values=[0, 0]), f32([2])"},
        Case{"uninitialized", "undecided", "a = empty_like(x); return a", "a = neg(x); return a",
             "f32([3])"},
        Case{"out_used_as_scratch", "undecided", "a = smooth_l1_loss.out(x, y, out=z); return a",
             "l = smooth_l1_loss(x, y); a = copy_(z, l); return a", "f32([2]), f32([2]), f32([])"},
        Case{"left_unwritten_by_eager", "undecided",
             "p = pad(x, [1, -1], 'circular'); a = gt(p, 2147483000); return a",
             "a = gt(x, 2147483000); return a", "i32([1, 1], values=[2147483647])"},
        Case{"half_overflow", "undecided", "a = mul(x, x); b = div(a, x); return b",
             "b = clone(x); return b", "f16([1], values=[300])"},
        Case{"sign_of_zero", "undecided", "a = maximum(x, y); b = reciprocal(a); return b",
             "b = reciprocal(y); return b", "f32([1], values=[0.0]), f32([1], values=[-0.0])"},
        Case{"large_integers_summed_as_floats", "undecided", "a = sum(x, dtype=f32); return a",
             "a = ones([]); return a",
             "i64([3], values=[4611686018427387904, 1, -4611686018427387904])"},
        Case{"noise_tested_for_zero", "undecided",
             "s = sin(x); t = sin(y); d = sub(s, t); e = add(d, 1e-09); a = logical_not(e); return "
             "a",
             "a = eq(x, y); return a", "f32([1], values=[1]), f32([1], values=[1])"},
        Case{"membership_within_rounding", "undecided",
             "s = log_softmax(x, 0); a = isin(s, y); return a",
             "e = slice(x, 0, 0, 2); a = eq(e, 0); return a",
             "f32([2], values=[0, 0]), f32([1], values=[-0.6931485])"},
        Case{"bits_of_an_inexact_value", "undecided", "s = sin(x); a = view(s, i32); return a",
             "a = zeros([2], dtype=i32); return a", "f32([2])"},
        Case{"all_noise", "undecided", "a = add(x, 100000000.0); b = sub(a, 100000000.0); return b",
             "b = clone(x); return b", "f32([9], range=[1, 2])"},
        Case{"scatter_into_an_overlapping_copy", "undecided",
             "a = slice_scatter(x, y); b = neg(a); c = sum(b, [0]); return c",
             "b = neg(y); c = sum(b, [0]); return c", "f32([3, 3], strides=[1, 1]), f32([3, 3])"},
        Case{"overlapping_write", "undecided",
             "a = unfold(x, 0, 2, 1); b = add_(a, 1); c = clone(b); return c",
             "a = unfold(x, 0, 2, 1); b = contiguous(a); c = add(b, 1); return c", "f32([3])"}),
    testing::PrintToStringParamName());

TEST(Oracle, ANormsIllConditionedRowDoesNotHideTheGradientOfAnother) {
  const Verdict verdict = verdict_on("a = layer_norm(x, [3]); return a",
                                     "n = layer_norm(x, [3]); d = detach(n); z = sub(n, d); e = "
                                     "mul(z, y); a = add(n, e); return a",
                                     "f32([2, 3], values=[1, 1.001, 1.003, -1, 0.3, 2], "
                                     "grad=True), f32([2, 1], values=[0, 0.001])");
  EXPECT_EQ(verdict.word(), "gradient") << verdict.detail;
}

// Their backward passes look for the element that equals the result.
TEST(Oracle, JudgesTheGradientOfASelectedElement) {
  for (const std::string selection :
       {"max(s)", "median(s)", "amin(s, [0])", "linalg_vector_norm(s, inf)",
        "scatter_reduce(z, 0, y, s, 'amax', include_self=False)"}) {
    const std::string start = "s = sin(x); m = " + selection;
    const Verdict verdict = verdict_on(
        start + "; return m", start + "; a = detach(m); n = mul(m, 0); b = add(a, n); return b",
        "f32([3], values=[0.1, 0.7, 1.2], grad=True), i64([3], values=[0, 0, 0]), f32([1])");
    EXPECT_EQ(verdict.word(), "gradient") << selection;
  }
}

TEST(Oracle, JudgesTheSignsThatACopyMustKeep) {
  for (const std::string call : {"f32([1], values=[nan])", "bf16([1], values=[0])"}) {
    const Verdict verdict = verdict_on("c = flip(x, [0]); a = signbit(c); return a",
                                       "c = neg(x); a = signbit(c); return a", call);
    EXPECT_EQ(verdict.word(), "value") << call;
  }
}

// Eager's vector loops give NaN a gradient of zero, and its scalar ones pass the gradient on.
TEST(Oracle, ARangeTestsDerivativeAtNanIsUnspecified) {
  for (const std::string op : {"hardtanh", "relu6", "hardshrink", "softshrink"}) {
    const std::string start = "h = " + op + "(x); ";
    const std::string source = start + "return h";
    const std::string passes_nan = start + "m = isnan(x); a = where(m, x, h); return a";
    const std::string halves = start + "d = detach(h); s = add(h, d); a = mul(s, 0.5); return a";
    EXPECT_FALSE(verdict_on(source, passes_nan, "f32([64], edges=True, grad=True)").is_finding())
        << op;
    EXPECT_EQ(verdict_on(source, halves, "f32([64], step=0.25, grad=True)").word(), "gradient")
        << op;
  }
}

// Eager's log_softmax and linear write a strided `out` as if it were dense.
TEST(Oracle, DoesNotBlameACompilerForEagersOwnMistake) {
  EXPECT_FALSE(verdict_on("_log_softmax(y, 1, False, out=x)", "l = log_softmax(y, 1); copy_(x, l)",
                          "f32([2, 2, 2], strides=[4, 1, 2]), f32([2, 2, 2])")
                   .is_finding());
  EXPECT_FALSE(verdict_on("linear(x, y, out=z)", "l = linear(x, y); copy_(z, l)",
                          "f32([1]), f32([2, 1]), f32([2], strides=[2])")
                   .is_finding());
  EXPECT_FALSE(verdict_on("triu(x, out=y)", "t = triu(x); copy_(y, t)",
                          "f32([16, 1, 2, 1]), f32([16, 1, 2, 1], strides=[2, 1, 1, 1])")
                   .is_finding());
}

// Eager's median reads an expanded operand as if it were dense.
TEST(Oracle, DoesNotBlameACompilerForReadingAnOperandRightly) {
  EXPECT_FALSE(verdict_on("a, _ = median(x, -1); return a",
                          "s = select(x, 1, 0); a = clone(s); return a",
                          "f32([12, 2], strides=[1, 0])")
                   .is_finding());
}

TEST(Oracle, UndecidedElementsAreCountedAndDoNotSpread) {
  const std::string source = "i = to(x, i32); f = flip(i, [0]); a = mul(f, 2); return a";
  const Verdict verdict = verdict_on(source, source, "f32([4], values=[nan, 1, 2, 3])");
  EXPECT_EQ(verdict.coverage.elements, 4);
  EXPECT_EQ(verdict.coverage.judged, 3);
}

TEST(Oracle, AChangeInEagerBetweenReleasesIsNoFinding) {
  const std::string call = "f32([3, 4], strides=[1, 3])";
  Outcome outcome = eager_outcome(graph_of("c = contiguous(x); a = neg(c); return a", call));
  outcome.own_eager = outcome.calls;
  EXPECT_EQ(judge_outcome(graph_of("a = neg(x); return a", call), outcome).word(), "agree");
}

TEST(Oracle, ACrashIsNoFindingWhereAnIndexIsUndefined) {
  const Outcome crash{Outcome::Status::Crash, "signal SIGSEGV"};
  const std::string source = "i = to(y, u8); j = to(i, i64); a = index_select(x, 0, j); return a";
  EXPECT_EQ(judge_outcome(graph_of(source, "f32([256]), f32([1], values=[-3])"), crash).word(),
            "undecided");
  EXPECT_EQ(judge_outcome(graph_of(source, "f32([256]), f32([1], values=[3])"), crash).word(),
            "crash");
}

TEST(Oracle, ParametersPersistAndArgumentsDoNot) {
  const Outcome outcome = eager_outcome(
      parse_graph("b = buffer(u8([1], values=[1]))\ndef graph(x):\n add_(x, 1)\n add_(b, x)\n"
                  "call(u8([1], values=[1]))\ncall(u8([1], values=[1]))"));
  EXPECT_THAT(outcome.calls.at(1).storages,
              testing::ElementsAre(Bytes{std::byte{5}}, Bytes{std::byte{2}}));
}

std::string resolved(const std::string& statement) {
  Graph graph = graph_of(statement, "f32([2, 2])");
  try {
    expect(graph, make_inputs(graph));
  } catch (const InputError& error) {
    return error.in_file("g").what();
  }
  return graph.statements[0].overload;
}

TEST(Overloads, AreResolvedAsPythonWould) {
  EXPECT_EQ(resolved("a = add(x, 2)"), "Tensor");
  EXPECT_EQ(resolved("a = eq(x, 2)"), "Scalar");
  EXPECT_EQ(resolved("a = sum(x, 0)"), "dim_IntList");
  EXPECT_EQ(resolved("a = std(x, True)"), "default");
  EXPECT_EQ(resolved("a = view(x, i32)"), "dtype");
  EXPECT_EQ(resolved("a = add(1, 2)"), "");
  EXPECT_EQ(resolved("a = dropout(x, 0.5, False)"), "default");
}

TEST(Overloads, RefusalsNameTheStatementAndTheCause) {
  using testing::HasSubstr;
  EXPECT_EQ(resolved("a = frobnicate(x)"), "g:2:6: ATen has no operator 'frobnicate'");
  EXPECT_THAT(resolved("a = sum(x, [0], 1)"), HasSubstr("fit no overload"));
  EXPECT_THAT(resolved("a = view(x, 6)"), HasSubstr("fit no overload"));
  EXPECT_THAT(resolved("a = var(x, [0])"), HasSubstr("ambiguous"));
  EXPECT_THAT(resolved("a = view(x, [3])"), HasSubstr("eager refuses view"));
  EXPECT_THAT(resolved("a = sort(x)"), HasSubstr("gives 2 results, and 1 are named"));
  EXPECT_THAT(resolved("a = dropout(x, 0.5, True)"), HasSubstr("draws random numbers"));
  EXPECT_THAT(resolved("h = to(x, f16); a = view_as_complex(h)"),
              HasSubstr("no dtype ComplexHalf"));
}

TEST(Evaluation, HoldsEachMemberOfAMixedForeachToItsOwnPrecision) {
  const auto with_factors = [](const std::string& factors) {
    return verdict_on("a, b = _foreach_mul([x, y], [0.3, 0.3]); return a, b",
                      "a, b = _foreach_mul([x, y], [" + factors + "]); return a, b",
                      "f16([9]), f64([9])");
  };
  EXPECT_EQ(with_factors("0.30001, 0.3").word(), "agree");
  EXPECT_EQ(with_factors("0.3, 0.30001").word(), "value");
}

TEST(Evaluation, RefusesOnlyNewTensorsBeyondItsLimit) {
  Graph graph =
      graph_of("a = diag_embed(x); b = expand(x, [10, 10]); c = neg(x); return c", "f32([10])");
  Evaluation evaluation(1, 0);
  evaluation.bind_arguments(graph.inputs, graph.calls[0].arguments, make_inputs(graph).calls[0]);
  evaluation.limit_new_elements(99);
  EXPECT_THROW(evaluation.execute(graph.statements[0]), InputError);
  EXPECT_NO_THROW(evaluation.execute(graph.statements[1]));
  EXPECT_NO_THROW(evaluation.execute(graph.statements[2]));
  EXPECT_FALSE(evaluation.facts("b"));
  EXPECT_TRUE(evaluation.facts("c"));
}

TEST(Promises, PiecesThatMoveWithTheLayoutOfATemporaryAreAMatterOfStrides) {
  const auto verdicts = [](const std::string& compiled) {
    const std::string call = "f32([3, 4], strides=[1, 3])";
    const Graph source = graph_of("n = neg(x); a = select(n, 0, 1); return n, a", call);
    Outcome outcome = eager_outcome(graph_of("c = contiguous(x); n = neg(c); " + compiled, call));
    const std::string promised(judge_outcome(source, outcome).word());
    outcome.promises.strides = false;
    return promised + " " + std::string(judge_outcome(source, outcome).word());
  };
  EXPECT_EQ(verdicts("a = select(n, 0, 1); return n, a"), "stride agree");
  EXPECT_EQ(verdicts("a = select_copy(n, 0, 1); return n, a"), "alias alias");
}

TEST(Promises, IntegersWrapAroundOnlyWhereThatIsPromised) {
  const auto verdicts = [](const std::string& compiled) {
    const std::string call = "i32([1], values=[2147483647])";
    const Graph source = graph_of("a = add(x, 1); return a", call);
    Outcome outcome = eager_outcome(graph_of(compiled, call));
    const std::string promised(judge_outcome(source, outcome).word());
    outcome.promises.wrapping = false;
    return promised + " " + std::string(judge_outcome(source, outcome).word());
  };
  EXPECT_EQ(verdicts("a = clone(x); return a"), "value undecided");
  EXPECT_EQ(verdicts("a = sub(x, -1); return a"), "agree undecided");
}

TEST(Promises, GrossErrorsAreFindingsWithoutAccuracy) {
  const std::vector<std::pair<std::string, std::string>> graphs = {
      {"r = matmul(x, y)", "@([8, 512]), @([512, 8])"},
      {"r = softmax(x, 1)", "@([2, 1024])"},
      {"r = sum(x, [1])", "@([16, 2048])"},
      {"r = scaled_dot_product_attention(x, y, z)",
       "@([1, 2, 16, 64], range=[-1, 1]), @([1, 2, 16, 64], range=[-1, 1]), @([1, 2, 16, 64])"},
      {"h = linear(x, y); g = gelu(h); r = linear(g, z)",
       "@([4, 128], range=[-1, 1]), @([256, 128], range=[-0.2, 0.2]), @([32, 256], range=[-1, "
       "1])"}};
  const std::vector<std::string> errors = {
      "a = mul(r, nan)", "a = zeros_like(r)",
      "a = mul(r, 2)",   "a = neg(r)",
      "a = mul(r, inf)", "a = clone(r); f = view(a, [-1]); e = select(f, 0, 3); fill_(e, nan)"};
  for (const std::string dtype : {"f16", "bf16"}) {
    for (const auto& [statement, arguments] : graphs) {
      const std::string call = std::regex_replace(arguments, std::regex("@"), dtype);
      for (const std::string& error : errors) {
        Outcome outcome = eager_outcome(graph_of(statement + "; " + error + "; return a", call));
        outcome.promises = {false, false, false, false};
        EXPECT_EQ(judge_outcome(graph_of(statement + "; return r", call), outcome).word(), "value")
            << dtype << ": " << statement << "; " << error;
      }
    }
  }
}

TEST(Oracle, AGrossMismatchInALargeGraphNeedsNoMoreRuns) {
  const std::string call = "f32([2000, 2000])";
  Graph graph = graph_of("s = sin(x); a = exp(s); return a", call);
  const Inputs inputs = make_inputs(graph);
  Expectations expected = expect(graph, inputs);
  const Judgement judgement(graph, inputs, std::move(expected),
                            eager_outcome(graph_of("a = exp(x); return a", call)), Rigor::Thorough);
  EXPECT_TRUE(judgement.is_final());
  EXPECT_EQ(judgement.verdict().word(), "value");
}

TEST(Oracle, AnUnknownOperatorPassesOnTheErrorOfItsOperands) {
  const auto verdict = [](const std::string& slope, const std::string& factor) {
    const std::string call = "bf16([200]), f32([200], range=[1, 2])";
    return std::string(verdict_on("s = sin(x); a = opaque(y, " + slope + ", s); return a",
                                  "a = mul(y, " + factor + "); return a", call)
                           .word());
  };
  EXPECT_EQ(verdict("2", "1.002"), "agree");
  EXPECT_EQ(verdict("2", "1.2"), "value");
  EXPECT_EQ(verdict("0", "1.002"), "value");
}

TEST(Promises, WithoutAccuracyOnlyApproximationsAndHalfIntermediatesAreExcused) {
  const auto verdicts = [](const std::string& source, const std::string& compiled,
                           const std::string& call) {
    Outcome outcome = eager_outcome(graph_of(compiled, call));
    const std::string promised(judge_outcome(graph_of(source, call), outcome).word());
    outcome.promises.accuracy = false;
    return promised + " " + std::string(judge_outcome(graph_of(source, call), outcome).word());
  };
  EXPECT_EQ(verdicts("a = sigmoid(x); return a",
                     "h = mul(x, 0.5); t = tanh(h); o = add(t, 1); a = mul(o, 0.5); return a",
                     "f32([200], range=[-20, 4])"),
            "value agree");
  EXPECT_EQ(verdicts("a = log1p(x); return a", "o = add(x, 1); a = log(o); return a",
                     "bf16([200], range=[0.001, 4])"),
            "value agree");
  EXPECT_EQ(verdicts("a = sum(x, [0], dtype=bf16); return a",
                     "h = to(x, bf16); p, q, r, s = unbind(h); t = add(p, q); u = add(t, r); "
                     "a = add(u, s); return a",
                     "i16([4, 900], range=[-255, 255])"),
            "value agree");
  EXPECT_EQ(verdicts("a = cos(x); return a", "s = add(x, 6.2831855); a = cos(s); return a",
                     "i16([200], range=[-900, 900])"),
            "value agree");
  EXPECT_EQ(
      verdicts("a = exp(x); return a", "e = exp(x); a = mul(e, 1.0002); return a", "f32([9])"),
      "value value");
  EXPECT_EQ(verdicts("a = mul(x, 3); return a", "a = mul(x, 3.05); return a", "f16([9])"),
            "value value");
}

}  // namespace
}  // namespace strain
