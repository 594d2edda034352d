#pragma once

#include "generators/palette.h"

namespace strain {

/// Gives one of the statement's literals, if it has any, a neighbouring or a rare value. Eager may
/// refuse the result.
void nudge_a_literal(Statement& statement, const Palette& palette, Random& random);

}  // namespace strain
