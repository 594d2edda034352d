// The statements that are not ATen operators, as rows of a table. docs/reference/language.md says
// what each means.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/extensions.h"
#include "graph/graph.h"

namespace strain {

enum class Builtin : uint8_t {
  Size,
  /// Any function on numbers alone (graph/numbers.h).
  Arithmetic,
  Data,
  Tensor,
  GraphBreak,
  Opaque,
  Kept,
  // Contexts.
  NoGrad,
  InferenceMode,
  Autocast,
  // These have blocks.
  Cond,
  WhileLoop,
  Vmap,
  Grad,
  Jvp,
  Checkpoint,
  CustomOp,
  Function,
};

struct BuiltinRow {
  static constexpr size_t any = SIZE_MAX;

  Builtin builtin;
  std::string_view name;
  /// How it is written, for error messages.
  std::string_view usage;
  size_t least_arguments = 0;
  size_t most_arguments = 0;
  size_t results = 1;
  std::optional<Extension> extension;
  std::vector<std::string_view> keywords;
  /// The names that its blocks are printed with.
  std::vector<std::string_view> blocks;
  /// Its blocks read nothing but their parameters.
  bool is_closed = false;
  /// It heads a `with`.
  bool is_context = false;
  std::string_view space;
  /// For Arithmetic. Throws InputError where Python raises, and on integers past 64 bits.
  Number (*compute)(std::span<const Number>) = nullptr;
};

const std::vector<BuiltinRow>& builtin_table();

/// Null for an ATen operator. The plain `add`, `sub`, `mul` and `neg` share their names with ATen,
/// so the answer holds only once the graph is resolved: every ATen statement then has an overload.
const BuiltinRow* find_builtin(const Statement& statement);
std::optional<Builtin> builtin_of(const Statement& statement);

/// Throws InputError unless the statement has the form that its row asks for, if it has a row.
void verify_builtin(const Statement& statement, bool heads_a_with);

/// Where `kept` may say that a value is kept.
inline constexpr std::array<std::string_view, 5> homes = {"global", "class", "instance", "closure",
                                                          "dict"};

/// The value of a `tensor(...)` statement. Throws InputError when its lists are ragged.
Recording constant_of(const Statement& statement);

/// The number that a literal holds, if it holds one.
std::optional<Number> number_of(const Argument& argument);

/// A literal as an element of `dtype`. Throws InputError when it is not one.
Number element_of(const Argument& argument, DType dtype);

}  // namespace strain
