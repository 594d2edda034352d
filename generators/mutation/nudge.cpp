#include "generators/mutation/nudge.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/walk.h"

namespace strain {
namespace {

/// Larger ones stand for "no end", and would overflow.
constexpr int64_t largest_nudged = 1 << 30;

/// Its small integers name modes, and eager does not check that a mode exists.
bool takes_modes(const Statement& statement) {
  const Operator* row = find_operator(statement.op);
  return (row != nullptr && row->family == Family::Loss) ||
         std::ranges::any_of(
             std::array{"loss", "cross_entropy", "grid_sampler"},
             [&](const char* word) { return statement.op.find(word) != std::string::npos; });
}

Argument nudged(const Argument& literal, const Palette& palette, Random& random) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  if (const auto* flag = literal.get_if<bool>()) return {!*flag};
  if (literal.is<DType>()) return {*palette.draw_dtype(DTypes::Any, random)};
  if (const auto* real = literal.get_if<double>()) {
    if (palette.has(Feature::Edges) && random.chance(0.5)) return {random.pick({inf, -inf, -0.0})};
    return {
        random.pick({0.0, 1.0, -1.0, -*real, 2 * *real, *real / 2, *real + 1, std::ceil(*real)})};
  }
  const int64_t n = std::clamp(*literal.get_if<int64_t>(), -largest_nudged, largest_nudged);
  return {random.pick<int64_t>({0, 1, -1, n + 1, n + 1, n - 1, n - 1, 2 * n, -n})};
}

}  // namespace

void nudge_a_literal(Statement& statement, const Palette& palette, Random& random) {
  std::vector<Argument*> literals;
  for_each_argument(statement, [&](Argument& argument) {
    if (argument.is<bool>() || argument.is<int64_t>() || argument.is<double>() ||
        argument.is<DType>())
      literals.push_back(&argument);
  });
  if (literals.empty()) return;
  Argument& literal = *random.pick(literals);
  literal = literal.is<int64_t>() && takes_modes(statement) ? Argument{random.between(0, 2)}
                                                            : nudged(literal, palette, random);
}

}  // namespace strain
