// Runs a user's program, and judges each call of what it compiles (docs/guides/programs.md).
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reports/program_report.h"
#include "targets/catalog.h"

namespace strain {

struct Program {
  /// A script's path or a module's name, and then its arguments.
  std::vector<std::string> words;
  bool is_module = false;
};

struct ProgramOptions {
  /// Of these, only `python`, `sanitize`, `timeout` and `memory_mib` count.
  TargetOptions target;
  /// Otherwise a variant's later calls are sampled.
  bool judges_all_calls = false;
  /// Whether a finding is narrowed by settings and passes too.
  bool narrows = false;
};

/// Compiled as it is written. All that it prints goes to standard error.
ProgramReport run_program(const Program& program, const ProgramOptions& options);

/// Sends a request to a program, and waits for its reply.
using AskProgram = std::function<Reply(const Message&)>;

/// The same for one that is running already, until it ends.
ProgramReport attend_program(const AskProgram& ask, const ProgramOptions& options);

}  // namespace strain
