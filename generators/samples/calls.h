// The calls that scripts/learn_operators.py has learned (calls.txt). They reach the operators,
// overloads and optional arguments that the operator table has no row for.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "graph/operators.h"
#include "graph/random.h"

namespace strain {

/// One for each operator that has calls. They have no slots.
const std::vector<Operator>& sampled_rows();

/// One of that row's calls, as a graph of one statement.
Graph draw_call(const Operator& row, Random& random);

/// All that the generator draws, from the table or from calls, without their in-place suffixes.
const std::set<std::string_view>& generated_operators();

}  // namespace strain
