#include "fuzz/cli/io.h"

#include <fmt/format.h>

#include <cstring>
#include <ranges>

#include "graph/files.h"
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

Program Arguments::program() const {
  Program program{{file}, is_module};
  program.words.insert(program.words.end(), program_arguments.begin(), program_arguments.end());
  return program;
}

bool Arguments::runs_programs() const {
  return has_target ? compiles_programs(target().name) : target().faults.empty();
}

bool is_program(const Arguments& arguments) {
  return arguments.is_module || has_extension(arguments.file, ".py");
}

Graph chosen_graph(const Import& import, const std::string& file) {
  const FunctionReport& chosen = import.functions.front();
  if (!chosen.graph)
    throw InputError(fmt::format("cannot import {}: {}", file, chosen.verdict.reason));
  for (const std::string& dropped : import.dropped) say("the graph leaves out " + dropped);
  for (const FunctionReport& other : import.functions | std::views::drop(1))
    say(fmt::format("the graph is of {}, and leaves out the function {}", chosen.name, other.name));
  return *chosen.graph;
}

Graph load_input(const Arguments& arguments, const std::string& file) {
  if (!arguments.is_module && !needs_import(file)) return load_graph(file);
  Program program = arguments.program();
  program.words.front() = file;
  return chosen_graph(import_program(program, arguments.target().python), file);
}

int status_of(const Verdict& verdict) {
  if (verdict.is_finding()) return found;
  return verdict.status == Verdict::Status::Agree ? nothing_found : no_verdict;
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
    return checker.confirm_with_proof(graph);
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
