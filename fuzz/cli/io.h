// What the commands share: reading the user's file, and printing.
#pragma once

#include <string>

#include "fuzz/cli/commands.h"

namespace strain::cli {

/// A graph file; or a Python script or `.pt2` archive, which is imported first.
Graph load_input(const Arguments& arguments, const std::string& file);

/// The importer prints its own complaints.
Graph import_input(const Arguments& arguments, const std::string& file);

/// Throws InputError when the output file is the input, or is not ours to replace.
void claim_output(const Arguments& arguments);

/// Checker::confirm, with eager's refusal worded as an error in `file`.
Verdict confirm_file(Checker& checker, Graph& graph, const std::string& file);

/// The graph with its overloads resolved, and its inputs.
Test prepare_file(Checker& checker, const Graph& graph, const std::string& file);

/// To standard output: `json` under --json, or else `text`.
void print_result(const Arguments& arguments, const Json& json, const std::string& text);

/// Throws EnvironmentError if it could not all be written.
void print_report(const Arguments& arguments, const CampaignReport& report);

/// A line on standard error.
void say(const std::string& message);

}  // namespace strain::cli
