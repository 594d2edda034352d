// Generator settings as they travel to the reference worker.
#pragma once

#include <nlohmann/json.hpp>

#include "generators/settings.h"

namespace strain {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeneratorSettings, min_operators, max_operators, only, without,
                                   supported, options, extensions, weights, large_share,
                                   large_elements, sample_share)

}  // namespace strain
