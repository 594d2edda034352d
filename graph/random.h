// The one source of randomness. It gives the same numbers on every platform and in every release,
// which the standard library's distributions do not.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

namespace strain {

/// Output number `index + 1` of SplitMix64 started at `seed`.
constexpr uint64_t splitmix(uint64_t seed, uint64_t index) {
  uint64_t z = seed + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

/// In [0, 1).
constexpr double unit_interval(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

class Random {
 public:
  explicit Random(uint64_t seed) : seed_(splitmix(seed, 0)) {}

  uint64_t next() { return splitmix(seed_, count_++); }
  double unit() { return unit_interval(next()); }
  bool chance(double probability) { return unit() < probability; }

  /// Both bounds are inclusive; `low` when the range is empty.
  int64_t between(int64_t low, int64_t high) {
    if (high <= low) return low;
    return low + static_cast<int64_t>(next() % static_cast<uint64_t>(high - low + 1));
  }

  /// `items` must not be empty.
  template <typename Range>
  auto pick(const Range& items) {
    return *std::next(std::begin(items), between(0, std::ssize(items) - 1));
  }
  template <typename T>
  T pick(std::initializer_list<T> items) {
    return pick<std::initializer_list<T>>(items);
  }

  template <typename Range>
  void shuffle(Range& items) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[between(0, i)]);
  }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

}  // namespace strain
