// Small changes to a graph that keep it well formed.
#pragma once

#include <set>
#include <string>

#include "graph/graph.h"

namespace strain {

/// Writes out every default seed, so that moving or removing arguments no longer changes values.
void pin_seeds(Graph& graph);

/// Removes an input and its argument in every call. A later argument that repeated it takes its
/// place.
void remove_input(Graph& graph, size_t position);

/// Each call then gets the tensor anew.
void parameters_to_inputs(Graph& graph);

void drop_unused_recordings(Graph& graph);

/// Without what is only said about it: comments, expectations and its rate.
Graph without_remarks(Graph graph);

/// Without its rate and sources, which mean nothing to a worker.
Graph without_annotations(Graph graph);

/// Makes statements and outputs read `to` wherever they read `from`.
void replace_uses(Graph& graph, const std::string& from, const Argument& to);

/// The variables that statements or outputs read.
std::set<std::string> used_names(const Graph& graph);

}  // namespace strain
