#include "fuzz/programs/call_judge.h"

#include <algorithm>

#include "graph/extensions.h"
#include "graph/files.h"
#include "graph/printer.h"
#include "reports/json.h"

namespace strain {
namespace {

/// A program reports all that a call changed as outputs, and so nothing about inputs.
void add_inputs(const Inputs& inputs, CallResult& result) {
  CallResult whole;
  const auto append = [&](const std::vector<Value>& values, const std::vector<Buffer>& storages,
                          std::vector<Value>& into) {
    for (Value value : values) {
      if (auto* view = std::get_if<TensorView>(&value))
        view->storage += static_cast<int>(whole.storages.size());
      into.push_back(std::move(value));
    }
    whole.storages.insert(whole.storages.end(), storages.begin(), storages.end());
  };
  for (const Frame* frame : {&inputs.parameters, &inputs.calls.front()})
    append(frame->values, frame->storages, whole.inputs);
  append(result.outputs, result.storages, whole.outputs);
  result = std::move(whole);
}

template <typename Predicate>
Json unknown_operator(const Graph& graph, const std::string& cause, const Predicate& is_it) {
  const auto found = std::ranges::find_if(graph.statements, is_it);
  return {{"unknown", found == graph.statements.end() ? "" : found->op}, {"cause", cause}};
}

}  // namespace

Json judge_call(Reference& reference, const RunTest& run, Message event) {
  Graph graph;
  OrDeath<PreparedTest> result;
  try {
    graph = load_graph(event.header.at("graph").get<std::string>());
    result = reference.prepare(graph);
  } catch (const InputError& refusal) {
    return unknown_operator(graph, refusal.what(), [&](const Statement& statement) {
      return statement.location.line == refusal.location().line;
    });
  }
  if (const auto* death = std::get_if<Death>(&result)) {
    return unknown_operator(graph, verdict_on_reference(*death).reason, [&](const Statement& one) {
      return death->cause == Death::Cause::Ended && print_statement(one) == death->note;
    });
  }

  const auto& prepared = std::get<PreparedTest>(result);
  Outcome outcome = decode_outcome(event.header.at("outcome"), event.blobs);
  outcome.promises.mutation = false;
  add_inputs(prepared.test.inputs, outcome.calls.at(0));
  add_inputs(prepared.test.inputs, outcome.own_eager.at(0));
  Verdict verdict = reference.judge(prepared, outcome, true);
  // Each piece costs the program a compilation. In f32 the whole is narrow enough.
  if (event.header.at("pieces") && (verdict.status != Verdict::Status::Agree ||
                                    std::ranges::any_of(dtypes_in(graph), is_half))) {
    const RunTest run_as_promised = [&](const Test& test) {
      Outcome piece = run(test);
      piece.promises = outcome.promises;
      return piece;
    };
    verdict =
        judge_in_pieces(reference, run_as_promised, prepared.test, std::move(verdict), Overlap::No);
  }
  if (!verdict.culprit || !verdict.culprit->source.is_known())
    verdict.culprit = last_writer(graph, verdict.variable);

  bool is_predictable = true;
  try {
    if (event.header.at("doubts_path")) reference.allowances(prepared.test);
  } catch (const InputError& doubt) {
    is_predictable = false;
    verdict = Verdict::undecided(doubt.what());
  }
  return {{"verdict", verdict_to_json(verdict)},
          {"strain", std::min(verdict.strain, 1e300)},
          {"is_predictable", is_predictable}};
}

}  // namespace strain
