// The rules that other tools compare results by.
#pragma once

#include <array>
#include <string_view>

#include "oracle/expectation.h"

namespace strain::bench {

enum class RivalRule : uint8_t {
  AssertClose,  ///< The default tolerances of torch.testing.assert_close, by dtype.
  NnSmith,      ///< rtol 1e-2 and atol 1e-3.
  Rmse,         ///< As torch._dynamo.utils.same: about as near to f64 as eager is.
};

inline constexpr std::array<std::string_view, 3> rival_names = {
    "assert_close defaults", "rtol 1e-2, atol 1e-3", "RMSE against f64"};

/// Whether the rule rejects an output, a written input or a gradient. NaN equals NaN.
bool rejects(RivalRule rule, const Expectations& expected, const Outcome& outcome);

}  // namespace strain::bench
