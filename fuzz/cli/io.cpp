#include "fuzz/cli/io.h"

#include <fmt/format.h>

#include <cstring>

#include "graph/files.h"
#include "process/interrupt.h"
#include "process/scratch.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain::cli {
namespace {

bool needs_import(const std::string& file) {
  return file.ends_with(".py") || file.ends_with(".pt2");
}

/// An imported graph's line numbers are not the script's.
InputError error_in(const std::string& file, const InputError& error) {
  return (needs_import(file) ? InputError(error.what()) : error).in_file(file);
}

}  // namespace

void import_into(const Arguments& arguments, const std::string& out) {
  if (!std::filesystem::is_regular_file(arguments.file))
    throw InputError("there is no file " + arguments.file);
  const std::string script = std::filesystem::absolute(arguments.file);
  const int status = run_command(pytorch_adapter(
      arguments.target().python, {"import", script, "-o", std::filesystem::absolute(out)}));
  if (interrupting_signal() != 0) throw Interrupted();
  if (status == bad_input) throw InputError("cannot import " + arguments.file);
  if (status != 0)
    throw EnvironmentError(fmt::format("the importer stopped with status {}", status));
}

Graph load_input(const Arguments& arguments) {
  if (!needs_import(arguments.file)) return load_graph(arguments.file);
  const ScratchFolder scratch;
  import_into(arguments, scratch.path() / "imported.graph");
  return load_graph(scratch.path() / "imported.graph");
}

void refuse_to_overwrite_input(const Arguments& arguments) {
  std::error_code missing;
  if (std::filesystem::equivalent(arguments.file, arguments.out, missing)) {
    throw InputError("-o names the input itself, which would be lost; choose another file");
  }
}

Verdict confirm_file(Checker& checker, Graph& graph, const std::string& file) {
  checker.target().info();  // Its refusal of a flag is not about the file.
  try {
    return checker.confirm(graph);
  } catch (const InputError& error) {
    throw error_in(file, error);
  }
}

Test prepare_file(Checker& checker, const Graph& graph, const std::string& file) {
  try {
    OrDeath<PreparedTest> prepared = checker.reference().prepare(graph);
    if (const auto* death = std::get_if<Death>(&prepared))
      throw InputError(verdict_on_reference(*death).reason);
    return std::get<PreparedTest>(std::move(prepared)).test;
  } catch (const InputError& error) {
    throw error_in(file, error);
  }
}

void print_result(const Arguments& arguments, const Json& json, const std::string& text) {
  fmt::print("{}", arguments.json ? print_json(json) : text);
}

void print_report(const Arguments& arguments, const CampaignReport& report) {
  print_result(arguments, report_to_json(report), describe_campaign(report));
  if (std::fflush(stdout) != 0)
    throw EnvironmentError(std::string("cannot print the report: ") + std::strerror(errno));
}

void say(const std::string& message) {
  // A log on a full disk must not end the program.
  std::fputs(fmt::format("strain: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace strain::cli
