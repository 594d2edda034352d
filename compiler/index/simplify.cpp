#include "compiler/index/simplify.h"

#include <algorithm>
#include <numeric>

namespace strain::compiler {
namespace {

using Kind = Atom::Kind;

/// Inclusive, and free of variables.
struct Bounds {
  Index low;
  Index high;
};

bool invariant_is_nonnegative(const Index& index);

bool atom_is_nonnegative(const Atom& atom) {
  switch (atom.kind) {
    case Kind::FloorDiv: return invariant_is_nonnegative(atom.left);
    case Kind::Min:
      return invariant_is_nonnegative(atom.left) && invariant_is_nonnegative(atom.right);
    case Kind::Max:
      return invariant_is_nonnegative(atom.left) || invariant_is_nonnegative(atom.right);
    default: return true;
  }
}

bool has_only_nonnegative_terms(const Index& index) {
  return std::ranges::all_of(index.terms(), [](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(*term.factors, atom_is_nonnegative);
  });
}

bool invariant_is_nonnegative(const Index& index) {
  if (index.is_constant()) return index.constant() >= 0;
  if (index.terms().front().coefficient < 0) return false;
  if (index.constant() >= 0 && has_only_nonnegative_terms(index)) return true;
  // Measured from its minimum, each symbol starts at zero: s*s - s becomes t*t + 3*t + 2.
  const Index shifted = rewrite(index, [](const Atom& atom) -> std::optional<Index> {
    if (atom.kind != Kind::Symbol || atom.minimum == 0) return std::nullopt;
    return Index::symbol(atom.id, 0) + atom.minimum;
  });
  return shifted.constant() >= 0 && has_only_nonnegative_terms(shifted);
}

class Simplifier {
 public:
  explicit Simplifier(const Indices& extents) : extents_(extents) {}

  bool is_nonnegative(const Index& index) const {
    if (is_invariant(index)) return invariant_is_nonnegative(index);
    const std::optional<Bounds> range = bounds(index);
    return range && invariant_is_nonnegative(range->low);
  }

  Index simplify(const Index& index) const {
    return recombine(rewrite(index, [this](const Atom& atom) { return simplify(atom); }));
  }

 private:
  std::optional<Bounds> bounds(const Atom& atom) const {
    if (atom.kind == Kind::Register) return std::nullopt;
    if (atom.kind == Kind::Variable) return Bounds{0, extents_.at(atom.id) - 1};
    if (is_invariant(atom.left) && is_invariant(atom.right))
      return Bounds{Index(atom), Index(atom)};
    if (atom.kind == Kind::Mod) return Bounds{0, atom.right - 1};
    const std::optional<Bounds> left = bounds(atom.left);
    const std::optional<Bounds> right = bounds(atom.right);
    if (!left || !right) return std::nullopt;
    return Bounds{combine(atom.kind, left->low, right->low),
                  combine(atom.kind, left->high, right->high)};
  }

  std::optional<Bounds> bounds(const Index& index) const {
    Bounds sum{index.constant(), index.constant()};
    for (const Term& term : index.terms()) {
      Bounds range{term.coefficient, term.coefficient};
      for (const Atom& atom : *term.factors) {
        const std::optional<Bounds> factor = bounds(atom);
        if (!factor) return std::nullopt;
        // A product grows with each factor only while none of them is negative.
        if (term.factors->size() > 1 && !invariant_is_nonnegative(factor->low)) return std::nullopt;
        range = {range.low * factor->low, range.high * factor->high};
      }
      if (term.coefficient < 0) std::swap(range.low, range.high);
      sum = {sum.low + range.low, sum.high + range.high};
    }
    return sum;
  }

  /// `dividend // divisor`, if that is the same all over the ranges.
  std::optional<Index> fixed_quotient(const Index& dividend, const Index& divisor) const {
    const std::optional<Bounds> range = bounds(dividend);
    if (!range) return std::nullopt;
    const bool is_numeric = range->low.is_constant() && divisor.is_constant();
    Index quotient = is_numeric ? floor_div(range->low, divisor) : 0;
    const Index start = quotient * divisor;
    if (invariant_is_nonnegative(range->low - start) &&
        invariant_is_nonnegative(start + divisor - 1 - range->high)) {
      return quotient;
    }
    return std::nullopt;
  }

  Index divide(Kind kind, const Index& dividend, const Index& divisor) const {
    if (const std::optional<Index> quotient = fixed_quotient(dividend, divisor)) {
      return kind == Kind::FloorDiv ? *quotient : dividend - *quotient * divisor;
    }
    if (!divisor.is_constant()) return combine(kind, dividend, divisor);
    // With 0 <= y < g, (g*x + y) // (g*k) is x // k.
    for (const Term& term : dividend.terms()) {
      const int64_t common = std::gcd(term.coefficient, divisor.constant());
      if (common == 1 || common == divisor.constant()) continue;
      std::vector<Term> small_terms;
      for (const Term& other : dividend.terms()) {
        if (other.coefficient % common != 0) small_terms.push_back(other);
      }
      const Index small(combine(Kind::Mod, dividend.constant(), common), std::move(small_terms));
      if (fixed_quotient(small, common) != Index(0)) continue;
      const Index reduced =
          divide(kind, floor_div(dividend - small, common), divisor.constant() / common);
      return kind == Kind::FloorDiv ? reduced : reduced * common + small;
    }
    return combine(kind, dividend, divisor);
  }

  std::optional<Index> simplify(const Atom& atom) const {
    if (atom.kind == Kind::Variable && extents_.at(atom.id) == 1) return 0;
    if (atom.is_leaf()) return std::nullopt;
    const Index left = simplify(atom.left);
    if (atom.kind == Kind::FloorDiv || atom.kind == Kind::Mod) {
      return divide(atom.kind, left, atom.right);
    }
    const Index right = simplify(atom.right);
    if (is_nonnegative(right - left)) return atom.kind == Kind::Min ? left : right;
    if (is_nonnegative(left - right)) return atom.kind == Kind::Min ? right : left;
    return combine(atom.kind, left, right);
  }

  /// Writes x % m as x - m*(x // m) wherever that cancels, as in 4*(x // 4) + x % 4.
  Index recombine(const Index& index) const {
    if (index.terms().size() < 2) return index;
    for (const Term& term : index.terms()) {
      for (const Atom& candidate : *term.factors) {
        if (candidate.kind != Kind::Mod) continue;
        const Index quotient = divide(Kind::FloorDiv, candidate.left, candidate.right);
        const Index expanded = rewrite(index, [&](const Atom& atom) -> std::optional<Index> {
          if (atom != candidate) return std::nullopt;
          return atom.left - atom.right * quotient;
        });
        if (complexity(expanded) < complexity(index)) return recombine(expanded);
      }
    }
    return index;
  }

  const Indices& extents_;
};

}  // namespace

bool proves_nonnegative(const Index& index, const Indices& extents) {
  return Simplifier(extents).is_nonnegative(index);
}

Index simplify(const Index& index, const Indices& extents) {
  const auto is_settled = [&](const Term& term) {
    return std::ranges::all_of(*term.factors, [&](const Atom& atom) {
      return atom.is_leaf() && (atom.kind != Kind::Variable || extents.at(atom.id) != 1);
    });
  };
  if (std::ranges::all_of(index.terms(), is_settled)) return index;
  return Simplifier(extents).simplify(index);
}

}  // namespace strain::compiler
