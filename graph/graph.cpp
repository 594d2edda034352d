#include "graph/graph.h"

#include <algorithm>
#include <cmath>

#include "graph/builtins.h"
#include "graph/walk.h"

namespace strain {

bool Argument::operator==(const Argument& other) const {
  const auto* left = get_if<double>();
  const auto* right = other.get_if<double>();
  if (left == nullptr || right == nullptr) return value == other.value;
  if (std::isnan(*left)) return std::isnan(*right);
  return *left == *right && std::signbit(*left) == std::signbit(*right);
}

Argument variable(std::string name) { return {Name{std::move(name)}}; }

Argument literal(Number number) {
  return std::visit([](auto value) { return Argument{value}; }, number);
}

Argument integer_list(const std::vector<int64_t>& integers) {
  Argument::List list;
  list.reserve(integers.size());
  for (int64_t integer : integers) list.push_back({integer});
  return {std::move(list)};
}

const Argument* find_keyword(const std::vector<Keyword>& keywords, std::string_view name) {
  const auto found = std::ranges::find(keywords, name, &Keyword::name);
  return found == keywords.end() ? nullptr : &found->value;
}

void set_keyword(std::vector<Keyword>& keywords, const std::string& name, Argument value) {
  const auto found = std::ranges::find(keywords, name, &Keyword::name);
  if (found == keywords.end()) {
    keywords.push_back({name, std::move(value)});
  } else {
    found->value = std::move(value);
  }
}

const Argument* Statement::find(size_t position, std::string_view name) const {
  return position < arguments.size() ? &arguments[position] : find_keyword(keywords, name);
}

bool Block::operator==(const Block&) const = default;
bool Statement::operator==(const Statement&) const = default;

TensorView TensorSpec::view() const {
  return {dtype, shape, strides ? *strides : contiguous_strides(shape), offset, 0};
}

int operator_count(const Graph& graph) { return static_cast<int>(operator_names(graph).size()); }

std::vector<std::string> operator_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Statement* statement : all_statements(graph.statements)) {
    if (!builtin_of(*statement) || !statement->blocks.empty()) names.push_back(statement->op);
  }
  return names;
}

bool option_flag(const Graph& graph, std::string_view name, bool otherwise) {
  const Argument* option = find_keyword(graph.options, name);
  return option != nullptr && option->is<bool>() ? *option->get_if<bool>() : otherwise;
}

void for_each_tensor(Graph& graph, const std::function<void(TensorSpec&)>& visit) {
  for (Parameter& parameter : graph.parameters) visit(parameter.tensor);
  for (Call& call : graph.calls) {
    for (CallArgument& argument : call.arguments) {
      if (auto* tensor = std::get_if<TensorSpec>(&argument)) visit(*tensor);
    }
  }
}

}  // namespace strain
