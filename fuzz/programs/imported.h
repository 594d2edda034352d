// A program's compiled functions as graphs, for the targets that cannot run it as it is written.
#pragma once

#include "fuzz/checker.h"
#include "fuzz/programs/program.h"

namespace strain {

struct Import {
  /// Those that go to Inductor come first. One that the language cannot hold has no graph, and
  /// is `unsupported`.
  std::vector<FunctionReport> functions;
  /// What the program does, and the graphs do not.
  std::vector<std::string> dropped;
};

/// `program` may also be a `.pt2` archive. Throws InputError if it fails, or compiles nothing.
Import import_program(const Program& program, const std::string& python);

/// Throws InputError if no function has a graph.
ProgramReport run_imported(const Program& program, Checker& checker);

}  // namespace strain
