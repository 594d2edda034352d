// What became of a program's compiled functions.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "reports/finding.h"

namespace strain {

struct FunctionReport {
  std::string name;
  /// Where it is defined.
  Source source;
  int64_t calls = 0;
  int64_t judged_calls = 0;
  /// The gravest of its calls', with the elements of all that were judged.
  Verdict verdict;
  /// The one that has the finding, counted from 1; or 0.
  int64_t failing_call = 0;
  /// What eager did in that call, with its inputs.
  std::shared_ptr<const Graph> graph;
};

struct ProgramReport {
  Subject subject;
  std::vector<FunctionReport> functions;
  /// How it ended, if that was a failure of its own.
  std::string failure;

  /// Null if there is no function.
  const FunctionReport* worst() const;
  /// That one's, unless the program has failed by itself before any finding.
  Verdict verdict() const;
};

nlohmann::json program_to_json(const ProgramReport& report);

/// The function, the call and what went wrong in it.
std::string describe_finding(const FunctionReport& function);

std::string describe_program(const ProgramReport& report);

}  // namespace strain
