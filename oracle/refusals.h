// Graphs that eager refuses on purpose: `options(refused=True)`.
#pragma once

#include <string>

#include "graph/error.h"
#include "graph/outcome.h"
#include "graph/verdict.h"

namespace strain {

/// One of ATen's own checks has objected to an operator's arguments. A kernel that is merely
/// missing, and a limit of Strain's, are plain InputErrors.
struct EagerRefusal : InputError {
  EagerRefusal(const std::string& refused, const std::string& why, Location location = {})
      : InputError("eager refuses " + refused + ": " + why, location),
        op(refused),
        complaint(why) {}

  std::string op;
  std::string complaint;
};

/// `outcome` has finished, or is an error. Answers to one sort of mistake in one family of
/// operators share their note `cause`, and so are one finding.
Verdict verdict_on_refusal(const EagerRefusal& refusal, const Outcome& outcome);

/// The note `cause` for a target that noticed the mistake, and died of its own uncaught exception.
/// Which operator it was in says nothing more. Empty for any other outcome.
std::string cause_of_abort(const EagerRefusal& refusal, const Outcome& outcome);

}  // namespace strain
