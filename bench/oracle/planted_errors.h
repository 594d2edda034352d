// The small mistakes that the benchmark plants in one operator's result.
#pragma once

#include <array>
#include <string_view>

#include "bench/oracle/tracer.h"
#include "graph/random.h"

namespace strain::bench {

enum class Mistake : uint8_t {
  Drift,          ///< Every element is 4 to 256 units in the last place too large.
  TailDrift,      ///< Only the last element is; an integer is off by one.
  StaleTail,      ///< The last element repeats the one before it.
  LostPrecision,  ///< The result passes through the next narrower dtype.
};

inline constexpr std::array<std::string_view, 4> mistake_names = {"drift", "tail drift",
                                                                  "stale tail", "lost precision"};

/// `value` with the mistake in it. `declared` is its dtype in the graph. Throws InputError where
/// the mistake makes no sense.
Argument trace_mistake(Tracer& trace, const Argument& value, DType declared, Mistake mistake,
                       Random& random);

}  // namespace strain::bench
