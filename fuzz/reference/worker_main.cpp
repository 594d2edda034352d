// The reference worker: the one program that holds LibTorch. It generates graphs and judges
// results.
#include <unistd.h>

#include <map>

#include "fuzz/reference/allowance_json.h"
#include "fuzz/reference/settings_json.h"
#include "generators/generator.h"
#include "generators/mutation/mutate.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/random.h"
#include "graph/walk.h"
#include "oracle/allowances.h"
#include "oracle/evaluation.h"
#include "process/codec.h"
#include "process/serve.h"
#include "reports/json.h"

namespace strain {
namespace {

constexpr size_t max_kept_expectations = 64;
/// A seed at the limit of operators can still be planted among this many others.
constexpr int room_around_a_seed = 4;
constexpr int most_operators_of_a_mutant = 28;
/// JSON has no infinity.
constexpr double largest_strain = 1e9;

void note_statement(const Statement& statement) { leave_note(print_statement(statement)); }

class ReferenceWorker {
 public:
  Message handle(Message& request) {
    const auto name = request.header.at("request").get<std::string>();
    if (name == "hello") return {{{"release", libtorch_release()}}, {}};
    if (name == "generate") return generate_graph(request.header);
    if (name == "refine") return refine();
    judgement_.reset();
    Test test = decode_test(request.header.at("test"), request.blobs);
    if (name == "allow") return encode_allowances(allowances_of(test.graph, test.inputs));
    if (name == "survey")
      return {{{"surveys", encode_surveys(survey(test.graph, test.inputs, note_statement))}}, {}};
    return name == "prepare" ? prepare(test, request.header)
                             : judge_outcome(std::move(test), request);
  }

 private:
  Message generate_graph(const Json& request) {
    if (request.contains("settings")) request["settings"].get_to(settings_);
    std::optional<Generated> mutant;
    if (request.contains("parent")) mutant = mutant_of(request);
    Generated generated =
        mutant ? std::move(*mutant)
               : generate(settings_, request.at("seed"), request.at("index"), note_statement);
    Message reply;
    reply.header["graph"] = print_graph(generated.graph);
    reply.header["ticket"] = keep(std::move(generated.expected));
    return reply;
  }

  std::optional<Generated> mutant_of(const Json& request) const {
    const Graph parent = parse_graph(request["parent"].get_ref<const std::string&>());
    GeneratorSettings settings = settings_;
    if (const int own = operator_count(parent); own > settings.max_operators)
      settings.max_operators = std::min(own + room_around_a_seed, most_operators_of_a_mutant);
    return draw_mutant(parent, settings, splitmix(request.at("seed"), request.at("index")),
                       note_statement);
  }

  Message prepare(Test& test, const Json& request) {
    const bool wants_results = request.value("results", false);
    Expectations expected =
        expect(test.graph, test.inputs, note_statement, wants_results ? 0 : first_disturbed_runs);
    Message reply;
    Json& overloads = reply.header["overloads"] = Json::array();
    for (const Statement* statement : all_statements(test.graph.statements))
      overloads.push_back(statement->overload);
    if (wants_results) {
      Outcome eager;
      for (CallExpectation& call : expected) eager.calls.push_back(std::move(call.eager));
      reply.header["outcome"] = encode_outcome(eager, reply.blobs, test.inputs);
    } else {
      reply.header["ticket"] = keep(std::move(expected));
    }
    return reply;
  }

  Message judge_outcome(Test test, Message& request) {
    Outcome outcome = decode_outcome(request.header.at("outcome"), request.blobs, test.inputs);
    auto kept = kept_.extract(request.header.at("ticket").get<uint64_t>());
    Expectations expected =
        kept ? std::move(kept.mapped()) : expect(test.graph, test.inputs, note_statement);
    const Rigor rigor = request.header.at("thorough").get<bool>() ? Rigor::Thorough : Rigor::Quick;
    leave_note("the comparison");
    judgement_.emplace(std::move(test.graph), std::move(test.inputs), std::move(expected),
                       std::move(outcome), rigor);
    return verdict_so_far();
  }

  Message refine() {
    leave_note("more disturbed runs");
    judgement_.value().add_runs();
    return verdict_so_far();
  }

  Message verdict_so_far() {
    const Verdict verdict = judgement_->verdict();
    Message reply{verdict_to_json(verdict), {}};
    reply.header.update({{"final", judgement_->is_final()},
                         {"runs", judgement_->runs()},
                         {"strain", std::min(verdict.strain, largest_strain)}});
    if (judgement_->is_final()) judgement_.reset();
    return reply;
  }

  /// Saves running the graph again when its result comes to be judged.
  uint64_t keep(Expectations expected) {
    if (kept_.size() == max_kept_expectations) kept_.erase(kept_.begin());
    kept_[++last_ticket_] = std::move(expected);
    return last_ticket_;
  }

  GeneratorSettings settings_;
  std::map<uint64_t, Expectations> kept_;
  std::optional<Judgement> judgement_;
  /// A successor must not honour this process's tickets.
  uint64_t last_ticket_ = static_cast<uint64_t>(getpid()) << 40;
};

}  // namespace
}  // namespace strain

int main() {
  strain::ReferenceWorker worker;
  return strain::serve([&](strain::Message& request) { return worker.handle(request); });
}
