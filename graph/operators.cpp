#include "graph/operators.h"

#include <algorithm>
#include <unordered_map>

#include "graph/builtins.h"
#include "graph/operators/rows.h"
#include "graph/token_reader.h"

namespace strain {
namespace rows {

Slot choice(std::string_view literals) {
  Slot slot(ArgumentKind::Choice);
  TokenReader reader(tokenize("[" + std::string(literals) + "]"));
  slot.choices = std::get<Argument::List>(reader.read_argument().value);
  return slot;
}

Slot keyword(std::string_view name, Slot slot) {
  slot.keyword = name;
  return slot;
}

Slot maybe(std::string_view name, Slot slot) {
  slot.optional = true;
  return keyword(name, std::move(slot));
}

void add(Rows& rows, std::string_view names, Family family, Rounding rounding, Operand self,
         const std::vector<Slot>& slots, Hazard hazard) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    rows.push_back({name, family, rounding, self, slots, hazard});
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
}

}  // namespace rows

std::string_view name_of(Family family) {
  constexpr std::array<std::string_view, 18> names = {
      "pointwise",    "casts",      "views",          "moves",   "indexing",  "factories",
      "draws",        "reductions", "scans",          "sorting", "softmaxes", "matmuls",
      "convolutions", "pools",      "interpolations", "norms",   "losses",    "foreach"};
  return names[static_cast<size_t>(family)];
}

const std::vector<Operator>& operator_table() {
  static const std::vector<Operator> table = [] {
    std::vector<Operator> all;
    for (const auto part : {rows::pointwise, rows::views_and_moves, rows::indexing,
                            rows::reductions, rows::layers, rows::draws}) {
      const rows::Rows more = part();
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }();
  return table;
}

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Operator*> index;
    for (const Operator& row : operator_table())
      index.emplace(without_in_place_suffix(row.name), &row);
    return index;
  }();
  name = without_in_place_suffix(name);
  if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
  constexpr std::string_view prefix = "_foreach_";
  constexpr std::string_view suffix = "_copy";
  if (name.starts_with(prefix)) return find_operator(name.substr(prefix.size()));
  if (name.ends_with(suffix)) return find_operator(name.substr(0, name.size() - suffix.size()));
  return nullptr;
}

std::string_view without_in_place_suffix(std::string_view name) {
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  return name;
}

const Operator* find_operator(const Statement& statement) {
  return builtin_of(statement) ? nullptr : find_operator(statement.op);
}

bool statement_writes(const Statement& statement) {
  const auto writes = [](const Block& block) {
    return std::ranges::any_of(block.statements, statement_writes);
  };
  return without_in_place_suffix(statement.op) != statement.op ||
         find_keyword(statement.keywords, "out") != nullptr ||
         std::ranges::any_of(statement.blocks, writes);
}

}  // namespace strain
