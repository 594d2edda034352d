#include "fuzz/bisect.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

namespace strain {
namespace {

class Bisection {
 public:
  Bisection(size_t count, const std::function<Sighting(size_t)>& test)
      : count_(count), test_(test) {}

  std::optional<BugRange> run() {
    const std::optional<size_t> bad = find_one();
    if (!bad) return std::nullopt;
    std::vector<size_t> earlier(*bad);
    std::iota(earlier.rbegin(), earlier.rend(), 0);
    std::vector<size_t> later(count_ - *bad - 1);
    std::iota(later.begin(), later.end(), *bad + 1);
    const auto [first_bad, good_before] = find_edge(*bad, earlier);
    const auto [last_bad, good_after] = find_edge(*bad, later);
    return BugRange{first_bad, last_bad, good_before, good_after};
  }

 private:
  Sighting look_at(size_t release) {
    if (!seen_.contains(release)) seen_[release] = test_(release);
    return seen_[release];
  }

  /// The latest first, and then always the one that lies farthest from those tried.
  std::optional<size_t> find_one() {
    const auto distance = [&](size_t release) {
      size_t least = count_;
      for (const auto& [other, sighting] : seen_)
        least = std::min(least, std::max(release, other) - std::min(release, other));
      return least;
    };
    while (seen_.size() < count_) {
      size_t next = 0;
      for (size_t release = 0; release < count_; ++release) {
        if (distance(release) >= distance(next)) next = release;
      }
      if (look_at(next) == Sighting::Present) return next;
    }
    return std::nullopt;
  }

  /// `open` leads away from `bad`. Returns the farthest with the bug, and the nearest without.
  std::pair<size_t, std::optional<size_t>> find_edge(size_t bad, std::vector<size_t> open) {
    std::optional<size_t> good;
    while (!open.empty()) {
      auto next = std::ranges::find_if(open, [&](size_t one) { return seen_.contains(one); });
      if (next == open.end()) next = open.begin() + std::ssize(open) / 2;
      switch (look_at(*next)) {
        case Sighting::Present:
          bad = *next;
          open.erase(open.begin(), next + 1);
          break;
        case Sighting::Absent:
          good = *next;
          open.erase(next, open.end());
          break;
        case Sighting::Unknown: open.erase(next); break;
      }
    }
    return {bad, good};
  }

  size_t count_;
  const std::function<Sighting(size_t)>& test_;
  std::map<size_t, Sighting> seen_;
};

}  // namespace

std::optional<BugRange> bisect_releases(size_t count, const std::function<Sighting(size_t)>& test) {
  return Bisection(count, test).run();
}

}  // namespace strain
