// Edits that bring an extension of the language into a finished graph. They need not give a valid
// graph: the reference decides, and another is tried.
#pragma once

#include <vector>

#include "generators/generator.h"
#include "generators/palette.h"
#include "graph/survey.h"

namespace strain {

struct Editing {
  Graph graph;
  /// Of the graph as it was given, one for each call.
  const std::vector<Survey>& surveys;
  Random& random;
};

/// False when it does not apply.
using ExtensionEdit = bool (*)(Editing&);

// contexts.cpp
bool add_grad_mode(Editing& editing);
bool add_autocast(Editing& editing);
bool add_spellings(Editing& editing);

// blocks.cpp
struct EditRow {
  Extension extension;
  std::vector<ExtensionEdit> edits;
};
std::vector<EditRow> block_edits();

// mistakes.cpp
bool add_mistake(Editing& editing);

/// Makes the edits that the palette's extensions ask for, as far as they can be judged.
void extend(Generated& generated, const Palette& palette, Random& random,
            const StatementHook& hook);

}  // namespace strain
