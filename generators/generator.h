#pragma once

#include <cstdint>

#include "generators/settings.h"
#include "graph/graph.h"
#include "oracle/oracle.h"

namespace strain {

struct Generated {
  /// Valid, with its overloads resolved.
  Graph graph;
  /// What expect() would give, which generating has computed anyway.
  Expectations expected;
};

/// Graph number `index` of a seed; the same arguments always give the same graph. `hook` sees each
/// candidate statement before it runs. Throws InputError when the settings allow no graph.
Generated generate(const GeneratorSettings& settings, uint64_t seed, uint64_t index,
                   const StatementHook& hook = {});

}  // namespace strain
