// Which calls a compiled program may serve, and what it returns to them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compiler/index/index.h"
#include "graph/tensor.h"

namespace strain::compiler {

/// Programs are specialized on whether each input starts at a multiple of this many bytes.
inline constexpr int64_t vector_alignment = 16;

/// Where a tensor's elements lie in its storage, counted in elements.
struct Layout {
  Indices shape;
  Indices strides;
  Index offset;

  int rank() const { return static_cast<int>(shape.size()); }
  /// Sizes of 0 and 1 are always constants, so this needs no guard.
  bool is_empty() const;
  /// How many elements its storage must hold.
  Index extent() const;
  bool operator==(const Layout&) const = default;
};

Indices contiguous_strides(const Indices& shape);

struct SymbolicView {
  DType dtype = DType::F32;
  Layout layout;
  /// The caller's storages come first, then those that the program makes.
  int storage = 0;
};

/// Any float, whose value the program reads when it runs.
struct AnyReal {};

/// A Value whose integers may be symbols.
using Pattern = std::variant<None, bool, Index, double, AnyReal, SymbolicView, SameAs>;

/// One number in a call's arguments.
struct Source {
  enum class Field : uint8_t { Number, Size, Stride, Offset };

  int argument = 0;
  Field field = Field::Number;
  int dimension = 0;

  auto operator<=>(const Source&) const = default;
};

struct Symbol {
  Source source;
  /// The source's value is the symbol's times this.
  int64_t scale = 1;
  int64_t minimum = 0;
};

struct Guard {
  enum class Relation : uint8_t { Zero, NonZero, NonNegative };

  Index value;
  Relation relation = Relation::Zero;

  auto operator<=>(const Guard&) const = default;
};

struct Signature {
  /// The parameters, then the inputs. Their storage numbers guard against other aliasing.
  std::vector<Pattern> arguments;
  int input_storages = 0;
  std::vector<Symbol> symbols;
  /// Each symbol's value in the call that the program was compiled for.
  std::vector<int64_t> hints;
  /// Checked in order: a guard may be meaningless unless those before it hold.
  std::vector<Guard> guards;
  /// The arguments after the call, which in-place view operators may have changed.
  std::vector<Pattern> final_arguments;
  std::vector<Pattern> outputs;

  int64_t hint(const Index& index) const { return evaluate(index, hints); }
};

/// The symbols' values, if the program may serve this call.
std::optional<std::vector<int64_t>> match(const Signature& signature,
                                          std::span<const Value> arguments, size_t storages);

/// `pattern` must not be AnyReal.
Value instantiate(const Pattern& pattern, std::span<const int64_t> symbols);

std::string to_string(const Layout& layout);
std::string to_string(const Signature& signature);

}  // namespace strain::compiler
