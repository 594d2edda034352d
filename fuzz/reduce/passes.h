// The reducer's passes. A pass only proposes: it lists edits, the boldest first, and need not know
// whether they give a valid graph. The reducer's one gate decides.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/outcome.h"

namespace strain::reduce {

/// Eager's results for a graph, or nothing when it refuses.
using Evaluate = std::function<std::optional<std::vector<CallResult>>(const Graph&)>;

struct Context {
  /// The variable whose result is wrong, or empty.
  std::string suspect;
  Evaluate evaluate;
};

/// Changes a copy of the graph that the pass saw; false when it turns out not to apply.
using Edit = std::function<bool(Graph&)>;
using Edits = std::vector<Edit>;
using Pass = Edits (*)(const Graph&, const Context&);

// bulk.cpp
Edits drop_many_outputs(const Graph& graph, const Context& context);
Edits cut_stretches(const Graph& graph, const Context& context);

// structure.cpp
Edits drop_calls(const Graph& graph, const Context& context);
Edits keep_suspect(const Graph& graph, const Context& context);
Edits drop_outputs(const Graph& graph, const Context& context);
Edits return_earlier(const Graph& graph, const Context& context);
Edits bypass_statements(const Graph& graph, const Context& context);
Edits drop_options(const Graph& graph, const Context& context);

// blocks.cpp
Edits leave_contexts(const Graph& graph, const Context& context);
Edits inline_blocks(const Graph& graph, const Context& context);
Edits narrow_blocks(const Graph& graph, const Context& context);

// cuts.cpp
Edits cut_prefixes(const Graph& graph, const Context& context);
Edits cut_statements(const Graph& graph, const Context& context);
Edits cut_views_early(const Graph& graph, const Context& context);
Edits add_to_results(const Graph& graph, const Context& context);
Edits inline_numbers(const Graph& graph, const Context& context);

// operators.cpp
Edits simplify_arguments(const Graph& graph, const Context& context);
Edits simplify_operators(const Graph& graph, const Context& context);

// shapes.cpp
Edits shrink_lengths(const Graph& graph, const Context& context);
Edits drop_dimensions(const Graph& graph, const Context& context);

// inputs.cpp
Edits simplify_inputs(const Graph& graph, const Context& context);
Edits equalize_calls(const Graph& graph, const Context& context);
Edits simplify_dtypes(const Graph& graph, const Context& context);
Edits simplify_values(const Graph& graph, const Context& context);

/// Replaces those statements' results with inputs and literals that have the same values and
/// layouts.
bool cut_out(Graph& graph, const std::vector<size_t>& statements, const Evaluate& evaluate);

}  // namespace strain::reduce
