#include "targets/target.h"

#include <fmt/format.h>

#include "graph/extensions.h"
#include "graph/parser.h"
#include "graph/printable.h"
#include "graph/verifier.h"
#include "process/activity.h"
#include "targets/deaths.h"
#include "targets/promises.h"

namespace strain {
namespace {

const std::map<Depth, std::string> depth_names = {{Depth::Operators, "operators"},
                                                  {Depth::Passes, "passes"}};

/// Importing PyTorch and probing the vector ISA on a cold, busy machine takes minutes.
constexpr Seconds start_up_time{600};
constexpr int64_t copies_of_inputs = 6;
constexpr double bytes_in_a_second = 1 << 20;
/// Of graphs: about 200 statements.
constexpr double text_in_a_second = 8 << 10;

/// A compiler's words are made safe here, where they enter, so that no report can miss it.
Outcome with_printable_text(Outcome outcome) {
  outcome.message = printable(outcome.message);
  outcome.log = printable(outcome.log);
  for (const auto& [name, value] : std::exchange(outcome.notes, {}))
    outcome.notes[printable(name)] = printable(value);
  return outcome;
}

Outcome read_death(const Death& death) { return with_printable_text(outcome_of(death)); }

Outcome read_outcome(const Json& json, std::vector<Buffer>& blobs, const Inputs& given) {
  try {
    return with_printable_text(decode_outcome(json, blobs, given));
  } catch (const ProtocolError& error) {
    return read_death({Death::Cause::BadReply, error.what()});
  }
}

/// The length of a request's graphs.
double text_in(const Json& request) {
  size_t length = 0;
  const auto add = [&](const Json& test) {
    length += test.at("graph").get_ref<const std::string&>().size();
  };
  if (request.contains("test")) add(request["test"]);
  if (request.contains("tests")) std::ranges::for_each(request["tests"], add);
  return static_cast<double>(length);
}

EnvironmentError stopped(const std::string& target, std::string_view during, const Death& death) {
  return EnvironmentError(fmt::format("the {} worker stopped during {} ({})\n{}", target, during,
                                      death.summary, death.log));
}

}  // namespace

Target::Target(TargetOptions options)
    : options_(std::move(options)), plan_(plan_target(options_)), worker_(plan_.command) {}

/// Every new process is greeted, so that a target that cannot start is never taken for a finding.
void Target::greet(bool is_for_report) {
  if (is_native_target(options_.name) && !has_own_compiler()) on_demand_program(native_worker);
  const Activity activity("starting " + options_.name);
  Command command = plan_.command;
  // Naming the lines of a crash takes longer than all the rest of it.
  if (!is_for_report && is_native_target(options_.name))
    command.environment["ASAN_SYMBOLIZER_PATH"] = "";
  worker_.set_command(std::move(command));
  const Reply reply = worker_.request(
      {{{"request", "hello"}}, {}},
      {start_up_time, std::max(plan_.limits.resident_bytes, Limits().resident_bytes)});
  if (const auto* death = std::get_if<Death>(&reply))
    throw stopped(options_.name, "start-up", *death);
  has_run_tests_ = false;
  if (info_) return;
  const Json& hello = std::get<Message>(reply).header;
  if (hello.value("protocol", 0) != protocol_version) {
    throw EnvironmentError(
        fmt::format("{} does not speak protocol {}", options_.name, protocol_version));
  }
  TargetInfo info{printable(hello.value("release", "unknown")),
                  std::max<size_t>(hello.value("batch", 1), 1)};
  for (const auto& [name, fact] : hello.value("facts", info.facts))
    info.facts[printable(name)] = printable(fact);
  info.requests = hello.value("requests", info.requests);
  info.faults = hello.value("faults", info.faults);
  info.operators = hello.value("operators", info.operators);
  info.gradients = hello.value("gradients", info.gradients);
  info.options = hello.value("options", plan_.compile_options);
  info.promises = decode_promises(hello);
  info.dtypes = hello.value("dtypes", info.dtypes);
  for (const auto& [depth, name] : depth_names) {
    if (hello.value("depths", std::set<std::string>()).contains(name)) info.depths.insert(depth);
  }
  info.probe_key = hello.value("probe", "");
  info.extensions = hello.value("extensions", info.extensions);
  if (hello.value("structure", false)) info.form = GraphForm::Structure;
  if (hello.contains("option_names")) {
    info.option_names = hello["option_names"].get<std::set<std::string>>();
    for (const auto& [entry, share] : info.options) {
      const std::string_view option = split_condition(entry).second;
      info.option_names->emplace(option.substr(0, option.find('=')));
    }
  }
  info_ = std::move(info);
}

const TargetInfo& Target::info() {
  if (!info_) greet(true);
  return *info_;
}

Reply Target::request(const Message& message, size_t tests) {
  if (!worker_.is_running()) greet(message.header.value("plain", false));
  has_run_tests_ = true;
  Limits limits = plan_.limits;
  limits.time *= static_cast<double>(tests);
  // The defaults are for small graphs. A model's weights are held several times over.
  int64_t bytes = 0;
  for (const Buffer& blob : message.blobs) bytes += std::ssize(blob);
  if (options_.memory_mib == TargetOptions().memory_mib)
    limits.resident_bytes += copies_of_inputs * bytes;
  if (!options_.timeout) {
    limits.time += Seconds(static_cast<double>(bytes) / bytes_in_a_second +
                           text_in(message.header) / text_in_a_second);
  }
  return worker_.request(message, limits);
}

Message Target::require_answer(const Message& message) {
  const auto name = message.header.at("request").get<std::string>();
  if (!info().requests.contains(name)) {
    throw InputError(fmt::format("the target {} has no '{}' to offer", options_.name, name));
  }
  Reply reply = request(message);
  if (const auto* death = std::get_if<Death>(&reply)) throw stopped(options_.name, name, *death);
  if (const Json& header = std::get<Message>(reply).header; header.contains("warning"))
    fmt::print(stderr, "strain: {}\n", printable(header.value("warning", "")));
  return std::get<Message>(std::move(reply));
}

std::vector<Outcome> Target::run(std::span<const Test> tests, RunMode mode) {
  std::vector<Outcome> outcomes;
  for (Observation& seen : observe(tests, mode)) outcomes.push_back(std::move(seen.outcome));
  return outcomes;
}

std::vector<Observation> Target::observe(std::span<const Test> tests, RunMode mode) {
  // Our own compiler promises all that it does not refuse.
  if (is_native_target(options_.name)) return run_in_worker(tests, mode);
  std::vector<Observation> outcomes(tests.size());
  std::vector<Test> promised;
  std::vector<size_t> positions;
  for (size_t i = 0; i < tests.size(); ++i) {
    if (std::optional<std::string> reason = beyond_promises(tests[i], info())) {
      outcomes[i].outcome = {Outcome::Status::Unsupported, std::move(*reason)};
    } else {
      promised.push_back(tests[i]);
      positions.push_back(i);
    }
  }
  std::vector<Observation> observed = run_in_worker(promised, mode);
  for (size_t i = 0; i < observed.size(); ++i) {
    observed[i].outcome.promises = info().promises;
    outcomes[positions[i]] = std::move(observed[i]);
  }
  return outcomes;
}

std::vector<Observation> Target::run_in_worker(std::span<const Test> tests, RunMode mode) {
  if (tests.empty()) return {};
  const GraphForm form = info().form;
  if (mode.plain && has_run_tests_ && !plan_.isolates_plain_runs) worker_.stop();
  Message message;
  message.header["request"] = "run";
  message.header["plain"] = mode.plain;
  message.header["sanitize"] = mode.sanitize || options_.sanitize;
  if (mode.sabotage) message.header["sabotage"] = true;
  if (mode.depth != Depth::Whole) message.header["depth"] = depth_names.at(mode.depth);
  if (mode.reach) message.header["reach"] = true;
  if (mode.probe) message.header["probe"] = true;
  for (const Test& test : tests)
    message.header["tests"].push_back(encode_test(test, message.blobs, form));

  Reply reply = request(message, tests.size());
  std::vector<Observation> outcomes;
  if (auto* answer = std::get_if<Message>(&reply)) {
    const Json& list = answer->header["outcomes"];
    if (list.size() != tests.size()) {
      throw EnvironmentError(fmt::format("{} gave {} outcomes for {} tests", options_.name,
                                         list.size(), tests.size()));
    }
    for (const Json& json : list) {
      outcomes.push_back({read_outcome(json, answer->blobs, tests[outcomes.size()].inputs)});
      if (mode.reach)
        outcomes.back().reach = {json.value("reached", Places()), json.value("seconds", 0.0)};
    }
    return outcomes;
  }
  if (tests.size() == 1) return {{read_death(std::get<Death>(reply))}};
  // Nobody knows which test of the batch it was.
  for (const Test& test : tests)
    outcomes.push_back(std::move(run_in_worker({&test, 1}, mode).front()));
  return outcomes;
}

Places Target::reachable() {
  return require_answer({{{"request", "reachable"}}, {}}).header.value("places", Places());
}

std::vector<Graph> Target::seeds() {
  if (!info().requests.contains("seeds")) return {};
  std::vector<Graph> graphs;
  const Json texts =
      require_answer({{{"request", "seeds"}}, {}}).header.value("seeds", Json::array());
  for (const std::string text : texts) {
    try {
      verify(graphs.emplace_back(parse_graph(text)));
    } catch (const InputError& error) {
      throw EnvironmentError(
          fmt::format("{} gave a malformed seed: {}", options_.name, error.what()));
    }
  }
  return graphs;
}

std::optional<Graph> Target::canary() {
  if (!info().requests.contains("canary")) return std::nullopt;
  return parse_graph(require_answer({{{"request", "canary"}}, {}}).header.value("test", ""));
}

std::optional<BlameVariant> Target::blame(const Test& test, Kind kind, int number,
                                          const std::set<std::string>& settled) {
  if (!info().requests.contains("blame")) return std::nullopt;
  Message message = request_about("blame", test, info().form);
  message.header["kind"] = name_of(kind);
  message.header["variant"] = number;
  message.header["known"] = settled;
  Reply reply = request(message);
  std::optional<Outcome> fatal;
  if (const auto* death = std::get_if<Death>(&reply)) {
    // The variant took its name with it; asking again without running it gives that.
    fatal = read_death(*death);
    message.header["run"] = false;
    reply = request(message);
  }
  auto* answer = std::get_if<Message>(&reply);
  if (answer == nullptr || answer->header["variants"].empty()) return std::nullopt;
  const Json& json = answer->header["variants"][0];
  BlameVariant variant{printable(json.value("note", "")), printable(json.value("value", "")),
                       std::move(fatal)};
  if (json.contains("outcome"))
    variant.outcome = read_outcome(json["outcome"], answer->blobs, test.inputs);
  if (variant.outcome) variant.outcome->promises = info().promises;
  return variant;
}

Reproducer Target::reproducer(const Test& test, const std::string& format, const Verdict* finding,
                              const std::string& title, const std::string& saved_as,
                              const std::map<std::string, std::string>& renamed) {
  Message message = request_about("reproducer", test, info().form);
  message.header["format"] = format;
  if (!saved_as.empty()) message.header["saved_as"] = saved_as;
  if (!renamed.empty()) message.header["renamed"] = renamed;
  message.header["check"] = finding != nullptr;
  if (finding != nullptr) {
    message.header["finding"] = {{"kind", name_of(finding->kind)},
                                 {"title", title},
                                 {"detail", finding->detail},
                                 {"notes", finding->notes}};
  }
  const Json answer = require_answer(message).header;
  Reproducer reproducer{{}, answer.value("main", "")};
  reproducer.files = answer.value("files", reproducer.files);
  for (auto& [name, text] : reproducer.files) {
    if (name.ends_with(".md")) text = printable(text);
  }
  if (answer.contains("fails")) reproducer.fails = answer["fails"].get<bool>();
  const auto is_plain_name = [](const auto& file) {
    return file.first.find('/') == std::string::npos;
  };
  if (!reproducer.files.contains(reproducer.main) ||
      !std::ranges::all_of(reproducer.files, is_plain_name)) {
    throw EnvironmentError(options_.name + " gave a malformed reproducer");
  }
  return reproducer;
}

Launches Target::launches(const Test& test) {
  Message answer = require_answer(request_about("launches", test, info().form));
  Launches launches{{},
                    answer.header.at("scripts"),
                    read_outcome(answer.header.at("outcome"), answer.blobs, test.inputs)};
  for (const Json& module : answer.header.at("modules"))
    launches.modules.push_back({module.at("source"), module.at("kernels")});
  return launches;
}

std::string Target::emit(const Test& test, const std::string& stage) {
  Message message = request_about("emit", test, info().form);
  message.header["stage"] = stage;
  return require_answer(message).header.value("text", "");
}

}  // namespace strain
