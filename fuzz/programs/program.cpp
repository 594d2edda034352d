#include "fuzz/programs/program.h"

#include <fmt/format.h>

#include "fuzz/programs/call_judge.h"
#include "graph/files.h"
#include "graph/printable.h"
#include "process/activity.h"
#include "process/scratch.h"
#include "reports/json.h"
#include "targets/deaths.h"

namespace strain {
namespace {

constexpr Limits no_limits{Seconds(1e8), INT64_MAX, INT64_MAX};

FunctionReport function_from_json(const Json& json) {
  FunctionReport function{json.at("name"),
                          {json.at("file"), json.at("line")},
                          json.at("calls"),
                          json.at("judged_calls")};
  if (const Json& verdict = json.at("verdict"); !verdict.is_null()) {
    function.verdict = verdict_from_json(verdict);
    function.failing_call = function.verdict.is_finding() ? verdict.value("call", 0) : 0;
    if (function.verdict.is_finding() && function.verdict.rate.runs == 0)
      function.verdict.rate = {1, 1};
  }
  return function;
}

class Attendant {
 public:
  Attendant(const AskProgram& ask, const ProgramOptions& options)
      : ask_(ask),
        options_(options),
        reference_({options.target.timeout.value_or(Seconds(0)), options.target.memory_mib << 20}) {
    TargetOptions target = options.target;
    if (!compiles_programs(target.name)) target.name = "inductor";
    report_.subject = {target.name, "unknown", {}, target.flags(), STRAIN_VERSION};
  }

  ProgramReport run() && {
    Json answer = {{"scratch", scratch_.path()},
                   {"all_calls", options_.judges_all_calls},
                   {"narrows", options_.narrows}};
    for (;;) {
      Reply reply = ask_({{{"request", "next"}, {"answer", answer}}, {}});
      if (const auto* death = std::get_if<Death>(&reply)) {
        note_end(*death);
        return std::move(report_);
      }
      answer = handle(std::get<Message>(std::move(reply)));
    }
  }

 private:
  Json handle(Message event) {
    const Json& header = event.header;
    const auto name = header.at("event").get<std::string>();
    if (name == "judge") {
      const Activity activity("judging a call");
      const RunTest run = [this](const Test& test) { return run_piece(test); };
      return judge_call(reference_, run, std::move(event));
    }
    if (name == "describe") return {{"text", describe_finding(function_from_json(header))}};
    if (name == "function") {
      entry_for(header) = function_from_json(header);
      keep_graph(header.at("verdict"), entry_for(header));
    } else if (name == "subject") {
      header.at("release").get_to(report_.subject.release);
      header.at("facts").get_to(report_.subject.facts);
      report_.subject.facts["reference"] = "LibTorch " + reference_.release();
    } else if (name == "end") {
      report_.failure = header.value("failure", "");
      has_ended_ = true;
    }
    return Json::object();
  }

  FunctionReport& entry_for(const Json& function) {
    const auto [place, is_new] = places_.try_emplace(function.at("number"), places_.size());
    if (is_new) report_.functions.emplace_back();
    return report_.functions[place->second];
  }

  void keep_graph(const Json& holder, FunctionReport& function) const {
    if (options_.narrows && holder.value("graph", Json()).is_string())
      function.graph =
          std::make_shared<const Graph>(load_graph(holder["graph"].get<std::string>()));
  }

  Outcome run_piece(const Test& test) {
    Reply reply = ask_(request_about("piece", test, GraphForm::Structure));
    if (const auto* death = std::get_if<Death>(&reply))
      throw EnvironmentError("the program stopped while it was paused: " + death->summary);
    auto& answer = std::get<Message>(reply);
    if (!answer.header.contains("status")) return {Outcome::Status::Unsupported};
    return decode_outcome(answer.header, answer.blobs, test.inputs);
  }

  /// Compiled code has killed it if it was within a call, or if the heap was corrupt.
  void note_end(const Death& death) {
    std::string note;
    if (std::filesystem::exists(scratch_.path() / "calling"))
      note = read_file(scratch_.path() / "calling");
    note.resize(std::min(note.size(), note.find('\0')));
    Outcome outcome = outcome_of(death);
    if (options_.target.timeout && death.log.find("Timeout (") != std::string::npos)
      outcome = {Outcome::Status::Timeout, "no result in time", outcome.log};
    const bool is_corrupt = outcome.status == Outcome::Status::Memory &&
                            death.cause != Death::Cause::Memory && !report_.functions.empty();
    const bool is_from_outside =
        death.summary == "signal SIGKILL" || death.summary == "signal SIGTERM";
    const Json call = Json::parse(note, nullptr, false);
    const bool is_in_call = call.is_object() && !is_from_outside;
    if (!is_corrupt && (!is_in_call || call.value("eager_fails", false))) {
      if (!has_ended_ && (death.summary != "exit status 0" || is_in_call))
        report_.failure = "the program stopped: " + death.summary;
      return;
    }
    FunctionReport& function = is_in_call ? entry_for(call) : report_.functions.back();
    const Coverage coverage = function.verdict.coverage;
    if (is_in_call) {
      function = function_from_json(call);
      function.failing_call = function.calls;
      keep_graph(call, function);
    }
    const Kind kind = outcome.status == Outcome::Status::Memory    ? Kind::Memory
                      : outcome.status == Outcome::Status::Timeout ? Kind::Timeout
                                                                   : Kind::Crash;
    const std::string where = is_in_call ? call.value("where", "") : ", noticed after the call";
    function.verdict = {Verdict::Status::Finding, kind, outcome.message, outcome.message + where,
                        printable(outcome.log)};
    function.verdict.coverage = coverage;
    function.verdict.rate = {1, 1};
  }

  const AskProgram& ask_;
  const ProgramOptions& options_;
  Reference reference_;
  ScratchFolder scratch_;
  ProgramReport report_;
  /// In the report, by the program's number for a function.
  std::map<int, size_t> places_;
  bool has_ended_ = false;
};

}  // namespace

ProgramReport attend_program(const AskProgram& ask, const ProgramOptions& options) {
  return Attendant(ask, options).run();
}

ProgramReport run_program(const Program& program, const ProgramOptions& options) {
  const TargetOptions& target = options.target;
  if (!program.is_module && !std::filesystem::is_regular_file(program.words.front()))
    throw InputError("there is no file " + program.words.front());
  std::vector<std::string> arguments = {"program"};
  if (program.is_module) arguments.emplace_back("--module");
  if (target.name == "inductor-sim") arguments.emplace_back("--simulate");
  if (target.sanitize) arguments.emplace_back("--sanitize");
  if (target.timeout) arguments.push_back(fmt::format("--timeout={}", target.timeout->count()));
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), program.words.begin(), program.words.end());
  Command command = pytorch_adapter(target.python, arguments);
  command.is_users_program = true;
  Worker worker(command);
  Limits limits = no_limits;
  if (target.memory_mib != TargetOptions().memory_mib)
    limits.resident_bytes = target.memory_mib << 20;
  bool has_answered = false;
  const auto ask = [&](const Message& request) {
    Reply reply = worker.request(request, limits);
    const auto* death = std::get_if<Death>(&reply);
    if (death != nullptr && !has_answered)
      throw EnvironmentError(command.words.front() + " cannot start: " + death->summary);
    has_answered = true;
    return reply;
  };
  return attend_program(ask, options);
}

}  // namespace strain
