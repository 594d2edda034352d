#include "fuzz/programs/imported.h"

#include <fmt/format.h>

#include "graph/files.h"
#include "process/activity.h"
#include "process/interrupt.h"
#include "process/scratch.h"

namespace strain {

Import import_program(const Program& program, const std::string& python) {
  const std::string& name = program.words.front();
  if (!program.is_module && !std::filesystem::is_regular_file(name))
    throw InputError("there is no file " + name);
  const Activity activity("importing " + name);
  const ScratchFolder scratch;
  std::vector<std::string> arguments = {"import", "-o", scratch.path()};
  if (program.is_module) arguments.emplace_back("--module");
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), program.words.begin(), program.words.end());
  const int status = run_command(pytorch_adapter(python, arguments));
  if (interrupting_signal() != 0) throw Interrupted();
  if (status != 0)
    throw EnvironmentError(fmt::format("the importer stopped with status {}", status));

  const Json index = Json::parse(read_file(scratch.path() / "index.json"));
  if (index.contains("refused"))
    throw InputError(fmt::format("cannot import {}: {}", name, index.value("refused", "")));
  Import result{{}, index.at("dropped")};
  for (const Json& entry : index.at("functions")) {
    FunctionReport& function = result.functions.emplace_back(
        FunctionReport{entry.at("name"), {entry.at("file"), entry.at("line")}, entry.at("calls")});
    if (entry.contains("refused")) {
      function.verdict = {Verdict::Status::Unsupported, {}, entry["refused"]};
    } else {
      function.graph = std::make_shared<const Graph>(load_graph(entry.value("graph", "")));
    }
  }
  return result;
}

ProgramReport run_imported(const Program& program, Checker& checker) {
  ProgramReport report{checker.subject(),
                       import_program(program, checker.target().options().python).functions};
  if (std::ranges::none_of(report.functions,
                           [](const auto& one) { return one.graph != nullptr; })) {
    throw InputError(fmt::format("cannot import {}: {}", program.words.front(),
                                 report.functions.front().verdict.reason));
  }
  for (FunctionReport& function : report.functions) {
    if (!function.graph) continue;
    Graph graph = *function.graph;
    try {
      function.verdict = checker.confirm_with_proof(graph);
    } catch (const InputError& refusal) {
      // The graph's line numbers are not the script's.
      throw InputError(refusal.what()).in_file(program.words.front());
    }
    function.judged_calls = function.calls;
  }
  return report;
}

}  // namespace strain
