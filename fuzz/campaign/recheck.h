// Finding out at the start of a run which of the earlier findings still stand.
#pragma once

#include "fuzz/campaign/store.h"
#include "fuzz/checker.h"

namespace strain {

/// Runs a finding's graphs again. It is fixed when all of them agree, and has returned when one
/// fails as before. A graph that has turned unsupported or undecided changes nothing, and one that
/// fails in another way becomes a suspect.
void recheck(Checker& checker, Store& store, Finding finding);

}  // namespace strain
