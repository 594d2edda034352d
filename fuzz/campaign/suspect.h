// A failure as a campaign met it. It is saved at once and never removed; triage only adds to it.
#pragma once

#include <optional>
#include <string>

#include "fuzz/reduce/reducer.h"
#include "reports/finding.h"

namespace strain {

struct Suspect {
  enum class Fate : uint8_t {
    Waiting,
    /// It did not fail again. It resembles a finding, and there is no telling whether it is that.
    Unrepeated,
    /// Under `finding`.
    Filed,
  };

  Failure failure;
  Origin origin;
  /// It was met while another was being reduced.
  bool is_branch = false;
  /// Unique among all machines.
  std::string id;
  std::string run;
  /// Milliseconds since 1970.
  int64_t time = 0;
  Fate fate = Fate::Waiting;
  /// While it waits: the finding that stands for it meanwhile, if any.
  std::string finding;
  /// The evidence on which it was filed.
  std::optional<Failure> reduced;
};

}  // namespace strain
