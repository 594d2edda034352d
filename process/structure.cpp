#include "process/structure.h"

#include "graph/printer.h"

namespace strain {
namespace {

Json encode(const Argument& argument);
Json encode(const Statement& statement);
Json encode(const Block& block);

template <typename Item>
Json encode_each(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(encode(item));
  return list;
}

/// As pairs, which keep their order.
Json encode_keywords(const std::vector<Keyword>& keywords) {
  Json list = Json::array();
  for (const auto& [name, value] : keywords) list.push_back(Json::array({name, encode(value)}));
  return list;
}

Json encode(const Argument& argument) {
  if (const auto* name = argument.get_if<Name>()) return {{"name", name->text}};
  if (const auto* dtype = argument.get_if<DType>()) return {{"dtype", name_of(*dtype)}};
  if (const auto* real = argument.get_if<double>()) return {{"float", print_number(*real)}};
  if (const auto* list = argument.get_if<Argument::List>()) return encode_each(*list);
  if (const auto* text = argument.get_if<std::string>()) return *text;
  if (const auto* integer = argument.get_if<int64_t>()) return *integer;
  if (const auto* flag = argument.get_if<bool>()) return *flag;
  return nullptr;
}

Json encode(const Block& block) {
  return {{"parameters", block.parameters},
          {"statements", encode_each(block.statements)},
          {"results", encode_each(block.results)}};
}

Json encode(const Statement& statement) {
  return {{"results", statement.results},
          {"space", statement.overload.empty() ? statement.space : "aten"},
          {"op", statement.op},
          {"overload", statement.overload},
          {"arguments", encode_each(statement.arguments)},
          {"keywords", encode_keywords(statement.keywords)},
          {"blocks", encode_each(statement.blocks)},
          {"contexts", encode_each(statement.contexts)}};
}

Json encode(const CallArgument& argument) {
  const auto* tensor = std::get_if<TensorSpec>(&argument);
  return {{"tensor", tensor != nullptr || std::get<Argument>(argument).is<Name>()},
          {"grad", tensor != nullptr && tensor->grad}};
}

}  // namespace

Json structure_of(const Graph& graph) {
  constexpr std::array kinds = {"parameter", "subclass", "buffer"};
  Json json = {{"options", encode_keywords(graph.options)},
               {"parameters", Json::array()},
               {"function", encode(Block{graph.inputs, graph.statements, graph.outputs})},
               {"calls", Json::array()}};
  for (const Parameter& parameter : graph.parameters) {
    json["parameters"].push_back({{"name", parameter.name},
                                  {"kind", kinds.at(static_cast<size_t>(parameter.kind))},
                                  {"grad", parameter.tensor.grad}});
  }
  for (const Call& call : graph.calls) {
    Json& arguments = json["calls"].emplace_back(Json::array());
    for (const CallArgument& argument : call.arguments) arguments.push_back(encode(argument));
  }
  return json;
}

}  // namespace strain
