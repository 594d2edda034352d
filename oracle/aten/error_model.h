// How much error an honest implementation may make in one step (docs/design/oracle.md).
#pragma once

#include <vector>

#include "oracle/aten/step.h"
#include "oracle/noise.h"

namespace strain::aten {

struct ErrorModel {
  /// The relative error of every element of every floating operand, which exposes cancellation.
  double operand_error = 0;
  /// For every element of the results, beyond their rounding.
  Amplitude results;
  /// Whether results are rounded even where their dtype holds them exactly.
  bool always_rounds = false;
  /// Whether no element changes at all.
  bool is_plain_copy = false;
  /// Whether the backward pass looks for the operand's elements that equal the result, which must
  /// then stay as it is. It has that element's error already.
  bool matches_results = false;
  /// For each gradient that flows into or out of the step.
  double gradient_error = 0;
  /// The absolute error of each gradient that flows out, per unit of the largest that flows in.
  double gradient_cancellation = 0;
  /// More of the same for each element of the leading operands, in row-major order.
  std::vector<std::vector<double>> element_cancellation;
};

/// The largest finite magnitude, or 0.
double largest(const at::Tensor& tensor);

/// `operands` are one run's tensors for step.operands(), which decide whether a sum is exact.
ErrorModel error_model(const Step& step, const std::vector<at::Tensor>& operands);

}  // namespace strain::aten
