#include "graph/traits.h"

#include <fnmatch.h>

#include <ranges>
#include <string>
#include <unordered_map>

#include "graph/operators.h"

namespace strain {
namespace {

struct Row {
  Trait trait;
  /// Shell patterns, which spaces separate. One that starts with `!` takes a name back out.
  std::string_view names;
};

using enum Trait;

constexpr auto table = std::to_array<Row>({
    {Attention, "*attention*"},
    {Backward, "*_backward*"},
    {Gated, "gelu glu mish silu"},
    {KeepsRelativeError, "div exp exp2 mean pow rsqrt sqrt reciprocal true_divide"},
    {Logarithmic, "*log*"},
    {ScalesWithOperands, "*addcdiv *lerp mean linalg_vector_norm"},
    {Periodic, "sin cos tan"},
    {HasPoles, "tan"},
    {Quotient, "div"},
    {Averages, "*mean*"},
    {Variance, "var var_mean"},
    {StandardDeviation, "std std_mean"},
    {Cosine, "cosine_similarity"},
    {Distance, "cdist _cdist_forward _euclidean_dist"},
    {SubtractsDistances, "triplet_margin_loss"},
    {SamplesGrid, "*grid_sampler* !*_backward"},
    {BatchNorm, "*batch_norm*"},
    {RootMeanSquare, "*rms_norm"},
    {PromotesLate,
     "triplet_margin_loss cosine_embedding_loss margin_ranking_loss hinge_embedding_loss "
     "poisson_nll_loss kl_div binary_cross_entropy_with_logits"},
    {DerivativeInSingle, "binary_cross_entropy_backward celu hardsigmoid hardsigmoid_backward"},

    // Composite ones, such as hardswish, are covered by the rule for extreme operands.
    {TestsRange, "hardshrink* hardtanh* relu6 softshrink*"},
    {TestsEquality, "eq ne isin"},
    {TestsMembership, "isin"},
    {GivesOnlyIndices, "arg*"},
    {SelectsByRank, "quantile nanquantile msort"},
    {NamesTheFirst, "argmax argmin max min"},
    {MisshapesEmpty, "addmv native_dropout pixel_unshuffle"},
    {UncheckedTarget, "binary_cross_entropy"},
    {UncheckedMargin, "smooth_l1_loss_backward huber_loss_backward"},
    {NegatesTarget, "soft_margin_loss*"},
    {WeighsByFractions, "*upsample_*linear* *upsample_bicubic* *_loss_backward"},
    {RoundsQuotient, "floor_divide fmod remainder"},
    {PutsByLists, "*index_put*"},
    {PutsFlat, "put"},
    {PutsSlices, "index_copy"},
    {Spatial2, "*2d*"},
    {Spatial3, "*3d*"},

    {ReadsLayout, "as_strided*"},
    {UpdatesStatistics, "*batch_norm* instance_norm"},
    {TakesNumbersAsTensors,
     "add sub subtract mul multiply div divide true_divide floor_divide copy"},
    {ReachesFiles, "from_file _print"},
    {TrustsItsTensors,
     "*fbgemm_* *_wrapped_* *quantized_* *int4* *_dyn_quant* *_sparse_* *_spdiags* *_nested_* "
     "*jagged* *_sobol_* *_convert_indices* *_packed_sequence* *_pack_padded* *_cummax_helper* "
     "*_cummin_helper* *_ctc_loss_backward* *_segment_reduce_backward* "
     "*_compute_linear_combination* _embedding_bag*backward"},
    {TrustsStrides, "_reshape_alias*"},
    {TrustsPoolIndices, "*max_pool*backward"},
    {TrustsChannels, "*batch_norm* !batch_norm"},
    {TrustsBagOffsets, "*embedding_bag*"},
    {TrustsTargets, "*ctc_loss"},
    {TrustsPivots, "linalg_ldl_solve"},
    {TrustsSegments, "segment_reduce"},
    {TrustsWindows, "unfold_backward"},
    {TrustsInputDtype, "*softmax_backward_data"},
    {TrustsSamples, "fractional_max_pool?d"},

    {Uniform, "rand rand_like uniform"},
    {Normal, "randn randn_like normal"},
    {Exponential, "exponential"},
    {Integers, "randint randint_like"},
    {Permutation, "randperm"},
    {Bernoulli, "bernoulli"},
    {Dropout, "dropout native_dropout"},
});

bool matches(std::string_view patterns, const std::string& name) {
  bool is_in = false;
  for (const auto word : std::views::split(patterns, ' ')) {
    const std::string pattern(word.begin(), word.end());
    const bool excludes = pattern.starts_with('!');
    if (fnmatch(pattern.c_str() + (excludes ? 1 : 0), name.c_str(), 0) == 0) is_in = !excludes;
  }
  return is_in;
}

}  // namespace

Traits::Traits(std::string_view op) {
  thread_local std::unordered_map<std::string, decltype(bits_)> known;
  const auto [entry, is_new] = known.try_emplace(std::string(without_in_place_suffix(op)));
  for (size_t i = 0; is_new && i < table.size(); ++i)
    entry->second[static_cast<size_t>(table[i].trait)] = matches(table[i].names, entry->first);
  bits_ = entry->second;
}

}  // namespace strain
