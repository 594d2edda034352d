#include "generators/landmarks.h"

#include <algorithm>
#include <array>
#include <limits>

namespace strain {
namespace {

/// Magnitudes. A tensor draws from a leading part, so that some stay clear of overflow.
constexpr std::array real_landmarks = {
    0.0, 0.0,  1.0,  1.0,  2.0,  0.5,  3.0,  1.5,    2.5,  0.25, 0.75,  0.999, 1.001, 0.001, 6.0,
    8.5, 12.0, 19.5, 21.0, 26.0, 28.0, 50.0, 0.0001, 87.0, 90.0, 105.0, 128.0, 300.0, 720.0, 1e4};
/// The larger ones are where a narrower integer, or a float's mantissa, ends.
constexpr auto integer_landmarks = std::to_array<int64_t>({0,
                                                           0,
                                                           1,
                                                           1,
                                                           2,
                                                           3,
                                                           4,
                                                           7,
                                                           8,
                                                           10,
                                                           31,
                                                           32,
                                                           63,
                                                           64,
                                                           127,
                                                           128,
                                                           255,
                                                           256,
                                                           257,
                                                           2049,
                                                           32767,
                                                           32768,
                                                           65535,
                                                           65536,
                                                           (1 << 24) + 1,
                                                           (1LL << 31) - 1,
                                                           1LL << 31,
                                                           (1LL << 32) + 1,
                                                           (1LL << 53) + 1});

Argument draw_real(int64_t reach, bool is_finite, Random& random) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  if (!is_finite && random.chance(0.1))
    return {random.pick({inf, -inf, std::numeric_limits<double>::quiet_NaN()})};
  const double magnitude = real_landmarks[random.between(0, reach - 1)];
  return {random.chance(0.4) ? -magnitude : magnitude};
}

Argument draw_integer(DType dtype, int64_t reach, Random& random) {
  const int64_t magnitude = integer_landmarks[random.between(0, reach - 1)];
  const bool is_negative = lowest_integer(dtype) < 0 && random.chance(0.4);
  return {std::clamp(is_negative ? -magnitude : magnitude, lowest_integer(dtype),
                     highest_integer(dtype))};
}

}  // namespace

std::vector<Argument> draw_landmarks(DType dtype, int64_t elements, Random& random) {
  const bool is_real = is_inexact(dtype);
  const int64_t all = is_real ? std::ssize(real_landmarks) : std::ssize(integer_landmarks);
  const int64_t reach = random.pick({all / 4, 3 * all / 4, all, all});
  const bool is_finite = random.chance(0.7);
  std::vector<Argument> values(elements * parts_in(dtype));
  for (Argument& value : values)
    value = is_real ? draw_real(reach, is_finite, random) : draw_integer(dtype, reach, random);
  return values;
}

}  // namespace strain
