#include "fuzz/reference/reference.h"

#include <fmt/format.h>
#include <unistd.h>

#include "fuzz/reference/allowance_json.h"
#include "fuzz/reference/settings_json.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/verifier.h"
#include "graph/walk.h"
#include "process/activity.h"
#include "reports/json.h"
#include "targets/catalog.h"

namespace strain {
namespace {

constexpr double bytes_in_a_second = 1 << 19;

/// The worker reads the graph as we print it, which is not how the user wrote it.
Location original_location(const Graph& graph, Location in_print) {
  const Graph printed = parse_graph(print_graph(graph));
  const std::vector<const Statement*> statements = all_statements(printed.statements);
  for (size_t i = 0; i < statements.size(); ++i) {
    if (statements[i]->location.line == in_print.line)
      return all_statements(graph.statements)[i]->location;
  }
  for (size_t i = 0; i < printed.calls.size(); ++i) {
    if (printed.calls[i].location.line == in_print.line) return graph.calls[i].location;
  }
  return graph.location;
}

/// The reference runs each graph many times over, so it gets no less than the default, and no less
/// than half of the machine's memory.
Limits reference_limits(const Limits& target) {
  const int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return {std::max(target.time, Limits().time),
          std::max({target.resident_bytes, Limits().resident_bytes, machine / 2})};
}

}  // namespace

Verdict verdict_on_reference(const Death& death) {
  Verdict verdict = Verdict::undecided("the reference, eager LibTorch, stopped: " + death.summary);
  verdict.detail = "it was running " + death.note;
  verdict.log = death.log;
  return verdict;
}

Reference::Reference(Limits of_target)
    : limits_(reference_limits(of_target)),
      worker_({{sibling_program("strain-reference-worker")},
               {{"OMP_NUM_THREADS", "1"}, {"MKL_NUM_THREADS", "1"}}}) {}

std::string Reference::release() {
  const Reply reply = worker_.request({{{"request", "hello"}}, {}}, Limits());
  if (const auto* death = std::get_if<Death>(&reply)) {
    throw EnvironmentError("the reference worker cannot start (" + death->summary + ")\n" +
                           death->log);
  }
  return std::get<Message>(reply).header.value("release", "");
}

Reply Reference::request(const Message& message, std::optional<Seconds> patience) {
  if (!worker_.is_running()) release();
  // Its limits are for small graphs, and a refinement takes as long as what it refines.
  if (!message.blobs.empty()) {
    double bytes = 0;
    for (const Buffer& blob : message.blobs) bytes += static_cast<double>(blob.size());
    time_for_size_ = Seconds(bytes / bytes_in_a_second);
  }
  Limits limits = limits_;
  limits.time = patience.value_or(limits.time + time_for_size_);
  Reply reply = worker_.request(message, limits);
  if (std::holds_alternative<Death>(reply)) settings_.reset();
  return reply;
}

OrDeath<PreparedTest> Reference::generate(const GeneratorSettings& settings, uint64_t seed,
                                          uint64_t index, const Graph* parent,
                                          std::optional<Seconds> patience) {
  Message message{{{"request", "generate"}, {"seed", seed}, {"index", index}}, {}};
  if (parent != nullptr) message.header["parent"] = print_graph(*parent);
  if (settings_ != settings) message.header["settings"] = *(settings_ = settings);
  Reply reply = request(message, patience);
  if (auto* death = std::get_if<Death>(&reply)) return std::move(*death);
  const Json& answer = std::get<Message>(reply).header;
  PreparedTest prepared{{parse_graph(answer.at("graph").get_ref<const std::string&>()), {}},
                        answer.at("ticket")};
  prepared.test.inputs = make_inputs(prepared.test.graph);
  return prepared;
}

OrDeath<PreparedTest> Reference::prepare(Graph graph) {
  Inputs inputs = make_inputs(graph);
  PreparedTest prepared{{std::move(graph), std::move(inputs)}};
  Reply reply;
  try {
    reply = request(request_about("prepare", prepared.test));
  } catch (const InputError& error) {
    throw InputError(error.what(), original_location(prepared.test.graph, error.location()));
  }
  if (auto* death = std::get_if<Death>(&reply)) return std::move(*death);
  const Json& answer = std::get<Message>(reply).header;
  const std::vector<Statement*> statements = all_statements(prepared.test.graph.statements);
  for (size_t i = 0; i < statements.size(); ++i)
    answer.at("overloads").at(i).get_to(statements[i]->overload);
  answer.at("ticket").get_to(prepared.ticket);
  return prepared;
}

std::optional<std::vector<CallResult>> Reference::results_of(const Graph& graph) {
  try {
    verify(graph);
    const Test test{graph, make_inputs(graph)};
    Message message = request_about("prepare", test);
    message.header["results"] = true;
    Reply reply = request(message);
    auto* answer = std::get_if<Message>(&reply);
    if (answer == nullptr) return std::nullopt;
    return decode_outcome(answer->header.at("outcome"), answer->blobs, test.inputs).calls;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<CallAllowance> Reference::allowances(const Test& test) {
  Reply reply = request(request_about("allow", test));
  if (const auto* death = std::get_if<Death>(&reply))
    throw InputError(verdict_on_reference(*death).reason);
  return decode_allowances(std::get<Message>(reply));
}

std::optional<std::vector<Survey>> Reference::survey(const Test& test) {
  try {
    const Reply reply = request(request_about("survey", test));
    const auto* answer = std::get_if<Message>(&reply);
    if (answer != nullptr) return decode_surveys(answer->header.at("surveys"));
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

Verdict Reference::judge(const PreparedTest& prepared, const Outcome& outcome, bool thorough) {
  Message message = request_about("judge", prepared.test);
  message.header["outcome"] = encode_outcome(outcome, message.blobs, prepared.test.inputs);
  message.header["ticket"] = prepared.ticket;
  message.header["thorough"] = thorough;
  try {
    Reply reply = request(message);
    if (const auto* death = std::get_if<Death>(&reply)) return verdict_on_reference(*death);
    for (;;) {
      const Json answer = std::move(std::get<Message>(reply).header);
      Verdict verdict = verdict_from_json(answer);
      answer.at("strain").get_to(verdict.strain);
      if (answer.at("final").get<bool>()) return verdict;
      const int64_t runs = answer.at("runs");
      const Activity activity(fmt::format("a mismatch has outlasted {} disturbed runs", runs));
      reply = request({{{"request", "refine"}}, {}});
      if (const auto* death = std::get_if<Death>(&reply)) {
        verdict.notes["caution"] =
            fmt::format("it has outlasted only {} disturbed runs; then the reference stopped: {}",
                        runs, death->summary);
        return verdict;
      }
    }
  } catch (const InputError&) {
    return Verdict::undecided("eager accepts the graph only some of the time");
  }
}

}  // namespace strain
