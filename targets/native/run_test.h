// Runs a graph's calls in our compiler, and watches how it treats memory.
#pragma once

#include "compiler/options.h"
#include "graph/graph.h"
#include "graph/inputs.h"
#include "graph/outcome.h"

namespace strain::native {

/// The keyword in `options(...)` that switches a pass off.
std::string option_of_pass(std::string pass);

/// Makes the calls twice, with new memory filled differently. Results that differ, and memory that
/// the second round does not give back, are status Memory. The graph's own options
/// (docs/design/compiler.md) override those in `options`; a bad value of one throws InputError.
/// Also throws EnvironmentError and DeviceLost.
Outcome run_test(const Graph& graph, const Inputs& inputs, compiler::Options options);

/// The same with one round, and so without those checks.
Outcome run_once(const Graph& graph, const Inputs& inputs, compiler::Options options,
                 const std::function<void()>& after_call = {});

/// Compiles what the calls need and runs nothing, so that code which crashes can still be read.
Outcome compile_calls(const Graph& graph, const Inputs& inputs, compiler::Options options);

}  // namespace strain::native
