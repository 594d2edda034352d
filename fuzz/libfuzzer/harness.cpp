#include "fuzz/libfuzzer/harness.h"

#include "generators/mutation/mutate.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/random.h"
#include "graph/verifier.h"
#include "process/serve.h"
#include "targets/native/run_test.h"

namespace strain {
namespace {

constexpr int tries_per_mutant = 8;
/// New graphs bring the operators and features that no graph in the corpus has.
constexpr double new_graph_share = 0.25;
/// libFuzzer asks for a crossover every second time, which is more than it is worth.
constexpr double splice_share = 0.3;

void note_statement(const Statement& statement) { leave_note(print_statement(statement)); }

std::optional<Graph> graph_in(std::string_view text) {
  try {
    Graph graph = parse_graph(text);
    if (!graph.recordings_file.empty()) return std::nullopt;
    verify(graph);
    graph.comments.clear();
    graph.expectations.clear();
    return graph;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Harness::Harness(compiler::Options options, GeneratorSettings settings)
    : options_(std::move(options)), settings_(std::move(settings)) {}

std::string Harness::mutate(std::string_view text, std::string_view other, size_t room,
                            uint64_t seed) {
  Random random(seed);
  const std::optional<Graph> graph = graph_in(text);
  const std::optional<Graph> mate = graph_in(other);
  const bool starts_anew = !graph || random.chance(new_graph_share);
  for (int tries = 0; tries < tries_per_mutant; ++tries) {
    if (starts_anew || tries == tries_per_mutant - 1) {
      fresh_ = generate(settings_, random.next(), 0, note_statement);
    } else if (mate && random.chance(splice_share)) {
      fresh_ = splice(*graph, *mate, settings_, random.next(), note_statement);
    } else {
      const auto mutation = static_cast<Mutation>(random.between(0, mutation_count - 1));
      fresh_ = strain::mutate(*graph, mutation, settings_, random.next(), note_statement);
    }
    if (!fresh_) continue;
    fresh_text_ = print_graph(fresh_->graph);
    if (fresh_text_.size() <= room) return fresh_text_;
  }
  fresh_.reset();
  return "";
}

std::optional<Verdict> Harness::judge(std::string_view text) {
  std::optional<Generated> test =
      is_fresh(text) ? std::exchange(fresh_, std::nullopt) : std::nullopt;
  try {
    if (!test) {
      std::optional<Graph> graph = graph_in(text);
      if (!graph) return std::nullopt;
      Expectations expected = expect(*graph, make_inputs(*graph), note_statement);
      test = {std::move(*graph), std::move(expected)};
    }
    const Inputs inputs = make_inputs(test->graph);
    leave_note(text);
    const Outcome outcome = native::run_test(test->graph, inputs, options_);
    leave_note("more disturbed runs");
    return strain::judge(std::move(test->graph), inputs, std::move(test->expected), outcome,
                         Rigor::Thorough);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace strain
