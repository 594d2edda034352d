#include "compiler/index/index.h"

#include <algorithm>
#include <iterator>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

using Kind = Atom::Kind;
using Factors = std::vector<Atom>;

int64_t wrapping_add(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}

int64_t wrapping_multiply(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) * static_cast<uint64_t>(right));
}

/// Products of more factors come first, so that the first term leads in long division.
std::strong_ordering compare_factors(const Term& left, const Term& right) {
  if (left.factors == right.factors) return std::strong_ordering::equal;
  if (const auto order = right.factors->size() <=> left.factors->size(); std::is_neq(order))
    return order;
  return *left.factors <=> *right.factors;
}

/// Collects many terms, to bring them into canonical form only once.
class Sum {
 public:
  void add(const Index& index, int64_t scale) {
    constant_ = wrapping_add(constant_, wrapping_multiply(index.constant(), scale));
    add_terms(index, scale);
  }

  void add_product(const Index& left, const Index& right) {
    add(left, right.constant());
    add_terms(right, left.constant());
    for (const Term& first : left.terms()) {
      for (const Term& second : right.terms()) {
        auto factors = std::make_shared<Factors>();
        factors->reserve(first.factors->size() + second.factors->size());
        std::merge(first.factors->begin(), first.factors->end(), second.factors->begin(),
                   second.factors->end(), std::back_inserter(*factors));
        add({wrapping_multiply(first.coefficient, second.coefficient), std::move(factors)});
      }
    }
  }

  void add(Term term) {
    constexpr size_t usual_terms = 4;
    terms_.reserve(usual_terms);
    terms_.push_back(std::move(term));
  }

  Index take() { return {constant_, std::move(terms_)}; }

 private:
  void add_terms(const Index& index, int64_t scale) {
    if (scale == 0) return;
    for (const Term& term : index.terms()) {
      add({wrapping_multiply(term.coefficient, scale), term.factors});
    }
  }

  int64_t constant_ = 0;
  std::vector<Term> terms_;
};

struct Division {
  Index quotient;
  Index remainder;
};

Division divide_by_constant(const Index& dividend, int64_t divisor) {
  std::vector<Term> quotient;
  std::vector<Term> remainder;
  for (const Term& term : dividend.terms()) {
    if (term.coefficient % divisor == 0) {
      quotient.push_back({term.coefficient / divisor, term.factors});
    } else {
      remainder.push_back(term);
    }
  }
  return {{combine(Kind::FloorDiv, dividend.constant(), divisor), std::move(quotient)},
          {combine(Kind::Mod, dividend.constant(), divisor), std::move(remainder)}};
}

/// Takes out the multiples of `divisor` that are plain to see. The remainder may have any value.
Division divide(const Index& dividend, const Index& divisor) {
  if (divisor.is_constant()) {
    require(divisor.constant() > 0, "an index is divided by a number that is not positive");
    return divide_by_constant(dividend, divisor.constant());
  }
  const Term& lead = divisor.terms().front();
  Sum multiples;
  for (const Term& term : dividend.terms()) {
    const Factors& factors = *term.factors;
    if (term.coefficient % lead.coefficient != 0 ||
        !std::includes(factors.begin(), factors.end(), lead.factors->begin(),
                       lead.factors->end())) {
      continue;
    }
    Factors rest;
    std::set_difference(factors.begin(), factors.end(), lead.factors->begin(), lead.factors->end(),
                        std::back_inserter(rest));
    const int64_t coefficient = term.coefficient / lead.coefficient;
    if (rest.empty()) {
      multiples.add(1, coefficient);
    } else {
      multiples.add({coefficient, std::make_shared<Factors>(std::move(rest))});
    }
  }
  Index quotient = multiples.take();
  Index remainder = dividend - quotient * divisor;
  if (complexity(remainder) >= complexity(dividend)) return {0, dividend};
  return {std::move(quotient), std::move(remainder)};
}

Index extreme(Kind kind, const Index& left, const Index& right) {
  if (const Index gap = left - right; gap.is_constant()) {
    return (gap.constant() < 0) == (kind == Kind::Min) ? left : right;
  }
  return Index(Atom{.kind = kind, .left = left, .right = right});
}

}  // namespace

Index::Index(int64_t constant, std::vector<Term> terms) : constant_(constant) {
  std::sort(terms.begin(), terms.end(), [](const Term& left, const Term& right) {
    return std::is_lt(compare_factors(left, right));
  });
  for (size_t i = 1; i < terms.size(); ++i) {
    if (std::is_neq(compare_factors(terms[i - 1], terms[i]))) continue;
    terms[i].coefficient = wrapping_add(terms[i].coefficient, terms[i - 1].coefficient);
    terms[i - 1].coefficient = 0;
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) terms_ = std::make_shared<std::vector<Term>>(std::move(terms));
}

Index::Index(const Atom& atom)
    : terms_(std::make_shared<std::vector<Term>>(1, Term{1, std::make_shared<Factors>(1, atom)})) {}

Index Index::symbol(int id, int64_t minimum) { return Index(Atom{Kind::Symbol, id, minimum}); }

Index Index::variable(int id) {
  // Shared, because nearly every expression is made of the first few.
  static const Indices first = [] {
    Indices made(32);
    for (int k = 0; k < std::ssize(made); ++k) made[k] = Index(Atom{Kind::Variable, k});
    return made;
  }();
  return id < std::ssize(first) ? first[id] : Index(Atom{Kind::Variable, id});
}

Index Index::in_register(int id) { return Index(Atom{Kind::Register, id}); }

const Atom* Index::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors->size() == 1 ? &term.factors->front() : nullptr;
}

std::strong_ordering operator<=>(const Index& left, const Index& right) {
  if (const auto order = left.constant_ <=> right.constant_; std::is_neq(order)) return order;
  if (left.terms_ == right.terms_) return std::strong_ordering::equal;
  const auto first = left.terms();
  const auto second = right.terms();
  if (const auto order = first.size() <=> second.size(); std::is_neq(order)) return order;
  for (size_t i = 0; i < first.size(); ++i) {
    if (const auto order = first[i].coefficient <=> second[i].coefficient; std::is_neq(order))
      return order;
    if (const auto order = compare_factors(first[i], second[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Index operator+(const Index& left, const Index& right) {
  if (left.is_constant() || right.is_constant()) {
    Index sum = left.is_constant() ? right : left;
    sum.constant_ = wrapping_add(left.constant_, right.constant_);
    return sum;
  }
  Sum sum;
  sum.add(left, 1);
  sum.add(right, 1);
  return sum.take();
}

Index operator-(const Index& left, const Index& right) {
  if (right.is_constant()) return left + wrapping_multiply(right.constant(), -1);
  if (left == right) return 0;
  Sum sum;
  sum.add(left, 1);
  sum.add(right, -1);
  return sum.take();
}

Index operator-(const Index& index) { return Index(0) - index; }

Index operator*(const Index& left, const Index& right) {
  if (left.is_constant() && right.is_constant()) {
    return wrapping_multiply(left.constant(), right.constant());
  }
  if (left == 1) return right;
  if (right == 1) return left;
  Sum sum;
  sum.add_product(left, right);
  return sum.take();
}

Index floor_div(const Index& dividend, const Index& divisor) {
  if (divisor == 1) return dividend;
  const auto [quotient, remainder] = divide(dividend, divisor);
  if (remainder == 0 || (remainder.is_constant() && divisor.is_constant())) return quotient;
  if (const Atom* inner = remainder.as_atom(); inner != nullptr && inner->kind == Kind::FloorDiv) {
    return quotient + floor_div(inner->left, inner->right * divisor);
  }
  return quotient + Index(Atom{.kind = Kind::FloorDiv, .left = remainder, .right = divisor});
}

Index mod(const Index& dividend, const Index& divisor) {
  if (divisor == 1) return 0;
  Index remainder = divide(dividend, divisor).remainder;
  if (remainder == 0 || (remainder.is_constant() && divisor.is_constant())) return remainder;
  return Index(Atom{.kind = Kind::Mod, .left = remainder, .right = divisor});
}

Index min(const Index& left, const Index& right) { return extreme(Kind::Min, left, right); }
Index max(const Index& left, const Index& right) { return extreme(Kind::Max, left, right); }

Index combine(Kind kind, const Index& left, const Index& right) {
  if (kind == Kind::FloorDiv) return floor_div(left, right);
  return kind == Kind::Mod ? mod(left, right) : extreme(kind, left, right);
}

int64_t combine(Kind kind, int64_t left, int64_t right) {
  if (kind == Kind::Min) return std::min(left, right);
  if (kind == Kind::Max) return std::max(left, right);
  require(right > 0, "an index is divided by a number that is not positive");
  const int64_t remainder = left % right;
  if (kind == Kind::Mod) return remainder < 0 ? remainder + right : remainder;
  return left / right - (remainder < 0 ? 1 : 0);
}

Index product(const Indices& factors) {
  Index result = 1;
  for (const Index& factor : factors) result = result * factor;
  return result;
}

Index dot(const Indices& left, const Indices& right) {
  Sum sum;
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    sum.add_product(left[i], right[i]);
  }
  return sum.take();
}

Indices variables(size_t count) {
  Indices result(count);
  for (size_t k = 0; k < count; ++k) result[k] = Index::variable(static_cast<int>(k));
  return result;
}

Index rewrite(const Index& index,
              const std::function<std::optional<Index>(const Atom&)>& replacement) {
  if (index.is_constant()) return index;
  if (const Atom* atom = index.as_atom()) return replacement(*atom).value_or(index);
  Sum sum;
  sum.add(index.constant(), 1);
  for (const Term& term : index.terms()) {
    const Factors& factors = *term.factors;
    std::optional<Index> replaced;
    for (size_t i = 0; i < factors.size(); ++i) {
      const std::optional<Index> factor = replacement(factors[i]);
      if (factor && !replaced) {
        replaced = 1;
        for (size_t kept = 0; kept < i; ++kept) replaced = *replaced * Index(factors[kept]);
      }
      if (replaced) replaced = *replaced * (factor ? *factor : Index(factors[i]));
    }
    if (replaced) {
      sum.add(*replaced, term.coefficient);
    } else {
      sum.add(term);
    }
  }
  return sum.take();
}

Index substitute(const Index& index, const Indices& values) {
  return rewrite(index, [&](const Atom& atom) -> std::optional<Index> {
    if (atom.kind == Kind::Variable) return values.at(atom.id);
    if (atom.is_leaf()) return std::nullopt;
    return combine(atom.kind, substitute(atom.left, values), substitute(atom.right, values));
  });
}

int64_t evaluate(const Index& index, std::span<const int64_t> symbols,
                 std::span<const int64_t> variables) {
  int64_t sum = index.constant();
  for (const Term& term : index.terms()) {
    int64_t value = term.coefficient;
    for (const Atom& atom : *term.factors) {
      if (atom.is_leaf()) {
        const auto values = atom.kind == Kind::Symbol ? symbols : variables;
        require(atom.kind != Kind::Register && atom.id < std::ssize(values),
                "an index depends on something that has no value yet");
        value = wrapping_multiply(value, values[atom.id]);
      } else {
        value = wrapping_multiply(value, combine(atom.kind, evaluate(atom.left, symbols, variables),
                                                 evaluate(atom.right, symbols, variables)));
      }
    }
    sum = wrapping_add(sum, value);
  }
  return sum;
}

std::vector<int64_t> evaluate(const Indices& indices, std::span<const int64_t> symbols) {
  std::vector<int64_t> values(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) values[i] = evaluate(indices[i], symbols);
  return values;
}

}  // namespace strain::compiler
