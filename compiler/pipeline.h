#pragma once

#include <memory>
#include <span>

#include "compiler/ir/loops.h"
#include "compiler/options.h"
#include "compiler/runtime/kernels.h"
#include "graph/graph.h"

namespace strain::compiler {

/// A graph, compiled for the calls that match its signature.
struct Executable {
  LoopProgram program;
  std::unique_ptr<Kernels> kernels;
};

/// `arguments` are those of a call that matches `signature`. Throws Unsupported and Error.
Executable compile(const Graph& graph, Signature signature, std::span<const Value> arguments,
                   const Options& options);

}  // namespace strain::compiler
