#include "fuzz/campaign/signature.h"

#include <algorithm>
#include <regex>

#include "fuzz/campaign/needs.h"
#include "graph/builtins.h"
#include "graph/operators.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr std::string_view pass_prefix = "pass ";
constexpr std::string_view cause_prefix = "cause ";
/// What a compiler keeps from one call to the next goes wrong in any way at all.
constexpr std::string_view stale_state = "a later call";

std::string note_of(const Verdict& verdict, const std::string& name) {
  const auto note = verdict.notes.find(name);
  return note == verdict.notes.end() ? "" : note->second;
}

std::string place_of(const Verdict& verdict) {
  const std::string pass = note_of(verdict, "pass");
  return pass.empty() ? note_of(verdict, "stage") : std::string(pass_prefix) + pass;
}

/// Switching off one pass cures it. A pass sees no operators, only what they were decomposed into.
bool is_within_a_pass(const std::string& place) {
  return place.starts_with(pass_prefix) && place.substr(pass_prefix.size()) != "none";
}

std::string symptom_of(const Verdict& verdict) {
  if (const std::string cause = note_of(verdict, "cause"); !cause.empty())
    return std::string(cause_prefix) + cause;
  // A wrong value is the same whether it is returned or written to an input.
  if (verdict.kind == Kind::Mutation) return std::string(name_of(Kind::WrongValue));
  std::string symptom(name_of(verdict.kind));
  // Which check notices a stray access first depends on what lies next to it.
  static const std::regex stray("bounds|buffer|heap|uninitialized");
  if (verdict.kind == Kind::Memory && std::regex_search(verdict.reason, stray)) return symptom;
  return verdict.reason.empty() ? symptom : symptom + ": " + verdict.reason;
}

std::optional<Family> family_of(const Statement& statement) {
  const Operator* row = statement.space.empty() ? find_operator(statement.op) : nullptr;
  return row == nullptr ? std::nullopt : std::optional(row->family);
}

bool is_view(const Statement& statement) {
  return family_of(statement) == Family::View && !statement.op.ends_with("_copy");
}

std::string operator_of(const Statement& statement) {
  const std::string op(without_in_place_suffix(statement.op));
  return statement.space.empty() ? op : statement.space + "." + op;
}

/// The reducer turns every operator that does not matter into one of these.
bool is_filler(const Statement& statement) {
  const std::string op = operator_of(statement);
  const bool is_plain_builtin =
      builtin_of(statement) && statement.space.empty() && statement.blocks.empty();
  return is_plain_builtin || op == "add" || op == "clone" || op == "alias";
}

bool has_an_inner_loop(const Statement& statement) {
  const std::optional<Family> family = family_of(statement);
  return !builtin_of(statement) && family >= Family::Reduction && family != Family::Foreach;
}

bool has_layout_of_a_view_wrong(const Graph& graph, const Verdict& verdict) {
  return (verdict.kind == Kind::Stride || verdict.kind == Kind::Alias) &&
         std::ranges::any_of(graph.statements, [&](const Statement& statement) {
           return is_view(statement) &&
                  std::ranges::count(statement.results, verdict.variable) != 0;
         });
}

/// The change that the last call brings.
Needs needs_of_calls(const Graph& graph) {
  if (graph.calls.size() < 2) return {};
  const std::vector<std::string> changes =
      changes_between(graph.calls.end()[-2], graph.calls.back());
  return {changes.empty() ? "a repeated call" : changes.front()};
}

Signature signature_within_a_pass(const Graph& graph, Signature signature) {
  signature.needs = needs_of_calls(graph);
  if (!signature.needs.empty())
    return {signature.place, std::string(stale_state), {}, signature.needs};
  signature.needs = dtype_needs(graph);
  // Indices are i64 whatever goes wrong.
  if (std::ranges::count(graph.statements, Family::Index, family_of) != 0)
    signature.needs.erase("integer");
  if (std::ranges::any_of(graph.statements, has_an_inner_loop))
    signature.needs.insert("inner loop");
  // Decomposition keeps these two, and the reducer would have removed them if they did not matter.
  if (statement_needs(graph).contains("write")) signature.needs.insert("write");
  if (input_needs(graph).contains("large")) signature.needs.insert("large");
  return signature;
}

std::set<std::string> essential_operators(const Graph& graph, const Verdict& verdict) {
  // The reducer kept that view, so it is the view that goes wrong, whatever made its base.
  if (has_layout_of_a_view_wrong(graph, verdict)) return {};
  // One view is as good as another at making a layout, but each has its own way to be written to.
  const bool views_matter = statement_needs(graph).contains("write");
  std::set<std::string> operators;
  for (const Statement* statement : all_statements(graph.statements)) {
    if (!is_filler(*statement) && (views_matter || !is_view(*statement)))
      operators.insert(operator_of(*statement));
  }
  return operators;
}

Needs all_needs(const Graph& graph) {
  Needs needs = dtype_needs(graph);
  needs.merge(input_needs(graph));
  needs.merge(statement_needs(graph));
  if (std::ranges::any_of(graph.statements, is_view)) needs.insert("view");
  return needs;
}

}  // namespace

Signature signature_of(const Graph& graph, const Verdict& verdict) {
  Signature signature{place_of(verdict), symptom_of(verdict)};
  // The target itself has said what tells this bug from others.
  if (signature.symptom.starts_with(cause_prefix)) return {"", signature.symptom};
  if (is_within_a_pass(signature.place)) return signature_within_a_pass(graph, signature);
  signature.operators = essential_operators(graph, verdict);
  signature.needs = all_needs(graph);
  signature.needs.merge(needs_of_calls(graph));
  // A second size is another way to ask for symbolic ones.
  if (signature.needs.erase("sizes change") != 0) signature.needs.insert("dynamic");
  return signature;
}

Signature features_of(const Graph& graph, const Verdict& verdict) {
  Signature features{place_of(verdict), symptom_of(verdict), {}, all_needs(graph)};
  for (const Statement* statement : all_statements(graph.statements)) {
    features.operators.insert(operator_of(*statement));
    if (has_an_inner_loop(*statement)) features.needs.insert("inner loop");
  }
  // The reducer turns what a view gives into an input.
  if (features.needs.contains("view")) features.needs.insert({"strides", "offset"});
  for (size_t after = 1; after < graph.calls.size(); ++after) {
    features.needs.insert({"a repeated call", "dynamic"});
    for (size_t before = 0; before < after; ++before) {
      for (std::string& change : changes_between(graph.calls[before], graph.calls[after]))
        features.needs.insert(std::move(change));
    }
  }
  return features;
}

bool resembles(const Signature& features, const Signature& known) {
  return (features.place.empty() || known.place.empty() || features.place == known.place) &&
         (features.symptom == known.symptom || known.symptom == stale_state) &&
         std::ranges::includes(features.operators, known.operators) &&
         std::ranges::includes(features.needs, known.needs);
}

std::string group_of(const Signature& signature) {
  std::string group = signature.place + '\n' + signature.symptom;
  for (const std::string& op : signature.operators) group += '\n' + op;
  return group;
}

bool is_same_bug(const Signature& known, const Signature& other) {
  if (known.place != other.place || known.symptom != other.symptom ||
      known.operators != other.operators)
    return false;
  // With neither a pass nor an operator to go by, the needs are all the evidence that there is.
  if (known.operators.empty() && !is_within_a_pass(known.place)) return known.needs == other.needs;
  return std::ranges::includes(other.needs, known.needs);
}

bool is_same_bug(const Finding& known, const Signature& other) {
  return std::ranges::any_of(known.variants, [&](const Variant& variant) {
    // One that needs less may be another bug. That matters once the finding has stopped being news.
    return variant.is_reduced && (is_same_bug(variant.signature, other) ||
                                  (known.is_new && is_same_bug(other, variant.signature)));
  });
}

const Finding* find_same_bug(std::span<const Finding> findings, const Signature& signature) {
  const auto rank = [&](const Finding& finding) {
    return std::pair(finding.is_fixed(),
                     std::ranges::count(finding.variants, signature, &Variant::signature) == 0);
  };
  const Finding* found = nullptr;
  for (const Finding& finding : findings) {
    if ((found == nullptr || rank(finding) < rank(*found)) && is_same_bug(finding, signature))
      found = &finding;
  }
  return found;
}

}  // namespace strain
