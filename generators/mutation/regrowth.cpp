#include "generators/mutation/regrowth.h"

#include <algorithm>

#include "generators/growth.h"
#include "generators/operands.h"
#include "graph/builtins.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int tries_per_operator = 3;

/// In the last call, for one that the graph lacks. An input that repeats another gets its tensor.
CallArgument argument_of(const Graph& graph, size_t position, size_t call) {
  const CallArgument& argument =
      graph.calls[std::min(call, graph.calls.size() - 1)].arguments[position];
  const auto* plain = std::get_if<Argument>(&argument);
  if (plain == nullptr || !plain->is<Name>()) return argument;
  const auto repeated = std::ranges::find(graph.inputs, plain->get_if<Name>()->text);
  return argument_of(graph, repeated - graph.inputs.begin(), call);
}

}  // namespace

void Regrowth::take_from(const Graph& source) {
  source_ = &source;
  names_.clear();
  inputs_.clear();
}

std::string Regrowth::input_for(const std::string& name) const {
  return inputs_.contains(name) ? inputs_.at(name) : "";
}

std::string Regrowth::lookup(const std::string& name) {
  if (names_.contains(name)) return names_[name];
  const auto input = std::ranges::find(source_->inputs, name);
  if (input == source_->inputs.end()) {
    rewire(name);
  } else {
    names_[name] = inputs_[name] = builder_.add_input(
        [&](size_t call) { return argument_of(*source_, input - source_->inputs.begin(), call); });
  }
  return names_[name];
}

void Regrowth::rewire(const std::string& name) {
  const std::optional<Tensor> other =
      pick_tensor(builder_, [&](const Tensor& tensor) { return tensor.name != names_[name]; });
  names_[name] = other ? other->name : "";
}

std::string Regrowth::first_tensor(const Statement& statement) {
  std::string first;
  for_each_use(statement, [&](const Name& used, Location) {
    if (first.empty() && builder_.find(lookup(used.text)) != nullptr) first = used.text;
  });
  return first;
}

void Regrowth::bind_results(const Statement& statement, const std::string& name) {
  for (const std::string& result : statement.results) names_[result] = name;
}

void Regrowth::adopt(const Statement& statement) {
  Statement renamed = statement;
  renamed.results.clear();
  bool is_complete = true;
  for_each_use(renamed, [&](Name& used) {
    used.text = lookup(used.text);
    is_complete &= !used.text.empty();
  });
  // A number may have become a tensor.
  renamed.overload.clear();
  const Builder::Mark mark = builder_.mark();
  const auto results = is_complete ? builder_.try_add(std::move(renamed)) : std::nullopt;
  if (!results) {
    builder_.roll_back(mark);
    const bool is_known = !builtin_of(statement) && find_operator(statement.op) != nullptr;
    return substitute(statement, is_known
                                     ? builder_.palette().draw_operator(
                                           find_operator(statement.op)->name, builder_.random())
                                     : nullptr);
  }
  for (size_t i = 0; i < std::min(results->size(), statement.results.size()); ++i) {
    if ((*results)[i] != unused_result) names_[statement.results[i]] = (*results)[i];
  }
}

void Regrowth::substitute(const Statement& statement, const Operator* row) {
  const std::string operand = first_tensor(statement);
  const std::string self = operand.empty() ? "" : names_[operand];
  for (int tries = 0; row != nullptr && tries < tries_per_operator; ++tries) {
    if (const auto result = add_operator(builder_, *row, {self}))
      return bind_results(statement, *result);
  }
  bind_results(statement, self);
}

void Regrowth::bypass(const Statement& statement) { substitute(statement, nullptr); }

void Regrowth::insert_before(const Statement& statement, const Operator& row) {
  const std::string operand = first_tensor(statement);
  if (!operand.empty()) substitute({.results = {operand}, .arguments = {variable(operand)}}, &row);
}

}  // namespace strain
