// One more run of the graph, in which every floating tensor is f64.
//
// Simply widening the dtypes would change the graph's meaning, so the run follows the declared one:
// each tensor has a shadow with its very layout and aliasing, and operators are replayed singly.
#pragma once

#include <optional>
#include <unordered_map>

#include "oracle/aten/error_model.h"
#include "oracle/aten/step.h"
#include "oracle/noise.h"

namespace strain::aten {

class ShadowRun {
 public:
  enum class Style : uint8_t {
    Undisturbed,
    /// Disturbs inexact results, then rounds them to their dtype, so that equality can happen.
    Rounded,
    /// Disturbs them and keeps the extra bits, as a compiler does that skips roundings.
    Unrounded,
  };

  ShadowRun(Style style, uint64_t seed) : style_(style), noise_(seed) {}

  const at::Tensor& shadow_of(const at::Tensor& declared) const;
  void set_shadow(const at::Tensor& declared, at::Tensor shadow);

  /// Gives `declared` a new shadow that holds its storage's present values and aliases nothing.
  void copy_declared(const at::Tensor& declared);

  /// Replays a step, before `undisturbed` has. Returns its results, or nothing when this run fails
  /// or gets other shapes; its shadows then hold the declared results.
  std::optional<Stack> replay(const Step& step, const ShadowRun& undisturbed);

  /// An output's cotangent in f64. Where outputs overlap, their cotangents are added up and may
  /// cancel, so they get the rounding of a partial sum.
  at::Tensor shadow_cotangent(const at::Tensor& declared, bool overlaps);

  /// For a flat tensor that the target has computed, and may have used before it was rounded.
  void unround(const at::Tensor& declared);

  /// Moves the elements of a dense tensor by about that share of their size. An integer, which
  /// cannot move a little, becomes another.
  void blur(const at::Tensor& declared, double share);

  /// Tosses a coin for those elements of a dense bool tensor.
  void scramble(const at::Tensor& declared, const at::Tensor& where);

  void release(const at::Tensor& declared) { entries_.erase(declared.unsafeGetTensorImpl()); }

  /// Drops the shadows of all other tensors.
  void keep_only(const std::vector<at::Tensor>& declared);

 private:
  struct Entry {
    /// Held so that its address is not reused.
    at::Tensor declared;
    at::Tensor shadow;
  };

  Stack replay_layout(const Step& step);
  Stack replay_arithmetic(const Step& step, const ShadowRun& undisturbed);
  /// An exact a + b has no error to pass on, but (a + b) + c may be computed as a + (b + c).
  void allow_regrouping(const Step& step, ErrorModel& model);
  c10::IValue shadow_argument(const Step& step, size_t position, const ErrorModel& model,
                              const ShadowRun& undisturbed);
  at::Scalar shadow_number(const Step& step, const at::Scalar& number);
  at::Tensor shadow_operand(const Step& step, const at::Tensor& declared, bool in_place,
                            const ErrorModel& model, const ShadowRun& undisturbed);
  void disturb_result(const Step& step, const at::Tensor& declared, const ErrorModel& model);
  void disturb_signs_of_nans(const at::Tensor& shadow);
  /// A tangent is disturbed at once, and a gradient when it arrives.
  /// `cancellation` is empty, or has each element's absolute error per unit of largest_gradient_.
  void disturb_gradient(const at::Tensor& shadow, const Amplitude& amplitude,
                        std::vector<double> cancellation = {});

  Style style_;
  Noise noise_;
  /// For the step being replayed: the backward pass sets it at the results, and then reads it at
  /// the operands. Null where nothing cancels.
  std::shared_ptr<double> largest_gradient_;
  std::unordered_map<const c10::TensorImpl*, Entry> entries_;
  /// For the declared storage of each exact elementwise sum, the largest of its terms.
  std::unordered_map<const c10::StorageImpl*, std::pair<StorageIdentity, double>> exact_terms_;
};

}  // namespace strain::aten
