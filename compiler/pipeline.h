#pragma once

#include <span>

#include "compiler/options.h"
#include "compiler/runtime/executable.h"
#include "graph/graph.h"

namespace strain::compiler {

/// The first of the optional passes is no transformation. With it off, a version serves only calls
/// with the very layouts and numbers that it was compiled for, so that no guard is relied on.
inline constexpr std::string_view reuse_versions = "reuse-versions";

/// `arguments` are those of a call that matches `signature`. Throws Unsupported and Error.
std::unique_ptr<Executable> compile(const Graph& graph, Signature signature,
                                    std::span<const Value> arguments, const Options& options);

}  // namespace strain::compiler
