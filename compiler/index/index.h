// Integer expressions for sizes, strides and addresses.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace strain::compiler {

struct Atom;

/// `coefficient` times a sorted, non-empty product.
struct Term {
  int64_t coefficient = 1;
  std::shared_ptr<const std::vector<Atom>> factors;
};

/// An immutable polynomial over atoms, in canonical form: `i + j` and `j + i` compare equal.
/// Comparison is structural. Arithmetic wraps, and a constant costs no allocation.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}
  /// Sorts and merges the terms.
  Index(int64_t constant, std::vector<Term> terms);
  explicit Index(const Atom& atom);

  /// A value that is fixed during one call, and never below `minimum`, which is not negative.
  static Index symbol(int id, int64_t minimum);
  /// A coordinate or a loop counter.
  static Index variable(int id);
  /// The i64 in a register of the loop IR.
  static Index in_register(int id);

  int64_t constant() const { return constant_; }
  std::span<const Term> terms() const { return terms_ ? *terms_ : std::span<const Term>(); }
  bool is_constant() const { return terms_ == nullptr; }
  /// Null unless the whole expression is one atom.
  const Atom* as_atom() const;

  friend Index operator+(const Index& left, const Index& right);
  friend std::strong_ordering operator<=>(const Index& left, const Index& right);
  friend bool operator==(const Index& left, const Index& right) {
    return left.constant_ == right.constant_ &&
           (left.terms_ == right.terms_ || std::is_eq(left <=> right));
  }

 private:
  int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Atom {
  enum class Kind : uint8_t { Symbol, Variable, Register, FloorDiv, Mod, Min, Max };

  Kind kind = Kind::Symbol;
  int id = 0;
  int64_t minimum = 0;
  Index left;
  Index right;

  bool is_leaf() const { return kind <= Kind::Register; }
  std::strong_ordering operator<=>(const Atom&) const = default;
};

using Indices = std::vector<Index>;

Index operator-(const Index& left, const Index& right);
Index operator-(const Index& index);
Index operator*(const Index& left, const Index& right);

/// Python's `//` and `%`. The divisor must be positive and free of variables.
Index floor_div(const Index& dividend, const Index& divisor);
Index mod(const Index& dividend, const Index& divisor);
Index min(const Index& left, const Index& right);
Index max(const Index& left, const Index& right);

/// One of the four functions above, on expressions or on numbers.
Index combine(Atom::Kind kind, const Index& left, const Index& right);
int64_t combine(Atom::Kind kind, int64_t left, int64_t right);

Index product(const Indices& factors);
Index dot(const Indices& left, const Indices& right);
/// Variables 0 to `count - 1`.
Indices variables(size_t count);

/// Replaces each outermost atom for which `replacement` gives a value.
Index rewrite(const Index& index,
              const std::function<std::optional<Index>(const Atom&)>& replacement);
/// Replaces variable `k` by `values[k]`.
Index substitute(const Index& index, const Indices& values);

/// Whether `test` holds for any symbol, variable or register, however deep.
bool any_leaf(const Index& index, const std::function<bool(const Atom&)>& test);
/// Whether it holds nothing but constants and symbols.
bool is_invariant(const Index& index);
/// How much `index` grows with each step of a variable; nothing when that is not invariant.
std::optional<Index> slope(const Index& index, int variable);
/// The number of atoms, as a measure of what it costs to compute.
int complexity(const Index& index);

int64_t evaluate(const Index& index, std::span<const int64_t> symbols,
                 std::span<const int64_t> variables = {});
std::vector<int64_t> evaluate(const Indices& indices, std::span<const int64_t> symbols);

size_t hash_of(const Index& index);
std::string to_string(const Index& index);
std::string to_string(const Indices& indices);

}  // namespace strain::compiler
