// The parts of the language that a target need not have (docs/reference/protocol.md), and the
// options that change what a graph means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>

#include "graph/graph.h"

namespace strain {

enum class Extension : uint8_t {
  GradModes,
  Autocast,
  ControlFlow,
  Transforms,
  Checkpoints,
  CustomOps,
  Numbers,
  Spellings,
  Refusals,
  Random,
  Complex,
  Float8,
};

inline constexpr std::array<std::string_view, 12> extension_names = {
    "grad_modes", "autocast",  "control_flow", "transforms", "checkpoints", "custom_ops",
    "numbers",    "spellings", "refusals",     "random",     "complex",     "float8"};

constexpr std::string_view name_of(Extension extension) {
  return extension_names[static_cast<size_t>(extension)];
}

/// A target's entry such as "random: fallback_random=True", which is for graphs with that extension
/// alone: the extension, if it names one, and the rest.
std::pair<std::optional<Extension>, std::string_view> split_condition(std::string_view entry);

/// Nothing for a basic dtype.
std::optional<Extension> extension_of(DType dtype);

/// Those of its inputs, and those that its statements name.
std::set<DType> dtypes_in(const Graph& graph);

std::set<Extension> extensions_of(const Graph& graph);

/// The options that the reference reads.
inline constexpr std::array<std::string_view, 4> options_of_meaning = {"autocast", "backward",
                                                                       "refused", "seed"};

/// `options(autocast=DTYPE)`: the calls are made under autocast, and the backward passes outside
/// it.
std::optional<DType> callers_autocast(const Graph& graph);

/// `options(seed=N)`: random operators are allowed, and call `c` draws from the seed N + c.
std::optional<int64_t> random_seed(const Graph& graph);

/// `options(refused=True)`: eager refuses the one call, and so must the target.
bool is_refused(const Graph& graph);

}  // namespace strain
