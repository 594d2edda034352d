// What the commands share: reading the user's file, and printing.
#pragma once

#include <string>

#include "fuzz/cli/commands.h"
#include "fuzz/minimize.h"
#include "fuzz/programs/imported.h"

namespace strain::cli {

/// A graph file; or a Python script or `.pt2` archive, which is imported first.
Graph load_input(const Arguments& arguments, const std::string& file);

bool is_program(const Arguments& arguments);

/// Of the function that `load_input` takes. Says what else is dropped.
Graph chosen_graph(const Import& import, const std::string& file);

/// Throws InputError when the output file is the input, or is not ours to replace.
void claim_output(const Arguments& arguments);

/// Checker::confirm_with_proof, with eager's refusal worded as an error in `file`.
Verdict confirm_file(Checker& checker, Graph& graph, const std::string& file);

/// The graph with its overloads resolved, and its inputs.
Test prepare_file(Checker& checker, const Graph& graph, const std::string& file);

/// Writes the smallest graph that it finds, and reports it with the fields of `more`.
int reduce_failure(const Arguments& arguments, Checker& checker, const Failure& failure,
                   const Json& more = Json::object());

int status_of(const Verdict& verdict);

/// To standard output: `json` under --json, or else `text`.
void print_result(const Arguments& arguments, const Json& json, const std::string& text);

/// Throws EnvironmentError if it could not all be written.
void print_report(const Arguments& arguments, const CampaignReport& report);

/// A line on standard error.
void say(const std::string& message);

}  // namespace strain::cli
