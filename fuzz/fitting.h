// Keeps the generator to what a target promises.
#pragma once

#include <functional>

#include "fuzz/checker.h"
#include "generators/settings.h"

namespace strain {

/// Is told how many operators are about to be probed.
using ProbeObserver = std::function<void(size_t operators)>;

/// Where the target asks for it, the operators that `settings` allow are probed first, on `jobs`
/// checkers, unless the cache has the answer. Throws InputError when no operator is left.
GeneratorSettings fitted_to(Checker& checker, GeneratorSettings settings, int jobs = 1,
                            const ProbeObserver& on_probe = {});

}  // namespace strain
