// The declared run together with its shadow runs and its taint, kept in step.
#pragma once

#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include "oracle/aten/shadow_run.h"
#include "oracle/aten/taint.h"
#include "oracle/expectation.h"

namespace strain::aten {

class Ensemble {
 public:
  Ensemble(int disturbed_runs, uint64_t seed, Promises promises);

  /// Starts to track a tensor whose values are exact and which aliases no tracked tensor.
  void adopt(const at::Tensor& tensor);

  /// The same for a large one that nothing writes to. All runs share one shadow, which is widened
  /// only while it is used, unless gradients need it.
  void adopt_constant(const at::Tensor& tensor, bool needs_gradients);
  /// The same for one of any layout.
  void adopt_view(const at::Tensor& tensor);
  /// The same for one that the target has computed.
  void adopt_computed(const at::Tensor& tensor);

  struct Drawn {
    /// Otherwise its elements are undefined.
    bool is_known = true;
    /// It was read off the target's results, which a later write would have spoilt.
    bool is_read_back = false;
    /// The target may have used it before it was rounded.
    bool is_rounded = false;
  };
  /// Gives every run what a random operator has put into the declared tensor.
  void adopt_drawn(const Product& product, Drawn how);
  void note_read_back(const at::Tensor& tensor);
  /// The disturbed runs toss coins for those elements of a drawn mask.
  void scramble(const at::Tensor& mask, const Mask& where);

  /// Makes a leaf of a tracked tensor, and with `in_shadows` of its shadows.
  at::Tensor leaf_of(const at::Tensor& tensor, bool in_shadows);

  /// Applies a view function to a tracked tensor and to its shadows, and tracks the result.
  at::Tensor derive(const at::Tensor& tensor,
                    c10::function_ref<at::Tensor(const at::Tensor&)> view);

  at::Tensor derive(const std::vector<at::Tensor>& tensors,
                    c10::function_ref<at::Tensor(at::TensorList)> function);

  /// Runs an operator everywhere, and returns the declared results. Throws InputError.
  Stack run(BoundCall call);

  /// A copy of `recorded`, which an unknown operator gave for these operands. Its relative error
  /// is `slope` times theirs.
  at::Tensor run_opaque(const at::Tensor& recorded, double slope,
                        const std::vector<at::Tensor>& operands);

  Envelope envelope_of(const at::Tensor& tensor);

  bool has_undefined_elements(const at::Tensor& tensor) const {
    return taint_.mask_of(tensor).defined();
  }
  /// The elements that are undefined, or not the same in all runs.
  Mask uncertain_elements(const at::Tensor& tensor);
  /// The elements that an honest run may make 0, or not finite.
  Mask may_vanish(const at::Tensor& tensor);

  /// The gradients of `leaves` as tracked tensors, undefined where there is none. Autograd's graph
  /// stays whole.
  std::vector<at::Tensor> pull_back(const std::vector<at::Tensor>& outputs,
                                    const std::vector<at::Tensor>& cotangents,
                                    const std::vector<at::Tensor>& leaves);
  /// A dense copy of such a gradient, or of a tangent. It is undefined where it is not finite, and
  /// everywhere while gradients are undecided.
  at::Tensor derivative_as_value(const at::Tensor& derivative);

  struct Gradient {
    /// Undefined where the outputs do not depend on the leaf.
    at::Tensor declared;
    Envelope envelope;
  };
  /// Throws InputError when the declared run cannot be differentiated.
  std::vector<Gradient> differentiate(const std::vector<at::Tensor>& outputs,
                                      const std::vector<at::Tensor>& cotangents,
                                      const std::vector<at::Tensor>& leaves,
                                      bool cotangents_are_rounded);

  bool was_written(const at::Tensor& tensor) const { return written_.contains(storage_of(tensor)); }

  void release(const at::Tensor& tensor);
  /// Frees the shadows of all other tensors.
  void keep_only(const std::vector<at::Tensor>& tensors);

  /// Why even shapes, or whether the call returns, are open; or empty.
  std::string unpredictable;
  bool gradients_undecided = false;
  Effort effort;
  /// What operators have written to since it was last cleared.
  std::vector<at::Tensor> just_written;
  /// A new result with more is refused before the shadow runs repeat it.
  int64_t max_new_elements = std::numeric_limits<int64_t>::max();

 private:
  using Storages = std::unordered_map<const c10::StorageImpl*, StorageIdentity>;

  void note_unsafe_operands(const Step& step);
  void note_written(const at::Tensor& tensor);
  void note_effort(const Step& step);
  at::Tensor weight_of(const Step& step) const;
  void replay_everywhere(const Step& step);
  /// Zeros where the run has none.
  std::vector<at::Tensor> shadow_gradients(ShadowRun& run, const std::vector<at::Tensor>& outputs,
                                           const std::vector<at::Tensor>& cotangents,
                                           const std::vector<at::Tensor>& leaves,
                                           bool cotangents_are_rounded, bool keeps_graph);
  void pin(const at::Tensor& tensor);
  void refresh_if_pinned(const at::Tensor& tensor);
  void taint_disputed_bits(const at::Tensor& tensor);

  /// The undisturbed run comes last, since the others read its operands before it overwrites them.
  std::vector<ShadowRun> runs_;
  Promises promises_;
  Taint taint_;
  Storages written_;
  Storages constants_;
  /// Those that depend on a random operator, and those that were read off the target's results.
  Storages drawn_;
  Storages read_back_;
  /// Storages seen through several dtypes. No shadow can mirror that, so their shadows are copies
  /// of the declared values, and what the runs disagree on is tainted.
  Storages pinned_;
};

}  // namespace strain::aten
