// What must hold for any draw of a random operator. An honest generator fails a test less than once
// in 10^12.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/dtype.h"

namespace strain {

struct Law {
  enum class Shape : uint8_t {
    Unknown,
    Uniform,      ///< From `first` to `second`.
    Normal,       ///< With the mean `first` and the deviation `second`.
    Exponential,  ///< With the rate `second`.
    Integers,     ///< From `first` up to `second`.
    Permutation,
    Coin,  ///< 1 with the average probability `first`, or else 0.
    Mask,  ///< The same, and NaN where it cannot be seen.
  };

  Shape shape = Shape::Unknown;
  DType dtype = DType::F32;
  double first = 0;
  double second = 1;

  bool is_continuous() const { return shape <= Shape::Exponential; }
};

struct Draw {
  std::string variable;
  Law law;
  std::vector<double> values;
};

struct BrokenLaw {
  std::string variable;
  std::string detail;
};

/// Looks at its range, at its distribution, and at whether it repeats an earlier one.
std::optional<BrokenLaw> find_broken_law(const Draw& sample, std::span<const Draw> earlier);

}  // namespace strain
