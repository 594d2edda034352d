// libFuzzer's entry point for the graph language. Any text is refused with an InputError, or else
// prints as text that reads back as the same graph, and gives inputs that lie in their storages.
#include <cassert>

#include "graph/inputs.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/verifier.h"

namespace strain {
namespace {

/// Larger tensors are legal, and only slow.
constexpr double most_drawn_elements = 4096;

bool is_quick_to_draw(Graph& graph) {
  double elements = 0;
  for_each_tensor(graph, [&](const TensorSpec& tensor) {
    elements += static_cast<double>(tensor.view().extent()) +
                static_cast<double>(element_count(tensor.shape));
  });
  return graph.recordings_file.empty() && elements <= most_drawn_elements;
}

void check_frame(const Frame& frame) {
  for (const Value& value : frame.values) {
    if (const auto* view = std::get_if<TensorView>(&value))
      packed_elements(*view, frame.storages.at(view->storage));
  }
}

void check(std::string_view text) {
  Graph graph;
  try {
    graph = parse_graph(text);
    verify(graph);
  } catch (const InputError&) {
    return;
  }
  assert(parse_graph(print_graph(graph)) == graph);
  if (!is_quick_to_draw(graph)) return;
  const Inputs inputs = make_inputs(graph);
  check_frame(inputs.parameters);
  for (const Frame& call : inputs.calls) check_frame(call);
}

}  // namespace
}  // namespace strain

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  strain::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
