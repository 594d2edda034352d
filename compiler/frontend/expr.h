// Writes primitives as ordinary expressions: `select(x < 0, x * slope, x)`.
#pragma once

#include "compiler/ir/program.h"

namespace strain::compiler {

/// A node of a program that is being built. It is a value: it has no layout and never changes.
class Expr {
 public:
  Expr(Program& program, Node node) : program_(&program), id_(program.add(std::move(node))) {}

  int id() const { return id_; }
  Program& program() const { return *program_; }
  DType dtype() const { return node().dtype; }
  /// A copy, since adding a node moves the others.
  Indices shape() const { return node().shape; }
  Index size(int dimension) const { return node().shape[dimension]; }
  int rank() const { return node().rank(); }
  bool is_empty() const { return node().is_empty(); }

  /// A constant of this dtype, without dimensions.
  Expr constant(double value) const;

 private:
  const Node& node() const { return program_->nodes[id_]; }

  Program* program_;
  int id_;
};

/// The dtype in which arithmetic on `dtype` is done.
constexpr DType compute_dtype(DType dtype) { return is_half(dtype) ? DType::F32 : dtype; }

Expr constant(Program& program, DType dtype, Number value, Indices shape = {});
/// The i64 value of `index` at each element of `shape`.
Expr position(Program& program, Indices shape, Index index);

/// Between any two dtypes.
Expr cast(Expr x, DType dtype);
/// An element's bytes as the low ones of an i64, whose others are zero; and the way back.
Expr bits_of(Expr x);
Expr from_bits(Expr bits, DType dtype);
/// To the compute dtype.
Expr widen(Expr x);

/// Operands have one shape, or no dimensions. On bools, Add and Max mean Or, and Mul and Min And.
Expr apply(ScalarOp op, Expr x);
Expr apply(ScalarOp op, Expr left, Expr right);
Expr select(Expr condition, Expr if_true, Expr if_false);

/// Element `coordinates` of `x` at each element of `shape`.
Expr reindex(Expr x, Indices shape, Indices coordinates);
/// The same, with `index` giving the coordinate along `axis`.
Expr gather(Expr x, Indices coordinates, int axis, Expr index);
/// `base` with each of `values` put at `coordinates`, where `index` gives the one along `axis`.
Expr scatter(Expr base, Expr values, Indices coordinates, int axis, Expr index,
             std::optional<ScalarOp> combine = std::nullopt);

/// Repeats `x` along its dimensions of size 1, and along new ones in front.
Expr broadcast(Expr x, const Indices& shape);
/// The same elements in row-major order.
Expr reshape(Expr x, const Indices& shape);
Expr transpose(Expr x, int first, int second);

/// The axes stay, with a size of 1.
Expr reduce(ScalarOp op, Expr x, std::vector<int> axes);
Expr scan(ScalarOp op, Expr x, int axis);
/// The stable order along `axis`.
Expr sorting_order(Expr x, int axis, bool descending);

Expr operator-(Expr x);
/// Logical on bools and bitwise on integers.
Expr operator~(Expr x);
inline Expr operator+(Expr a, Expr b) { return apply(ScalarOp::Add, a, b); }
inline Expr operator-(Expr a, Expr b) { return apply(ScalarOp::Sub, a, b); }
inline Expr operator*(Expr a, Expr b) { return apply(ScalarOp::Mul, a, b); }
inline Expr operator/(Expr a, Expr b) { return apply(ScalarOp::Div, a, b); }
inline Expr operator&(Expr a, Expr b) { return apply(ScalarOp::And, a, b); }
inline Expr operator|(Expr a, Expr b) { return apply(ScalarOp::Or, a, b); }
inline Expr operator^(Expr a, Expr b) { return apply(ScalarOp::Xor, a, b); }
inline Expr operator<(Expr a, Expr b) { return apply(ScalarOp::Less, a, b); }
inline Expr operator<=(Expr a, Expr b) { return apply(ScalarOp::LessEqual, a, b); }
inline Expr operator>(Expr a, Expr b) { return b < a; }
inline Expr operator>=(Expr a, Expr b) { return b <= a; }
inline Expr equal(Expr a, Expr b) { return apply(ScalarOp::Equal, a, b); }
inline Expr differs(Expr a, Expr b) { return apply(ScalarOp::NotEqual, a, b); }
inline Expr is_nan(Expr x) { return differs(x, x); }
inline Expr minimum(Expr a, Expr b) { return apply(ScalarOp::Min, a, b); }
inline Expr maximum(Expr a, Expr b) { return apply(ScalarOp::Max, a, b); }

inline Expr operator+(Expr a, double b) { return a + a.constant(b); }
inline Expr operator-(Expr a, double b) { return a - a.constant(b); }
inline Expr operator-(double a, Expr b) { return b.constant(a) - b; }
inline Expr operator*(Expr a, double b) { return a * a.constant(b); }
inline Expr operator/(Expr a, double b) { return a / a.constant(b); }
inline Expr operator/(double a, Expr b) { return b.constant(a) / b; }
inline Expr operator<(Expr a, double b) { return a < a.constant(b); }
inline Expr operator>(Expr a, double b) { return a > a.constant(b); }
inline Expr equal(Expr a, double b) { return equal(a, a.constant(b)); }
inline Expr differs(Expr a, double b) { return differs(a, a.constant(b)); }

}  // namespace strain::compiler
