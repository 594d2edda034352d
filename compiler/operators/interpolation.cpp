// Upsampling, one dimension after another. Places are computed in floats, as in eager, where
// their rounding decides which element is the nearest.
#include <cmath>

#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/registry.h"
#include "compiler/operators/shaping.h"

namespace strain::compiler {
namespace {

constexpr int first_spatial = 2;

/// How one dimension is resized.
struct Resizing {
  int dimension = 0;
  Index from;
  Index to;
  /// Unless it is 0, it stands in for `to / from`.
  double factor = 0;
};

std::vector<Resizing> resizings_of(const Operation& op) {
  constexpr std::array<std::string_view, 3> factor_names = {"scales_d", "scales_h", "scales_w"};
  const int count = op.self().rank() - first_spatial;
  const Indices sizes = op.shape("output_size");
  const auto* factors = op["scale_factors"].get_if<Operand::List>();
  require(count >= 1 && count <= 3 &&
              (factors != nullptr ? std::ssize(*factors) : std::ssize(sizes)) == count,
          "a list has the wrong length");
  std::vector<Resizing> all;
  for (int i = 0; i < count; ++i) {
    const Index& from = op.self().shape()[first_spatial + i];
    if (factors == nullptr) {
      const double factor = op.real(count == 1 ? "scales" : factor_names[3 - count + i], 0);
      all.push_back({first_spatial + i, from, sizes[i], std::max(factor, 0.0)});
      continue;
    }
    const double factor = as_double(op.trace.fix((*factors)[i]));
    const Index to = factor == std::floor(factor)
                         ? from * static_cast<int64_t>(factor)
                         : static_cast<int64_t>(static_cast<double>(op.assume.fix(from)) * factor);
    all.push_back({first_spatial + i, from, to, factor});
  }
  return all;
}

/// 0, 1, 2 and so on, for each place of the result.
Expr steps_of(const Operation& op, const Resizing& resizing, DType dtype) {
  return cast(position(op.trace.program, {resizing.to}, Index::variable(0)), dtype);
}

/// How far one step in the result moves in the input.
Expr step_length(const Operation& op, const Resizing& resizing, DType dtype) {
  const auto number = [&](const Index& size) { return cast(op.trace.read(size), dtype); };
  if (op.flag("align_corners")) {
    return resizing.to == 1 ? number(0) : number(resizing.from - 1) / number(resizing.to - 1);
  }
  if (resizing.factor > 0) return constant(op.trace.program, dtype, 1 / resizing.factor);
  return number(resizing.from) / number(resizing.to);
}

/// Where in the input the middle of each element of the result lies.
Expr source_places(const Operation& op, const Resizing& resizing, DType dtype) {
  const Expr steps = steps_of(op, resizing, dtype);
  const Expr length = step_length(op, resizing, dtype);
  return op.flag("align_corners") ? length * steps : length * (steps + 0.5) - 0.5;
}

Indices resized_shape(Expr x, const Resizing& resizing) {
  Indices shape = x.shape();
  shape[resizing.dimension] = resizing.to;
  return shape;
}

/// The elements at `places`, which are whole numbers. Beyond its ends, `x` repeats them.
Expr sampled(const Operation& op, Expr x, const Resizing& resizing, Expr places) {
  const Expr index = cast(places, DType::I64);
  const Expr inside = minimum(maximum(index, index.constant(0)), op.trace.read(resizing.from - 1));
  const int d = resizing.dimension;
  return gather_along(x, d, spread_along(inside, resized_shape(x, resizing), d));
}

/// The sum of neighbouring elements from `first` on, each times its weight.
Expr blended(const Operation& op, Expr x, const Resizing& resizing, Expr first,
             const std::vector<Expr>& weights) {
  const auto term = [&](size_t tap) {
    return sampled(op, x, resizing, first + static_cast<double>(tap)) *
           spread_along(weights[tap], resized_shape(x, resizing), resizing.dimension);
  };
  Expr sum = term(0);
  for (size_t tap = 1; tap < weights.size(); ++tap) sum = sum + term(tap);
  return sum;
}

/// Eager has a second kernel, which works in f32 and knows the factors 1 and 2 by the sizes alone.
bool takes_second_kernel(const Operation& op) {
  const Tensor& self = op.self();
  if (self.rank() == 3) return false;
  if (is_contiguous(op.assume, self.layout, MemoryFormat::ChannelsLast) &&
      op.assume.less(3, self.shape()[1])) {
    return true;
  }
  const std::vector<Resizing> all = resizings_of(op);
  return self.rank() == 4 && op.assume.less(all[0].to + all[1].to, 129);
}

Expr nearest(const Operation& op, Expr x, const Resizing& resizing) {
  for (const int64_t copies : {1, 2, 4, 8}) {
    if (!op.assume.equal(resizing.to, resizing.from * copies)) continue;
    const bool is_exact = resizing.factor == 0 || resizing.factor == static_cast<double>(copies);
    if (is_exact || (copies <= 2 && takes_second_kernel(op))) {
      const int d = resizing.dimension;
      return remapped(x, d, resizing.to, floor_div(Index::variable(d), copies));
    }
  }
  const DType dtype = x.dtype() == DType::F64 && !takes_second_kernel(op) ? DType::F64 : DType::F32;
  const Expr places = steps_of(op, resizing, dtype) * step_length(op, resizing, dtype);
  return sampled(op, x, resizing, floor(cast(places, DType::F32)));
}

Expr linear(const Operation& op, Expr x, const Resizing& resizing) {
  if (op.assume.equal(resizing.from, resizing.to)) return x;
  const Expr places = maximum(source_places(op, resizing, x.dtype()), x.constant(0));
  const Expr fraction = places - floor(places);
  return blended(op, x, resizing, floor(places), {1 - fraction, fraction});
}

/// Keys' cubic convolution.
Expr cubic(const Operation& op, Expr x, const Resizing& resizing) {
  constexpr double a = -0.75;
  const auto near = [](Expr t) { return (t * (a + 2) - (a + 3)) * t * t + 1; };
  const auto far = [](Expr t) { return ((t * a - 5 * a) * t + 8 * a) * t - 4 * a; };
  const Expr places = source_places(op, resizing, x.dtype());
  const Expr t = places - floor(places);
  return blended(op, x, resizing, floor(places) - 1,
                 {far(t + 1), near(t), near(1 - t), far(2 - t)});
}

Decomposition upsample(Expr (*resize)(const Operation&, Expr, const Resizing&)) {
  return [resize](const Operation& given) -> Results {
    const Operation op = given.has("input") ? given.with("self", given["input"]) : given;
    const Tensor& self = op.self();
    if (resize != nearest && !is_floating(self.dtype)) throw Unsupported("interpolated integers");
    Expr x = resize == nearest ? op.read("self") : widen(op.read("self"));
    const std::vector<Resizing> all = resizings_of(op);
    for (size_t i = all.size(); i-- > 0;) x = resize(op, x, all[i]);
    return op.trace.define(cast(x, self.dtype),
                           strides_in(suggested_format(op.assume, self.layout), x.shape()));
  };
}

}  // namespace

std::vector<Operator> interpolation_operators() {
  std::vector<Operator> rows;
  const auto add = [&](std::string_view name, auto resize, std::string_view parameters) {
    rows.push_back({name, "default", parameters, upsample(resize)});
    rows.push_back({name, "vec",
                    resize == nearest ? "input output_size scale_factors"
                                      : "input output_size align_corners scale_factors",
                    upsample(resize)});
  };
  add("upsample_nearest1d", nearest, "self output_size scales");
  add("upsample_nearest2d", nearest, "self output_size scales_h scales_w");
  add("upsample_nearest3d", nearest, "self output_size scales_d scales_h scales_w");
  add("upsample_linear1d", linear, "self output_size align_corners scales");
  add("upsample_bilinear2d", linear, "self output_size align_corners scales_h scales_w");
  add("upsample_trilinear3d", linear, "self output_size align_corners scales_d scales_h scales_w");
  add("upsample_bicubic2d", cubic, "self output_size align_corners scales_h scales_w");
  return rows;
}

}  // namespace strain::compiler
