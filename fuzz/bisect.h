// Which of a row of releases have a bug. It may have come and gone again, but only once.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace strain {

enum class Sighting : uint8_t { Absent, Present, Unknown };

/// Positions in the row.
struct BugRange {
  size_t first_bad = 0;
  size_t last_bad = 0;
  /// Missing if no release on that side is known to be without the bug.
  std::optional<size_t> last_good_before;
  std::optional<size_t> first_good_after;
};

/// Asks about as few of the `count` releases as it can, and about none twice. Nothing if none has
/// the bug.
std::optional<BugRange> bisect_releases(size_t count, const std::function<Sighting(size_t)>& test);

}  // namespace strain
