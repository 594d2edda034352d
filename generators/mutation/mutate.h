// Changes to graphs that keep them valid, for the searches that follow coverage.
#pragma once

#include <optional>

#include "generators/generator.h"

namespace strain {

enum class Mutation : uint8_t {
  Insert,   ///< A new operator, whose result later ones read instead of its operand.
  Replace,  ///< Another operator in the place of one.
  Redraw,   ///< The same operator with other arguments.
  Remove,
  Rewire,  ///< An operator reads another tensor.
  Resize,  ///< A length changes, in one call or in all.
  Retype,
  Relayout,  ///< An input's strides, offset or aliasing change, in one call or in all.
  Recall,    ///< A call is added, dropped or given other numbers.
  Nudge,     ///< A literal changes: a scale, an axis, a flag or a dtype.
  Reread,    ///< One more operator reads a tensor, which may have had a single reader.
  Reoption,
};

inline constexpr int mutation_count = static_cast<int>(Mutation::Reoption) + 1;

/// `graph` must be valid, with its overloads resolved and no recordings. The result is so too,
/// differs from it, keeps to `settings` in what it adds, and can mostly be judged. Nothing when
/// this try gave no such graph. The same arguments always give the same result.
std::optional<Generated> mutate(const Graph& graph, Mutation mutation,
                                const GeneratorSettings& settings, uint64_t seed,
                                const StatementHook& hook = {});

/// A few mutations of drawn kinds, one after another. Otherwise as `mutate`, but `graph` need only
/// be verified.
std::optional<Generated> draw_mutant(const Graph& graph, const GeneratorSettings& settings,
                                     uint64_t seed, const StatementHook& hook = {});

/// The start of `first`, and then the end of `second` on its results. Otherwise as `mutate`.
std::optional<Generated> splice(const Graph& first, const Graph& second,
                                const GeneratorSettings& settings, uint64_t seed,
                                const StatementHook& hook = {});

}  // namespace strain
