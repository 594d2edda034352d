// A stand-in for a compiler: another graph, run in eager on the same inputs.
#pragma once

#include <string>

#include "graph/parser.h"
#include "graph/verifier.h"
#include "oracle/oracle.h"

namespace strain {

/// A graph of the inputs x, y and z, as many as `call` gives; semicolons separate statements.
inline Graph graph_of(const std::string& statements, const std::string& call) {
  const size_t count = parse_graph("def graph():\ncall(" + call + ")").calls[0].arguments.size();
  std::string text = "def graph(" + std::string("x, y, z, ").substr(0, 3 * count) + "):\n ";
  for (char c : statements) text += c == ';' ? std::string("\n ") : std::string(1, c);
  Graph graph = parse_graph(text + "\ncall(" + call + ")");
  verify(graph);
  return graph;
}

inline Outcome eager_outcome(Graph graph) {
  Outcome outcome;
  for (CallExpectation& call : expect(graph, make_inputs(graph)))
    outcome.calls.push_back(std::move(call.eager));
  return outcome;
}

inline Verdict judge_outcome(Graph graph, const Outcome& outcome) {
  const Inputs inputs = make_inputs(graph);
  Expectations expected = expect(graph, inputs);
  return judge(graph, inputs, std::move(expected), outcome, Rigor::Thorough);
}

/// The verdict when a compiler turns `source` into `compiled`.
inline Verdict verdict_on(const std::string& source, const std::string& compiled,
                          const std::string& call) {
  return judge_outcome(graph_of(source, call), eager_outcome(graph_of(compiled, call)));
}

}  // namespace strain
