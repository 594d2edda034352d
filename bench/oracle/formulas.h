// Other ways to compute an operator, equal on real numbers and different in their roundings.
#pragma once

#include <vector>

#include "bench/oracle/tracer.h"
#include "graph/random.h"

namespace strain::bench {

/// Traces the statement as a formula, with its terms in another order, or else as it is. A result
/// may lack dimensions of length 1, or have more. Throws InputError when eager refuses.
std::vector<Argument> trace_differently(Tracer& trace, const Statement& statement, Random& random);

/// Replaces each variable and literal among a statement's arguments, those in lists too.
void map_arguments(Statement& statement, const std::function<Argument(const Argument&)>& replace);

}  // namespace strain::bench
