#include "fuzz/cli/io.h"

#include <fmt/format.h>

#include <cstring>

#include "graph/files.h"
#include "process/activity.h"
#include "process/interrupt.h"
#include "process/scratch.h"
#include "reports/json.h"
#include "reports/text.h"
#include "targets/options.h"

namespace strain::cli {
namespace {

bool needs_import(const std::string& file) {
  return has_extension(file, ".py") || has_extension(file, ".pt2");
}

/// An imported graph's line numbers are not the script's.
InputError error_in(const std::string& file, const InputError& error) {
  return (needs_import(file) ? InputError(error.what()) : error).in_file(file);
}

}  // namespace

Graph import_input(const Arguments& arguments, const std::string& file) {
  if (!std::filesystem::is_regular_file(file)) throw InputError("there is no file " + file);
  const std::string script = std::filesystem::absolute(file);
  const Activity activity("importing " + file);
  const ScratchFolder scratch;
  const std::filesystem::path out = scratch.path() / "imported.graph";
  const int status =
      run_command(pytorch_adapter(arguments.target().python, {"import", script, "-o", out}));
  if (interrupting_signal() != 0) throw Interrupted();
  if (status == bad_input) throw InputError("cannot import " + file);
  if (status != 0)
    throw EnvironmentError(fmt::format("the importer stopped with status {}", status));
  return load_graph(out);
}

Graph load_input(const Arguments& arguments, const std::string& file) {
  return needs_import(file) ? import_input(arguments, file) : load_graph(file);
}

void claim_output(const Arguments& arguments) {
  std::error_code missing;
  if (!is_device(arguments.out) &&
      std::filesystem::equivalent(arguments.file, arguments.out, missing)) {
    throw InputError("-o names the input itself, which would be lost; choose another file");
  }
  arguments.writer().claim(arguments.out);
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
    if (!graph.options.empty()) check_option_names(graph, checker.target().info());
    OrDeath<PreparedTest> prepared = checker.reference().prepare(graph);
    if (const auto* death = std::get_if<Death>(&prepared))
      throw InputError(verdict_on_reference(*death).reason);
    return std::get<PreparedTest>(std::move(prepared)).test;
  } catch (const InputError& error) {
    throw error_in(file, error);
  }
}

void print_result(const Arguments& arguments, const Json& json, const std::string& text) {
  fmt::print("{}", arguments.json ? print_json(json) : printable(text));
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
