// What the oracle must know about some operators, beyond their family and rounding. The rows are in
// graph/operators/traits.cpp. They cover operators that the generator never draws, too.
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

namespace strain {

enum class Trait : uint8_t {
  // How it rounds.
  Attention,
  Backward,
  Gated,               ///< x times a function that goes from 0 to 1.
  KeepsRelativeError,  ///< No plain formula for it adds to or takes from a number near 1.
  Logarithmic,
  ScalesWithOperands,  ///< Its results shrink with its operands.
  Periodic,
  HasPoles,
  Quotient,
  Averages,
  Variance,
  StandardDeviation,
  Cosine,
  Distance,            ///< Between the rows of two matrices.
  SubtractsDistances,  ///< From its first operand to each of the others.
  SamplesGrid,         ///< It interpolates at the coordinates that an operand gives.
  BatchNorm,
  RootMeanSquare,
  PromotesLate,  ///< Eager computes on some operands, in their own dtype, before they meet the
                 ///< rest.
  DerivativeInSingle,  ///< Eager's has a constant of f32, even in f64.

  // What it leaves open.
  TestsRange,  ///< Its derivative at NaN depends on how the test is written.
  TestsEquality,
  TestsMembership,
  GivesOnlyIndices,
  SelectsByRank,    ///< It names no index, and its gradient goes to any of equal elements.
  NamesTheFirst,    ///< Of equal elements, as PyTorch documents.
  MisshapesEmpty,   ///< With an empty operand, eager's result has the first one's shape and dtype.
  UncheckedTarget,  ///< Only the Python wrapper checks its second operand's shape.
  UncheckedMargin,  ///< Only its forward operator checks `beta` or `delta`.
  NegatesTarget,    ///< Its derivative does, in that last operand's own dtype.
  WeighsByFractions,
  RoundsQuotient,
  PutsByLists,
  PutsFlat,
  PutsSlices,
  Spatial2,
  Spatial3,

  // What it reads and writes.
  ReadsLayout,
  UpdatesStatistics,
  TakesNumbersAsTensors,
  ReachesFiles,
  TrustsItsTensors,  ///< It keeps addresses in them, or follows offsets that cannot be checked.
  TrustsStrides,
  TrustsPoolIndices,
  TrustsChannels,
  TrustsBagOffsets,
  TrustsTargets,
  TrustsPivots,
  TrustsSegments,
  TrustsWindows,
  TrustsInputDtype,
  TrustsSamples,

  // The law of its random numbers.
  Uniform,
  Normal,
  Exponential,
  Integers,
  Permutation,
  Bernoulli,
  Dropout,
};

class Traits {
 public:
  Traits() = default;
  /// An in-place form has those of its plain form.
  explicit Traits(std::string_view op);

  bool has(Trait trait) const { return bits_[static_cast<size_t>(trait)]; }

 private:
  std::bitset<64> bits_;
};

}  // namespace strain
