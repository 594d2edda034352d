#include "fuzz/campaign/signature.h"

#include <algorithm>
#include <set>

#include "graph/builtins.h"
#include "graph/operators.h"

namespace strain {
namespace {

std::string note_of(const Verdict& verdict, const std::string& name) {
  const auto note = verdict.notes.find(name);
  return note == verdict.notes.end() ? "" : note->second;
}

bool is_view(const Statement& statement) {
  const Operator* row = find_operator(statement.op);
  return row != nullptr && row->family == Family::View;
}

/// The reducer turns every operator that does not matter into one of these, and one view is as good
/// as another at making a layout.
bool is_filler(const Statement& statement) {
  const Operator* row = find_operator(statement.op);
  return row != nullptr &&
         (row->family == Family::View || row->name == "add" || row->name == "clone");
}

std::string operator_of(const Statement& statement) {
  return std::string(without_in_place_suffix(statement.op));
}

std::string family_of(const Statement& statement) {
  const Operator* row = find_operator(statement.op);
  return row != nullptr ? std::string(name_of(row->family)) : operator_of(statement);
}

bool has_shared_inputs(const Graph& graph) {
  return std::ranges::any_of(graph.calls, [](const Call& call) {
    return std::ranges::any_of(call.arguments, [](const CallArgument& argument) {
      const auto* tensor = std::get_if<TensorSpec>(&argument);
      return tensor != nullptr ? !tensor->storage.empty() : std::get<Argument>(argument).is<Name>();
    });
  });
}

bool is_made_by_view(const Graph& graph, const std::string& name) {
  return std::ranges::any_of(graph.statements, [&](const Statement& statement) {
    return is_view(statement) && std::ranges::count(statement.results, name) != 0;
  });
}

/// What is left to tell by when only fillers remain.
std::string structure_of(const Graph& graph) {
  std::string traits;
  if (has_shared_inputs(graph)) traits += graph.calls.size() > 1 ? " changing-aliases" : " aliases";
  bool writes = false;
  bool relayouts = false;
  for (const Statement& statement : graph.statements) {
    if (builtin_of(statement) || !statement_writes(statement)) continue;
    (is_view(statement) ? relayouts : writes) = true;
  }
  if (relayouts) return traits + " layout-change";
  return writes ? traits + " write" : traits;
}

/// Our compiler blames this when a call is right by itself, and wrong in a version that an earlier
/// call compiled.
bool is_about_guards(const Verdict& verdict) {
  return note_of(verdict, "pass") == "reuse-versions";
}

/// The most telling thing that differs between the last two calls: what a guard must have missed.
std::string change_between_calls(const Graph& graph) {
  std::string change;
  if (graph.calls.size() < 2) return change;
  const auto& before = graph.calls[graph.calls.size() - 2].arguments;
  const auto& after = graph.calls.back().arguments;
  for (size_t i = 0; i < after.size(); ++i) {
    const auto* old = std::get_if<TensorSpec>(&before[i]);
    const auto* now = std::get_if<TensorSpec>(&after[i]);
    if (old == nullptr || now == nullptr) {
      if (before[i] != after[i]) change = "numbers";
    } else if (old->shape != now->shape) {
      return "sizes";
    } else if (change.empty() && old->view() != now->view()) {
      change = "layouts";
    }
  }
  return change;
}

}  // namespace

std::optional<Signature> evident_signature(const Verdict& verdict) {
  if (is_about_guards(verdict)) return std::nullopt;
  if (const std::string pass = note_of(verdict, "pass"); !pass.empty() && pass != "none") {
    return Signature{"pass " + pass};
  }
  if (const std::string cause = note_of(verdict, "cause"); !cause.empty())
    return Signature{"cause " + cause};
  if (verdict.kind != Kind::Error) return std::nullopt;
  return Signature{"error " + verdict.reason};
}

Signature signature_of(const Failure& reduced) {
  const Verdict& verdict = reduced.verdict;
  if (is_about_guards(verdict)) return {"guard on " + change_between_calls(reduced.graph)};
  // What breaks on inputs that share a storage breaks in many places, each with its own message.
  const bool is_told_by_structure = verdict.kind == Kind::Error &&
                                    has_shared_inputs(reduced.graph) &&
                                    note_of(verdict, "pass").empty();
  if (std::optional<Signature> evident = evident_signature(verdict);
      evident && !is_told_by_structure)
    return *evident;

  // A wrong value is the same bug whether it is returned or written to an input.
  const Kind kind = verdict.kind == Kind::Mutation ? Kind::WrongValue : verdict.kind;
  Signature signature{std::string(name_of(kind)) + " " + note_of(verdict, "stage")};
  if (kind == Kind::Crash) signature.group += " " + verdict.reason;
  const bool is_about_layout = kind == Kind::Stride || kind == Kind::Alias;
  // The reducer kept that view, so it is the view that goes wrong, whatever made its base.
  if (is_about_layout && is_made_by_view(reduced.graph, verdict.variable)) {
    signature.group += " view";
    return signature;
  }
  // Layouts are decided by rules that a whole family shares.
  const auto name = is_about_layout ? family_of : operator_of;
  std::set<std::string> essential;
  for (const Statement& statement : reduced.graph.statements) {
    if (!builtin_of(statement) && !is_filler(statement)) essential.insert(name(statement));
  }
  // Stale guards and overlapping inputs go wrong whichever operators follow.
  if (essential.empty() || has_shared_inputs(reduced.graph)) {
    signature.group += structure_of(reduced.graph);
  } else {
    signature.operators.assign(essential.begin(), essential.end());
  }
  return signature;
}

bool is_same_bug(const Signature& known, const Signature& other) {
  if (known.group != other.group || known.operators.empty() != other.operators.empty())
    return false;
  return std::ranges::includes(known.operators, other.operators) ||
         std::ranges::includes(other.operators, known.operators);
}

Finding* find_same_bug(std::vector<Finding>& findings, const Signature& signature) {
  Finding* found = nullptr;
  for (Finding& finding : findings) {
    if (is_same_bug(finding.signature, signature) && (found == nullptr || found->is_fixed()))
      found = &finding;
  }
  return found;
}

std::vector<size_t> statements_of_bug(const Signature& known, const Graph& graph) {
  std::vector<size_t> positions;
  std::set<std::string> present;
  for (size_t position = 0; position < graph.statements.size(); ++position) {
    const Statement& statement = graph.statements[position];
    if (builtin_of(statement)) continue;
    for (const std::string& name : {operator_of(statement), family_of(statement)}) {
      if (std::ranges::count(known.operators, name) == 0) continue;
      positions.push_back(position);
      present.insert(name);
      break;
    }
  }
  return present.size() == known.operators.size() ? positions : std::vector<size_t>{};
}

}  // namespace strain
