// ATen's operators by name: their schemas, joined with what the operator table says of them.
#pragma once

#include <ATen/core/function_schema.h>

#include <string>
#include <string_view>
#include <vector>

#include "graph/operators.h"
#include "graph/traits.h"
#include "oracle/aten/tensors.h"

namespace strain::aten {

/// What an argument is to its operator.
enum class Role : uint8_t {
  Data,     ///< Tensors whose elements are read.
  Index,    ///< Indices or a mask.
  Updated,  ///< Read and written.
  Out,      ///< Only written.
  Number,   ///< A Scalar, which takes part in the arithmetic.
  DType,
  Other,
};

struct Overload {
  std::string op;
  /// "default" for the unnamed one.
  std::string name;
  const c10::FunctionSchema* schema = nullptr;
  std::vector<Role> roles;
  /// The defaults are the most cautious, for operators that the table lacks.
  Family family = Family::Norm;
  Rounding rounding = Rounding::Composite;
  Hazard hazard = Hazard::Nothing;
  Traits traits;
  bool is_random = false;
  /// Such as transpose_: it changes a tensor's layout and none of its elements.
  bool changes_layout = false;
  /// It fails on some values of an integer operand.
  bool divides = false;
  /// Runs it through the boxed dispatcher, and returns its results. Throws what LibTorch throws.
  std::function<Stack(Stack)> call;

  bool has(Trait trait) const { return traits.has(trait); }
  bool is_pointwise() const { return family == Family::Pointwise; }

  /// The argument of that name, or null.
  const c10::IValue* argument(const Stack& arguments, std::string_view name) const;
  /// Whether the argument of that name is there and True.
  bool flag(const Stack& arguments, std::string_view name) const;
};

/// Empty when ATen has no such operator.
const std::vector<Overload>& overloads_of(const std::string& op);

}  // namespace strain::aten
