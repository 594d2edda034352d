// What the variables and arguments of a graph stand for while it is being decomposed.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/frontend/expr.h"
#include "compiler/ir/signature.h"

namespace strain::compiler {

/// A view on a storage, as in eager. Its elements are whatever the storage holds when it is read.
struct Tensor : SymbolicView {
  /// Which Python object it is; -1 for a new one. An in-place view changes the object itself.
  int identity = -1;

  const Indices& shape() const { return layout.shape; }
  int rank() const { return layout.rank(); }
  /// A new tensor on the same storage.
  Tensor with(Layout other) const { return {{dtype, std::move(other), storage}}; }
};

/// A Python float, or any number that was read from a tensor.
struct Real {
  /// In the call being compiled.
  double value = 0;
  /// For one that varies from call to call, its f64 node and the arguments that it comes from.
  std::optional<Expr> node;
  std::vector<int> sources;
  /// It was read from a tensor, and has only its node, which may be of bool or i64 too.
  bool is_read = false;
};

struct Operand {
  using List = std::vector<Operand>;

  std::variant<None, bool, Index, Real, std::string, DType, Tensor, List> value;

  Operand() = default;
  Operand(bool flag) : value(flag) {}
  Operand(Index integer) : value(std::move(integer)) {}
  Operand(int integer) : value(Index(integer)) {}
  Operand(int64_t integer) : value(Index(integer)) {}
  Operand(Real real) : value(std::move(real)) {}
  Operand(double real) : value(Real{real}) {}
  Operand(const char* text) : value(std::string(text)) {}
  Operand(std::string text) : value(std::move(text)) {}
  Operand(DType dtype) : value(dtype) {}
  Operand(Tensor tensor) : value(std::move(tensor)) {}
  Operand(List items) : value(std::move(items)) {}
  Operand(const Indices& integers) : value(List(integers.begin(), integers.end())) {}

  template <typename T>
  const T* get_if() const {
    return std::get_if<T>(&value);
  }
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(value);
  }

  /// A tensor's dtype; for a number, bool, i64 or f64.
  DType dtype() const;
  /// A tensor's layout; for a number, that of a tensor without dimensions.
  const Layout& layout() const;
};

/// The smallest dtype that both promote to.
DType promote_types(DType left, DType right);

/// ATen's `result_type`. Tensors without dimensions, and then numbers, only count when they are of
/// a higher category (bool, integer, floating) than all before them. None is ignored.
DType result_type(const Operand::List& operands);

/// What a function such as `sin` gives for `dtype`.
constexpr DType floating_type(DType dtype) { return is_floating(dtype) ? dtype : DType::F32; }

}  // namespace strain::compiler
