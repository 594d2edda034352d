// The loop IR: kernels over flat buffers. It is the same for every back end.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/index/index.h"
#include "compiler/ir/lanes.h"
#include "compiler/ir/signature.h"

namespace strain::compiler {

struct Buffer {
  /// Inputs and results come first, and have their storage's number.
  enum class Role : uint8_t { Input, Result, Temporary };

  Role role = Role::Temporary;
  DType dtype = DType::F32;
  Index elements;
  /// A temporary's place in the arena. Those that share a slot are never live together.
  int slot = 0;

  /// Of a temporary that no step uses any more.
  static constexpr int no_slot = -1;
};

/// How a load or a store in a vectorized kernel or loop treats the lanes.
enum class Access : uint8_t {
  /// One element, the same for all lanes.
  Scalar,
  /// Consecutive elements.
  Vector,
  /// Consecutive elements, without the lanes that lie past the end of the axis.
  Masked,
  /// Any elements, one by one, without those same lanes.
  Strided,
};

struct Instruction;
using Block = std::vector<Instruction>;

struct Instruction {
  enum class Kind : uint8_t {
    Constant,     ///< result = constant
    Real,         ///< result = the float argument at position `source`
    Position,     ///< result = index
    Check,        ///< result = operand 0 if that is in [0, index); else 0, and the call fails
    Compute,      ///< result = op(operands)
    Load,         ///< result = buffer `source` at index
    Store,        ///< buffer `source` at index = operand 0
    Update,       ///< buffer `source` at index = op(itself, operand 0), as one indivisible step
    Accumulator,  ///< result = constant, in the one kind of register that can change
    Accumulate,   ///< operand 0 = op(operand 0, operand 1)
    Loop,         ///< runs `body` for each value of variable `source`, in order
  };

  Kind kind = Kind::Constant;
  DType dtype = DType::F32;
  /// A register, or -1. It can be used in the rest of its block.
  int result = -1;
  std::array<int, 3> operands = {-1, -1, -1};
  ScalarOp op = ScalarOp::Cast;
  Lane constant = 0;
  int source = 0;
  Index index;
  Access access = Access::Scalar;
  /// A vector access starts at a multiple of vector_alignment.
  bool aligned = false;
  Block body;
  /// Above 1, a Loop takes that many values at a time, each into a partial accumulator of its own,
  /// and masks its last round.
  int lanes = 1;

  bool writes_memory() const { return kind == Kind::Store || kind == Kind::Update; }
  bool touches_memory() const { return kind == Kind::Load || writes_memory(); }
};

/// Runs `body` once at each point of its axes, in any order or all at once.
struct Kernel {
  /// The extent of each variable, be it an axis or a Loop's counter. None is zero.
  Indices extents;
  /// Variables, outermost first.
  std::vector<int> axes;
  std::vector<DType> registers;
  Block body;
  /// Above 1, `body` takes that many points of the last axis at a time, while there are enough.
  /// Then `tail` runs once, on as many lanes, if any points are left. On a GPU there is no tail,
  /// and `body` is masked instead.
  int lanes = 1;
  Block tail;
  /// Two points may write to one element, as in a scatter, and must then do so one after the other.
  bool may_collide = false;
  /// On a GPU, this many threads work on one point, and share its outermost loops.
  int group = 1;
  /// On a GPU, its indices are computed in 32 bits.
  bool is_narrow = false;
};

/// Fills `order` with the stable sorting order of each row of `keys`.
struct SortCall {
  int keys = 0;
  int order = 0;
  Index row_length;
  bool descending = false;
};

/// An element of a buffer, as a function of a step's variables.
struct Place {
  int buffer = 0;
  Index index;
};

/// Matrix products by the library: `result` is the sum over the depth of `left` times `right`.
/// The variables are the batch's, then the row, the column and the depth. Each matrix is one that
/// BLAS can take: one stride is 1, the result's along its rows, and its lines do not overlap.
struct ProductCall {
  Indices extents;
  Place left;
  Place right;
  Place result;

  int row() const { return static_cast<int>(extents.size()) - 3; }
  int column() const { return row() + 1; }
  int depth() const { return row() + 2; }
};

/// One spatial dimension of a convolution without padding.
struct Window {
  Index placements;
  Index taps;
  int64_t stride = 1;
  int64_t dilation = 1;

  Index length() const { return (placements - 1) * stride + (taps - 1) * dilation + 1; }
};

/// A convolution in f32 by the library. Its one variable counts images, and each place is where
/// these dense blocks start: `input` is [lengths..., groups, channels], `weight` is [groups,
/// filters, channels, taps...], and `result` is [placements..., groups, filters].
struct ConvolutionCall {
  Indices extents;
  Index groups;
  Index filters;
  Index channels;
  std::vector<Window> windows;
  Place input;
  Place weight;
  Place result;
};

using Step = std::variant<Kernel, SortCall, ProductCall, ConvolutionCall>;

/// How a step may be cut into slices along its outermost variable.
enum class Slicing : uint8_t {
  Whole,
  /// Its slices may run in any order, or on several threads.
  Free,
  /// Free, and a slice may run as soon as the same share of the step before it has.
  Joined,
};

struct LoopProgram {
  Signature signature;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  int slots = 0;
  /// By step; empty when all are Whole.
  std::vector<Slicing> slicing;

  Slicing slicing_of(size_t step) const { return slicing.empty() ? Slicing::Whole : slicing[step]; }
};

/// Visits nested instructions too, and those of the tail.
void for_each_instruction(Kernel& kernel, const std::function<void(Instruction&)>& visit);
void for_each_instruction(const Kernel& kernel,
                          const std::function<void(const Instruction&)>& visit);

/// A step's use of a buffer. The index is null where it has none.
struct Use {
  int buffer = 0;
  const Index* index = nullptr;
  bool writes = false;
};

std::vector<Use> uses_of(const Step& step);
void rename_buffers(Step& step, const std::function<int(int)>& rename);

/// The variable that a step would be sliced along, if it has one.
struct OuterLoop {
  const Indices& extents;
  int variable = 0;
  /// Slices start at multiples of this.
  int granule = 1;
};

std::optional<OuterLoop> outer_loop_of(const Step& step);

/// The temporaries that each step is the first to use, and the last. Joined steps count as one.
struct Lifetimes {
  std::vector<std::vector<int>> born;
  std::vector<std::vector<int>> dying;
};

Lifetimes lifetimes_of(const LoopProgram& program);

/// Throws Error when an invariant is broken.
void verify(const LoopProgram& program);

std::string to_string(const LoopProgram& program);

/// As it is printed: the instruction that for_each_instruction visits in that place, from 1.
std::string line_of(const Kernel& kernel, int number);

}  // namespace strain::compiler
