// Envelopes widen with depth, so a deep graph is also judged piece by piece: each piece on what the
// target itself gave the one before. docs/design/oracle.md has the method.
#pragma once

#include <functional>

#include "fuzz/reference/reference.h"

namespace strain {

/// A plain run in the target.
using RunTest = std::function<Outcome(const Test&)>;

/// Whether a second set of pieces, which costs another compilation, spans the first one's cuts.
enum class Overlap : uint8_t { No, Yes };

/// Improves on the verdict that a test got as a whole, where pieces can: they may find what that
/// missed, judge what it could not, and name the first statement that goes wrong. `test` is
/// resolved.
Verdict judge_in_pieces(Reference& reference, const RunTest& run, const Test& test, Verdict whole,
                        Overlap overlap = Overlap::Yes);

/// The last statement that gives that variable or writes to it, if any. Of those that were added
/// to a user's program, it takes none while there is another.
std::optional<Statement> last_writer(const Graph& graph, const std::string& name);

}  // namespace strain
