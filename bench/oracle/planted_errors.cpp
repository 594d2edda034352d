#include "bench/oracle/planted_errors.h"

#include <algorithm>
#include <cmath>

namespace strain::bench {
namespace {

Argument drift_factor(DType dtype, Random& random) {
  const double units = std::exp2(static_cast<double>(random.between(2, 8)));
  return {1 + std::min(units * epsilon_of(dtype), 0.25)};
}

DType narrower(DType dtype) {
  if (dtype == DType::F64) return DType::F32;
  if (dtype == DType::F32) return DType::F16;
  if (dtype == DType::F16) return DType::BF16;
  throw InputError("no floating dtype is narrower");
}

}  // namespace

Argument trace_mistake(Tracer& trace, const Argument& value, DType declared, Mistake mistake,
                       Random& random) {
  if (mistake == Mistake::LostPrecision)
    return trace("type_as", {trace("to", {value, {narrower(declared)}}), value});
  if (mistake == Mistake::Drift) {
    if (!is_floating(declared)) throw InputError("integers do not drift");
    return trace("mul", {value, drift_factor(declared, random)});
  }
  Argument copy = trace("clone", {value}, {{"memory_format", {std::string("contiguous_format")}}});
  const Argument flat = trace("view", {copy, integer_list({-1})});
  const Argument last = trace("select", {flat, whole(0), whole(-1)});
  if (mistake == Mistake::StaleTail) {
    trace("copy_", {last, trace("select", {flat, whole(0), whole(-2)})});
  } else if (is_floating(declared)) {
    trace("mul_", {last, drift_factor(declared, random)});
  } else {
    trace("add_", {last, whole(1)});
  }
  return copy;
}

}  // namespace strain::bench
