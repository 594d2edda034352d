#include "generators/extensions/edits.h"

#include "generators/growth.h"
#include "graph/verifier.h"

namespace strain {
namespace {

constexpr int tries_per_edit = 10;

/// A mistake comes last, since nothing can be run after it.
const std::vector<EditRow>& edit_table() {
  static const std::vector<EditRow> table = [] {
    std::vector<EditRow> rows = block_edits();
    rows.insert(rows.end(), {{Extension::GradModes, {add_grad_mode}},
                             {Extension::Autocast, {add_autocast}},
                             {Extension::Spellings, {add_spellings}},
                             {Extension::Refusals, {add_mistake}}});
    return rows;
  }();
  return table;
}

std::optional<Generated> validated(Graph graph, const StatementHook& hook) {
  try {
    verify(graph);
    Expectations expected = expect(graph, make_inputs(graph), hook);
    if (is_mostly_judged(expected)) return Generated{std::move(graph), std::move(expected)};
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void extend(Generated& generated, const Palette& palette, Random& random,
            const StatementHook& hook) {
  for (const auto& [extension, edits] : edit_table()) {
    if (!palette.has(extension)) continue;
    Graph& graph = generated.graph;
    const std::vector<Survey> surveys = survey(graph, make_inputs(graph), hook);
    // The first choice gets half of the tries, or the edits that seldom fit would be rare.
    const ExtensionEdit first = random.pick(edits);
    for (int tries = 0; tries < tries_per_edit; ++tries) {
      Editing editing{graph, surveys, random};
      if (!(2 * tries < tries_per_edit ? first : random.pick(edits))(editing)) continue;
      std::optional<Generated> edited = validated(std::move(editing.graph), hook);
      if (!edited) continue;
      generated = std::move(*edited);
      break;
    }
  }
}

}  // namespace strain
