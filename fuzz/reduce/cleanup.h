// What the reducer does to every candidate, and the helpers that its passes share.
#pragma once

#include <string>

#include "graph/graph.h"

namespace strain::reduce {

/// Whether the statement may change a tensor that exists already.
bool has_effect(const Statement& statement);

/// Removes statements, inputs and parameters that nothing depends on.
void remove_dead_code(Graph& graph);

/// Makes the graph return whatever nothing reads, so that removing a consumer keeps its producers.
void return_unread_values(Graph& graph);

/// Gives the variables short names, in order.
void rename_variables(Graph& graph);

/// Makes `tensor` hold these elements: as a list if they are few, or else as a recording, under
/// `key` if that is given.
void set_elements(Graph& graph, TensorSpec& tensor, Buffer packed, std::string key = "");

/// The elements that `tensor` lists or names, densely packed; empty if it has none.
Buffer listed_elements(const Graph& graph, const TensorSpec& tensor);

}  // namespace strain::reduce
