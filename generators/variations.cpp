#include "generators/variations.h"

#include "generators/operands.h"
#include "graph/edits.h"
#include "graph/parser.h"

namespace strain {
namespace {

bool alias_two_inputs(const Graph& graph, Call& call, Random& random) {
  std::vector<std::pair<size_t, size_t>> pairs;
  const auto tensor = [&](size_t position) -> TensorSpec& {
    return std::get<TensorSpec>(call.arguments[position]);
  };
  const std::vector<size_t> positions = drawn_positions(call);
  for (size_t later : positions) {
    for (size_t earlier : positions) {
      const TensorSpec& a = tensor(earlier);
      const TensorSpec& b = tensor(later);
      if (earlier < later && a.dtype == b.dtype && a.range == b.range && !a.grad && !b.grad) {
        pairs.emplace_back(earlier, later);
      }
    }
  }
  if (pairs.empty()) return false;
  const auto [earlier, later] = random.pick(pairs);
  if (tensor(earlier).shape == tensor(later).shape && random.chance(0.3)) {
    call.arguments[later] = variable(graph.inputs[earlier]);
    return true;
  }
  tensor(earlier).storage = tensor(later).storage = "shared";
  const int64_t end = tensor(earlier).view().extent();
  tensor(later).offset = random.pick({int64_t{0}, int64_t{1}, random.between(0, end), end});
  return true;
}

bool change_a_layout(Call& call, const Palette& palette, Random& random) {
  const std::vector<size_t> positions = drawn_positions(call);
  if (positions.empty()) return false;
  TensorSpec& tensor = std::get<TensorSpec>(call.arguments[random.pick(positions)]);
  const TensorSpec before = tensor;
  if (palette.has(Feature::Offsets) && random.chance(0.5)) {
    tensor.offset = tensor.offset == 0 ? random.between(1, 5) : 0;
  } else if (palette.has(Feature::Layouts)) {
    tensor.strides = tensor.strides
                         ? std::nullopt
                         : std::optional(draw_strides(tensor.shape, Random(random.next())));
  }
  return tensor != before;
}

bool make_a_parameter(Graph& graph, Random& random) {
  const std::vector<size_t> positions = drawn_positions(graph.calls[0]);
  if (positions.size() < 2) return false;
  const size_t position = random.pick(positions);
  pin_seeds(graph);
  const TensorSpec tensor = std::get<TensorSpec>(graph.calls[0].arguments[position]);
  const auto kind = is_floating(tensor.dtype)
                        ? random.pick({Parameter::Kind::Plain, Parameter::Kind::Plain,
                                       Parameter::Kind::Subclass, Parameter::Kind::Buffer})
                        : Parameter::Kind::Buffer;
  const std::string name = graph.inputs[position];
  remove_input(graph, position);
  if (kind == Parameter::Kind::Buffer || random.chance(0.7)) {
    graph.parameters.push_back({name, kind, tensor});
    return true;
  }
  graph.parameters.push_back({"w", kind, tensor});
  graph.statements.insert(graph.statements.begin(),
                          {.results = {name}, .op = "data", .arguments = {variable("w")}});
  return true;
}

}  // namespace

std::vector<size_t> drawn_positions(const Call& call) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const auto* tensor = std::get_if<TensorSpec>(&call.arguments[i]);
    if (tensor != nullptr && tensor->values.empty()) positions.push_back(i);
  }
  return positions;
}

bool vary_calls(Graph& graph, const Palette& palette, Random& random) {
  bool changed = palette.has(Feature::Parameters) && make_a_parameter(graph, random);
  if (palette.has(Feature::Calls) && random.chance(0.5)) {
    Call call = graph.calls[0];
    if ((palette.has(Feature::Aliasing) && alias_two_inputs(graph, call, random)) ||
        change_a_layout(call, palette, random)) {
      graph.calls.insert(random.chance(0.7) ? graph.calls.end() : graph.calls.begin(),
                         std::move(call));
      return true;
    }
  }
  if (palette.has(Feature::Aliasing) && random.chance(0.6))
    changed |= alias_two_inputs(graph, graph.calls[0], random);
  return changed;
}

void vary_compilation(Graph& graph, const GeneratorSettings& settings, const Palette& palette,
                      Random& random) {
  if (palette.has(Feature::Breaks) && graph.statements.size() > 1) {
    const int64_t position = random.between(1, std::ssize(graph.statements) - 1);
    graph.statements.insert(graph.statements.begin() + position,
                            {.op = "graph_break", .contexts = graph.statements[position].contexts});
  }
  if (palette.has(Feature::Dynamic) && random.chance(graph.calls.size() > 1 ? 0.5 : 0.3))
    set_keyword(graph.options, "dynamic", {true});
  if (!palette.has(Feature::Options)) return;
  for (const auto& [entry, share] : settings.options) {
    const auto [extension, option] = split_condition(entry);
    if ((extension && !palette.has(*extension)) || !random.chance(share)) continue;
    for (Keyword& keyword :
         parse_graph("options(" + std::string(option) + ")\ndef graph():\n").options) {
      set_keyword(graph.options, keyword.name, std::move(keyword.value));
    }
  }
}

}  // namespace strain
