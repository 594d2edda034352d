#pragma once

#include <string>

#include "graph/graph.h"

namespace strain {

/// Text that parse_graph reads back as the same graph.
std::string print_graph(const Graph& graph);

/// One line, without its contexts and the bodies of its blocks.
std::string print_statement(const Statement& statement);
/// Such as "model.py:12 in layers.0".
std::string print_source(const Source& source);
std::string print_argument(const Argument& argument);
std::string print_tensor(const TensorSpec& tensor);
std::string print_number(Number number);
std::string print_shape(const Shape& shape);

}  // namespace strain
