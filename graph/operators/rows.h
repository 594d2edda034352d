// The operator table's parts, one for each group of families, and the shorthand they are written
// in.
#pragma once

#include <string_view>
#include <vector>

#include "graph/operators.h"

namespace strain::rows {

using Rows = std::vector<Operator>;

Rows pointwise();
Rows views_and_moves();
Rows indexing();
Rows reductions();
Rows layers();
Rows draws();

/// One of some literals, written as in a graph file: choice("1, 0.5, None").
Slot choice(std::string_view literals);
inline Slot flag() { return choice("False, True"); }

Slot keyword(std::string_view name, Slot slot);
/// A keyword that is often left out.
Slot maybe(std::string_view name, Slot slot);

constexpr Operand any(int min_rank = 0, int max_rank = 6) {
  return {DTypes::Any, min_rank, max_rank};
}
constexpr Operand numeric(int min_rank = 0, int max_rank = 6) {
  return {DTypes::Numeric, min_rank, max_rank};
}
constexpr Operand floating(int min_rank = 0, int max_rank = 6) {
  return {DTypes::Floating, min_rank, max_rank};
}
constexpr Operand integral() { return {DTypes::Integral, 0, 6}; }

/// Adds the same row under each of some names, which spaces separate.
void add(Rows& rows, std::string_view names, Family family, Rounding rounding, Operand self,
         const std::vector<Slot>& slots, Hazard hazard = Hazard::Nothing);

}  // namespace strain::rows
