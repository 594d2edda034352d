// What a campaign does with a failure once it is saved.
#pragma once

#include "fuzz/campaign/store.h"
#include "fuzz/minimize.h"

namespace strain {

/// Saves a failure. Where a run costs next to nothing, it then finds the pass to blame, which tells
/// best what the failure resembles.
void note_failure(Checker& checker, Store& store, Suspect suspect);

/// Reduces, confirms and blames a suspect, and files it. False when it is set aside instead: it did
/// not fail again, and resembles a finding.
bool triage(Checker& checker, Store& store, const Suspect& suspect, Clock::time_point deadline);

/// Adds the pass or the stage that is to blame to the failure's notes.
void add_blame(Checker& checker, Failure& failure);

/// Gives a finding a standalone reproducer of that failure, if the target writes such.
void attach_reproducer(Checker& checker, Store& store, const Finding& finding,
                       const Failure& reduced);

}  // namespace strain
