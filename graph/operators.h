// The operator table. A row tells the generator how to call an ATen operator and the oracle how far
// to trust its result. Operators without a row can still be run and judged, as Composite.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace strain {

enum class Family : uint8_t {
  Pointwise,
  Cast,
  View,
  Move,
  Index,
  Factory,
  Random,
  Reduction,
  Scan,
  Sort,
  Softmax,
  Matmul,
  Convolution,
  Pool,
  Interpolation,
  Norm,
  Loss,
  Foreach,
};

std::string_view name_of(Family family);

/// How honest implementations may differ on floating values (docs/design/oracle.md).
enum class Rounding : uint8_t {
  Copy,         ///< Moves elements, and rounds only where it changes their dtype.
  Exact,        ///< Compares or selects, and never rounds.
  Once,         ///< One correctly rounded operation.
  Sum,          ///< A sum of products in any order: exact on a coarse enough grid.
  Approximate,  ///< Within a few units in the last place of the result.
  Composite,    ///< Any formula, with cancellation of its own.
};

/// Undefined or unspecified behaviour that only some operators have.
enum class Hazard : uint8_t {
  Nothing,
  Ties,           ///< Which of several equal elements an index names.
  Duplicates,     ///< Which of several writes to one element wins.
  Product,        ///< Whether a partial product overflows.
  Uninitialized,  ///< The result's contents.
};

/// The values for which an operand gives finite results.
enum class Domain : uint8_t { Any, Positive, Unit, NonZero, Small, Probability };

/// Floating includes complex. Rows for the last two are drawn only with the extension `complex`.
enum class DTypes : uint8_t { Any, Numeric, Floating, Integral, Complex, ComplexPart };

/// What the generator draws for an argument. "Self" is the tensor that the others are made to fit,
/// "the dimension" is the last one drawn, and "the region" is the part of self that they address.
enum class ArgumentKind : uint8_t {
  Self,
  Choice,  ///< One of the slot's literals.
  Scalar,
  Broadcast,          ///< A tensor that broadcasts with self, of any dtype.
  BroadcastOrScalar,  ///< The same, or a number.
  Alike,              ///< A tensor of self's dtype that broadcasts to self.
  Twin,               ///< A tensor of self's dtype and shape.
  Mask,
  AnyDType,
  FloatingDType,
  Dim,
  OtherDim,
  NewDim,
  Dims,
  Position,     ///< An index along the dimension.
  Count,        ///< From 1 to the dimension's length.
  SliceBounds,  ///< Start, end and step.
  Span,         ///< Start and length.
  Partition,    ///< Lengths that add up to the dimension's.
  DiagonalOf,   ///< An offset and two dimensions.
  Permutation,
  Reshape,
  Expansion,
  Repeats,
  Shifts,  ///< One for each of the Dims.
  Padding,
  Restride,  ///< The sizes and strides of as_strided.
  OwnShape,
  OwnLength,    ///< The length of one of self's dimensions.
  Joined,       ///< Self and tensors that differ from it along the dimension.
  Twins,        ///< Self and tensors of its shape.
  OtherTwins,   ///< As many other tensors of that shape.
  GatherIndex,  ///< Indices along the dimension, of self's rank.
  IndexVector,
  IndexList,
  RowIndices,  ///< Indices of any shape into self's first dimension.
  Region,      ///< A tensor of the region's shape.
  RightFactor,
  RightVector,
  LinearWeight,
  Addend,              ///< Broadcasts to the region.
  KeyAndValue,         ///< Attention's second and third operands.
  GroupedKeyAndValue,  ///< The same, with a head for each group of self's heads.
  ScoreMask,  ///< Bools or a bias that broadcast to the region, which is attention's scores.
  Filter,     ///< Weight, bias, stride, padding, dilation and groups.
  TransposedFilter,
  Window,  ///< Kernel size, stride and padding.
  OutputSize,
  ScaleFactors,  ///< One for each spatial dimension.
  PerChannel,
  Groups,
  TrailingShape,
  Classes,
};

struct Slot {
  ArgumentKind kind;
  /// Empty for a positional argument.
  std::string_view keyword;
  /// A keyword that is often left out.
  bool optional = false;
  Domain domain = Domain::Any;
  std::vector<Argument> choices;

  Slot(ArgumentKind kind, Domain domain = Domain::Any) : kind(kind), domain(domain) {}
};

/// What self must be.
struct Operand {
  DTypes dtypes = DTypes::Any;
  int min_rank = 0;
  int max_rank = 6;
};

/// One way to call an operator. Rows of one name share the first one's rounding and hazard.
struct Operator {
  std::string_view name;
  Family family;
  Rounding rounding;
  Operand self;
  /// Empty for an operator that the oracle knows and the generator never draws.
  std::vector<Slot> slots;
  Hazard hazard = Hazard::Nothing;
};

const std::vector<Operator>& operator_table();

/// The first row for that name; in-place, `_copy` and `_foreach` forms find their plain form's row.
const Operator* find_operator(std::string_view name);

/// "add" for "add_".
std::string_view without_in_place_suffix(std::string_view name);

/// Null for a built-in too. `statement` must be resolved.
const Operator* find_operator(const Statement& statement);

/// Whether it, or a statement in its blocks, is an in-place or an `out=` form.
bool statement_writes(const Statement& statement);

}  // namespace strain
