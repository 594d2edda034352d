// Prints the structure of the graph text on standard input, which need not be a valid graph.
#include <iostream>
#include <iterator>

#include "graph/parser.h"
#include "process/structure.h"

int main() {
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  std::cout << strain::structure_of(strain::parse_graph(text));
}
