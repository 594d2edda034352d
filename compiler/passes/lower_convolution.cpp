// Kernels copy the weight and the input into the layouts that the library takes. Unlike im2col, the
// input's copy holds each element once.
#include "compiler/passes/lower_convolution.h"

#include <algorithm>
#include <numeric>

namespace strain::compiler {
namespace {

constexpr int batch = 0;
constexpr int group = 1;
constexpr int filter = 2;
constexpr int first_placement = 3;
constexpr int most_windows = 3;

/// The dimensions of the space that depend on the number of windows.
struct Axes {
  int windows = 0;

  int channel() const { return first_placement + windows; }
  int tap(int window) const { return channel() + 1 + window; }
};

bool is_view(const Node& node) {
  return node.fused && node.primitive == Primitive::Reindex && node.operands.size() == 1;
}

/// Of each of a view's coordinates. Nothing if one is not affine in that dimension.
std::optional<Indices> slopes_of(const Node& view, int dimension) {
  Indices slopes;
  for (const Index& coordinate : view.coordinates) {
    const std::optional<Index> along =
        view.shape[dimension] == 1 ? Index(0) : slope(coordinate, dimension);
    if (!along) return std::nullopt;
    slopes.push_back(*along);
  }
  return slopes;
}

bool is_constant_along(const Node& view, int dimension) {
  return slopes_of(view, dimension) == Indices(view.coordinates.size());
}

/// Adds the window, if `input` depends on a placement and a tap only through
/// `stride * placement + dilation * tap`.
bool add_window(const Program& program, const Node& input, int placement, int tap,
                Convolution& convolution) {
  const std::optional<Indices> by_placement = slopes_of(input, placement);
  const std::optional<Indices> by_tap = slopes_of(input, tap);
  if (!by_placement || !by_tap) return false;
  int64_t stride = 0;
  int64_t dilation = 0;
  for (size_t k = 0; k < by_tap->size() && stride == 0 && dilation == 0; ++k) {
    stride = std::abs(program.signature.hint((*by_placement)[k]));
    dilation = std::abs(program.signature.hint((*by_tap)[k]));
  }
  if ((stride == 0 && input.shape[placement] != 1) || (dilation == 0 && input.shape[tap] != 1))
    return false;
  const int64_t common = std::max<int64_t>(std::gcd(stride, dilation), 1);
  stride /= common;
  dilation /= common;

  Indices& steps = convolution.steps.emplace_back();
  for (size_t k = 0; k < by_tap->size(); ++k) {
    const Index& step =
        steps.emplace_back(stride == 0 ? (*by_tap)[k] : floor_div((*by_placement)[k], stride));
    if (step * stride != (*by_placement)[k] || step * dilation != (*by_tap)[k]) return false;
  }
  convolution.windows.push_back({input.shape[placement], input.shape[tap],
                                 std::max<int64_t>(stride, 1), std::max<int64_t>(dilation, 1)});
  return true;
}

std::optional<Convolution> match(const Program& program, Axes axes, int input, int weight) {
  const Node& images = program.nodes[input];
  const Node& filters = program.nodes[weight];
  if (!is_view(images) || !is_view(filters) || !is_constant_along(images, filter) ||
      !is_constant_along(filters, batch))
    return std::nullopt;
  Convolution convolution{input, weight};
  for (int i = 0; i < axes.windows; ++i) {
    if (!is_constant_along(filters, first_placement + i) ||
        !add_window(program, images, first_placement + i, axes.tap(i), convolution))
      return std::nullopt;
  }
  const auto slides = [](const Window& window) { return window.taps != 1; };
  return std::ranges::any_of(convolution.windows, slides) ? std::optional(convolution)
                                                          : std::nullopt;
}

/// The batch, the placements, the group, and then `last`.
std::vector<int> channels_last(Axes axes, int last) {
  std::vector<int> order = {batch};
  for (int i = 0; i < axes.windows; ++i) order.push_back(first_placement + i);
  order.insert(order.end(), {group, last});
  return order;
}

Place image_in(const Home& home) { return {home.buffer, Index::variable(0) * home.strides[batch]}; }

Place pack_weight(const Program& program, const Convolution& convolution, Axes axes,
                  KernelBuilder builder, LoopProgram& loops) {
  Indices shape = program.nodes[convolution.weight].shape;
  shape[batch] = 1;
  std::fill_n(shape.begin() + first_placement, axes.windows, 1);
  const Home home{add_temporary(loops, DType::F32, shape), contiguous_strides(shape)};
  KernelBuilder::Site site = builder.open_axes(shape, home.strides);
  builder.store(home.buffer, dot(site.coordinates, home.strides),
                builder.value_of(convolution.weight, site));
  loops.steps.emplace_back(builder.finish());
  return {home.buffer, 0};
}

/// A placement's dimension stands for the positions that its window passes over.
Place pack_input(const Program& program, const Convolution& convolution, Axes axes,
                 KernelBuilder builder, LoopProgram& loops) {
  const Node& view = program.nodes[convolution.input];
  Indices shape = view.shape;
  shape[filter] = 1;
  for (int i = 0; i < axes.windows; ++i) {
    shape[first_placement + i] = convolution.windows[i].length();
    shape[axes.tap(i)] = 1;
  }
  const Home home{add_temporary(loops, DType::F32, shape),
                  strides_in_order(shape, channels_last(axes, axes.channel()))};
  const Indices at = builder.open_axes(shape, home.strides).coordinates;
  Indices corner = at;
  std::fill_n(corner.begin() + first_placement, axes.windows, 0);
  KernelBuilder::Site source;
  for (size_t k = 0; k < view.coordinates.size(); ++k) {
    Index& coordinate = source.coordinates.emplace_back(substitute(view.coordinates[k], corner));
    for (int i = 0; i < axes.windows; ++i)
      coordinate = coordinate + at[first_placement + i] * convolution.steps[i][k];
  }
  builder.store(home.buffer, dot(at, home.strides), builder.value_of(view.operands[0], source));
  loops.steps.emplace_back(builder.finish());
  return image_in(home);
}

}  // namespace

std::optional<Convolution> convolution_of(const Program& program, const Node& sum) {
  const Axes axes{static_cast<int>(sum.axes.size()) - 1};
  if (sum.dtype != DType::F32 || axes.windows < 1 || axes.windows > most_windows ||
      sum.rank() != axes.tap(axes.windows) || std::ranges::min(sum.axes) != axes.channel())
    return std::nullopt;
  const std::vector<int>& factors = program.nodes[sum.operands[0]].operands;
  const std::optional<Convolution> as_given = match(program, axes, factors[0], factors[1]);
  return as_given ? as_given : match(program, axes, factors[1], factors[0]);
}

Home lower_convolution(const Program& program, const Node& sum, const Convolution& convolution,
                       const std::vector<std::optional<Home>>& homes, LoopProgram& loops) {
  const Axes axes{static_cast<int>(convolution.windows.size())};
  const Indices& space = program.nodes[convolution.input].shape;
  // The weight goes first, so that the other steps can take one image at a time together.
  Place weight = pack_weight(program, convolution, axes, {program, homes}, loops);
  Place input = pack_input(program, convolution, axes, {program, homes}, loops);
  Home home{add_temporary(loops, DType::F32, sum.shape),
            strides_in_order(sum.shape, channels_last(axes, filter))};
  loops.steps.emplace_back(ConvolutionCall{{space[batch]},
                                           space[group],
                                           space[filter],
                                           space[axes.channel()],
                                           convolution.windows,
                                           std::move(input),
                                           std::move(weight),
                                           image_in(home)});
  return home;
}

}  // namespace strain::compiler
