// Finding out at the start of a run which of the earlier findings still stand.
#pragma once

#include "fuzz/campaign/store.h"
#include "fuzz/checker.h"

namespace strain {

/// Whether a run on `now` would show a failure that one on `then` did, if the bug were still there.
/// Another release would; another instruction set, or one with fewer checks, might not.
bool can_show(const Subject& now, Promises promises, const Subject& then, const Verdict& failure);

/// Runs a finding's graphs again. It is fixed when each has agreed as often as its rate needs, and
/// has returned when one fails as before. A graph that has turned unsupported or undecided changes
/// nothing, and one that fails in another way becomes a suspect. `run` is the running one.
void recheck(Checker& checker, Store& store, const Run& run, Finding finding);

}  // namespace strain
