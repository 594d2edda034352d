// Writes a new graph statement by statement, and runs each on the first call, so that its writer
// knows dtypes and learns at once what eager refuses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/inputs.h"
#include "oracle/evaluation.h"

namespace strain::bench {

class Tracer {
 public:
  /// Starts with the inputs, calls and outputs of `source`, and none of its statements.
  Tracer(const Graph& source, const Inputs& inputs);

  /// These three throw InputError when eager refuses.
  void add(Statement statement);
  /// Under new names, which it returns.
  std::vector<Argument> add_renamed(Statement statement);
  /// The first result of a new statement.
  Argument operator()(const std::string& op, std::vector<Argument> arguments,
                      std::vector<Keyword> keywords = {});

  /// Takes back what `write` added if it throws InputError, and then returns false.
  bool attempt(const std::function<void()>& write);

  /// Nothing unless it is a tensor variable.
  std::optional<TensorFacts> facts(const Argument& argument) const;
  Graph finish() && { return std::move(graph_); }

 private:
  Graph graph_;
  Evaluation evaluation_{0, 0};
  int names_ = 0;
};

inline Argument whole(int64_t number) { return {number}; }

}  // namespace strain::bench
