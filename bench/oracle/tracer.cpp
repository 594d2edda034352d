#include "bench/oracle/tracer.h"

#include <algorithm>

namespace strain::bench {

Tracer::Tracer(const Graph& source, const Inputs& inputs) : graph_(source) {
  graph_.statements.clear();
  evaluation_.bind_parameters(source, inputs.parameters);
  evaluation_.bind_arguments(source.inputs, source.calls[0].arguments, inputs.calls[0]);
}

void Tracer::add(Statement statement) {
  evaluation_.execute(statement);
  graph_.statements.push_back(std::move(statement));
}

std::vector<Argument> Tracer::add_renamed(Statement statement) {
  statement.results.clear();
  evaluation_.execute(statement, [&] { return "traced" + std::to_string(names_++); });
  std::vector<Argument> results;
  std::ranges::transform(statement.results, std::back_inserter(results), variable);
  graph_.statements.push_back(std::move(statement));
  return results;
}

Argument Tracer::operator()(const std::string& op, std::vector<Argument> arguments,
                            std::vector<Keyword> keywords) {
  return add_renamed({.op = op, .arguments = std::move(arguments), .keywords = std::move(keywords)})
      .at(0);
}

bool Tracer::attempt(const std::function<void()>& write) {
  const Evaluation::Checkpoint checkpoint = evaluation_.checkpoint();
  const size_t statements = graph_.statements.size();
  try {
    write();
    return true;
  } catch (const InputError&) {
    evaluation_.roll_back(checkpoint);
    graph_.statements.resize(statements);
    return false;
  }
}

std::optional<TensorFacts> Tracer::facts(const Argument& argument) const {
  const auto* name = argument.get_if<Name>();
  return name != nullptr ? evaluation_.facts(name->text) : std::nullopt;
}

}  // namespace strain::bench
