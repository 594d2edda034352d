// One tensor's values against its envelope: each element, each row, and the bounds that always
// hold.
#pragma once

#include <optional>
#include <string>

#include "graph/verdict.h"
#include "oracle/envelope.h"

namespace strain {

/// A tensor of a call's result. A complex one is given as its parts.
struct Elements {
  TensorView view;
  const Bytes& storage;
};

struct ElementComparison {
  Coverage coverage;
  /// The largest error, as a share of what is allowed.
  double strain = 0;
  /// Such as "is wrong in 3 of 9 elements: ...".
  std::optional<std::string> difference;
  /// Many elements are far outside their envelopes.
  bool is_gross = false;
};

/// `eager` counts as one more honest run. The two have one shape and dtype.
ElementComparison compare_elements(const Envelope& envelope, const Elements& eager,
                                   const Elements& actual);

}  // namespace strain
