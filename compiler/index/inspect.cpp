// The functions of index.h that only look at an expression.
#include <algorithm>

#include "compiler/index/index.h"

namespace strain::compiler {
namespace {

using Kind = Atom::Kind;

bool any_leaf(const Atom& atom, const std::function<bool(const Atom&)>& test) {
  return atom.is_leaf() ? test(atom) : any_leaf(atom.left, test) || any_leaf(atom.right, test);
}

std::string operand_text(const Index& index) {
  const bool is_simple = index.is_constant() || index.as_atom() != nullptr;
  return is_simple ? to_string(index) : "(" + to_string(index) + ")";
}

std::string text_of(const Atom& atom) {
  switch (atom.kind) {
    case Kind::Symbol: return "s" + std::to_string(atom.id);
    case Kind::Variable: return "i" + std::to_string(atom.id);
    case Kind::Register: return "r" + std::to_string(atom.id);
    case Kind::FloorDiv:
      return "(" + operand_text(atom.left) + " // " + operand_text(atom.right) + ")";
    case Kind::Mod: return "(" + operand_text(atom.left) + " % " + operand_text(atom.right) + ")";
    case Kind::Min: return "min(" + to_string(atom.left) + ", " + to_string(atom.right) + ")";
    case Kind::Max: break;
  }
  return "max(" + to_string(atom.left) + ", " + to_string(atom.right) + ")";
}

void append_signed(std::string& text, const std::string& addend) {
  if (text.empty()) {
    text = addend;
  } else {
    text += addend.starts_with('-') ? " - " + addend.substr(1) : " + " + addend;
  }
}

}  // namespace

bool any_leaf(const Index& index, const std::function<bool(const Atom&)>& test) {
  for (const Term& term : index.terms()) {
    for (const Atom& atom : *term.factors) {
      if (any_leaf(atom, test)) return true;
    }
  }
  return false;
}

bool is_invariant(const Index& index) {
  return !any_leaf(index, [](const Atom& leaf) { return leaf.kind != Kind::Symbol; });
}

std::optional<Index> slope(const Index& index, int variable) {
  const std::function<bool(const Atom&)> is_it = [variable](const Atom& leaf) {
    return leaf.kind == Kind::Variable && leaf.id == variable;
  };
  Index total = 0;
  for (const Term& term : index.terms()) {
    const auto uses = std::ranges::count_if(
        *term.factors, [&](const Atom& atom) { return any_leaf(atom, is_it); });
    if (uses == 0) continue;
    Index step = term.coefficient;
    for (const Atom& atom : *term.factors) {
      if (!is_it(atom)) step = step * Index(atom);
    }
    if (uses > 1 || !is_invariant(step)) return std::nullopt;
    total = total + step;
  }
  return total;
}

int complexity(const Index& index) {
  int count = 0;
  for (const Term& term : index.terms()) {
    for (const Atom& atom : *term.factors) {
      count += 1 + complexity(atom.left) + complexity(atom.right);
    }
  }
  return count;
}

size_t hash_of(const Index& index) {
  auto hash = static_cast<size_t>(index.constant());
  const auto mix = [&](size_t value) { hash = hash * 0x100000001b3 + value; };
  for (const Term& term : index.terms()) {
    mix(term.coefficient);
    for (const Atom& atom : *term.factors) {
      mix(static_cast<size_t>(atom.kind));
      mix(atom.is_leaf() ? atom.id : hash_of(atom.left) * 31 + hash_of(atom.right));
    }
  }
  return hash;
}

std::string to_string(const Index& index) {
  std::string text;
  for (const Term& term : index.terms()) {
    std::string addend = term.coefficient == -1 ? "-" : "";
    if (term.coefficient != 1 && term.coefficient != -1) {
      addend = std::to_string(term.coefficient) + "*";
    }
    for (const Atom& atom : *term.factors) addend += text_of(atom) + "*";
    addend.pop_back();
    append_signed(text, addend);
  }
  if (text.empty() || index.constant() != 0) append_signed(text, std::to_string(index.constant()));
  return text;
}

std::string to_string(const Indices& indices) {
  std::string text;
  for (const Index& index : indices) text += (text.empty() ? "" : ", ") + to_string(index);
  return "[" + text + "]";
}

}  // namespace strain::compiler
