#include "generators/operands.h"

#include <bit>
#include <limits>
#include <numeric>

#include "generators/landmarks.h"

namespace strain {
namespace {

constexpr int64_t max_constant_elements = 8;
/// Indices that may not repeat are listed in the graph.
constexpr int64_t max_listed_indices = 100'000;
constexpr int64_t max_landmarks = 256;
constexpr int64_t least_large_length = 256;

/// A model's width, or one at or beside a power of two, where heuristics have their thresholds.
int64_t draw_large_length(int64_t room, Random& random) {
  int64_t power = least_large_length;
  while (power * 2 <= room && random.chance(0.75)) power *= 2;
  if (random.chance(0.25))
    return std::min(room, random.pick<int64_t>({384, 576, 768, 1000, 1536, 3072, 5000, 50257}));
  return power + random.pick<int64_t>({-1, 0, 0, 1, 1, 3, power / 4 + 1});
}

/// Some dimensions are long, and the last of them takes most of the room that is left.
Extents draw_large_shape(Builder& builder, int rank) {
  Random& random = builder.random();
  Extents shape;
  int64_t room = builder.palette().element_budget();
  for (int left = rank; left > 1; --left) {
    const bool is_long = room >= 2 * least_large_length && random.chance(0.45);
    shape.push_back(is_long ? Extent(draw_large_length(room / 2, random))
                            : draw_extent(builder, std::min<int64_t>(room, 33)));
    room = std::max<int64_t>(room / std::max<int64_t>(1, shape.back().most()), 2);
  }
  const auto draw_last = [&] {
    const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(room)));
    return power + random.pick<int64_t>({-1, 0, 0, 1, 1, power / 4 + 1});
  };
  Extent& last = shape.emplace_back(draw_last());
  if (builder.palette().has(Feature::Dynamic)) {
    // What was compiled for one side of a threshold is then called on the other.
    for (size_t call = 1; call < builder.calls(); ++call)
      last.lengths[call] = std::max<int64_t>(draw_last() >> random.pick({0, 1, 4, 8}), 2);
    if (builder.calls() > 1 && random.chance(0.5)) std::swap(last.lengths[0], last.lengths[1]);
    for (size_t call = builder.calls(); call < max_grown_calls; ++call)
      last.lengths[call] = last.lengths[0];
  }
  random.shuffle(shape);
  return shape;
}

std::optional<Tensor> added(const Builder& builder, const std::string& name) {
  const Tensor* tensor = builder.find(name);
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

std::vector<Argument> integer_range(DType dtype, Domain domain, Random& random) {
  const auto range = [](int64_t low, int64_t high) { return std::vector<Argument>{{low}, {high}}; };
  if (dtype == DType::Bool)
    return domain == Domain::Positive || domain == Domain::NonZero ? range(1, 1) : range(0, 1);
  switch (domain) {
    case Domain::Positive: return range(1, 5);
    case Domain::NonZero:
      return dtype == DType::U8 || random.chance(0.6) ? range(1, 5) : range(-5, -2);
    case Domain::Small: return range(-2, 2);
    case Domain::Unit:
    case Domain::Probability: return range(0, 1);
    case Domain::Any: break;
  }
  if (random.chance(0.6)) return {};
  // One-signed ranges show a zero that strays into a minimum or a maximum.
  if (random.chance(0.4))
    return dtype == DType::U8 || random.chance(0.5) ? range(3, 100) : range(-100, -3);
  return dtype == DType::U8 ? range(0, 255) : range(-128, 127);
}

std::vector<Argument> floating_range(Domain domain, Random& random) {
  const auto range = [](double low, double high) { return std::vector<Argument>{{low}, {high}}; };
  switch (domain) {
    case Domain::Positive: return range(0.5, 4);
    case Domain::NonZero: return random.chance(0.6) ? range(0.5, 4) : range(-4, -0.5);
    case Domain::Small: return range(-2, 2);
    case Domain::Unit: return range(-0.75, 0.75);
    case Domain::Probability: return range(0.125, 0.875);
    case Domain::Any: break;
  }
  if (random.chance(0.75)) return {};
  return random.pick({range(0.5, 4), range(-4, -0.5), range(-0.75, 0.75), range(-40, 40)});
}

TensorSpec draw_contents(Builder& builder, DType dtype, Domain domain) {
  Random& random = builder.random();
  const Palette& palette = builder.palette();
  TensorSpec spec{dtype};
  spec.range =
      is_inexact(dtype) ? floating_range(domain, random) : integer_range(dtype, domain, random);
  if (dtype == DType::Bool && spec.range[0] != spec.range[1]) spec.range.clear();
  if (is_inexact(dtype) && palette.step() != 0) {
    spec.step = spec.range.empty() ? palette.step() : 0.25;
  }
  spec.edges = palette.has(Feature::Edges) && domain == Domain::Any && dtype != DType::Bool &&
               random.chance(0.6);
  spec.grad = palette.has(Feature::Gradients) && is_inexact(dtype) && random.chance(0.7);
  return spec;
}

Shape strides_with_innermost(Shape shape, int dim) {
  std::rotate(shape.begin() + dim, shape.begin() + dim + 1, shape.end());
  Shape strides = contiguous_strides(shape);
  std::rotate(strides.begin() + dim, strides.end() - 1, strides.end());
  return strides;
}

/// `contents` may choose the strides itself.
std::optional<Tensor> add_with_layout(Builder& builder, const Extents& shape, bool may_overlap,
                                      const std::function<TensorSpec(size_t call)>& contents) {
  // A length that several dimensions follow can ask for gigabytes.
  if (most_elements(shape) > builder.element_limit()) return std::nullopt;
  Random& random = builder.random();
  const bool is_strided = builder.palette().has(Feature::Layouts) && random.chance(0.5);
  const bool has_offset = builder.palette().has(Feature::Offsets) && random.chance(0.4);
  const auto draw_offset = [&] { return random.pick({1, 1, 2, 3, 4, 5, 7, 8, 16, 17}); };
  const int64_t offset = has_offset ? draw_offset() : 0;
  const bool moves = has_offset && random.chance(0.5);
  const Random layout_choices(random.next());
  return added(builder, builder.add_input([&](size_t call) {
    TensorSpec spec = contents(call);
    spec.shape = shape_in_call(shape, call);
    spec.offset = moves && call > 0 ? draw_offset() : offset;
    if (is_strided && !spec.strides) spec.strides = draw_strides(spec.shape, layout_choices);
    if (spec.strides == contiguous_strides(spec.shape) ||
        (!may_overlap && overlaps_itself(spec.view()))) {
      spec.strides.reset();
    }
    return spec;
  }));
}

Argument nested(const std::vector<Argument>& flat, const Shape& shape, size_t depth, size_t& next) {
  if (depth == shape.size()) return flat[next++];
  Argument::List list;
  for (int64_t i = 0; i < shape[depth]; ++i) list.push_back(nested(flat, shape, depth + 1, next));
  return {std::move(list)};
}

bool may_be_constant(Builder& builder, const Extents& shape) {
  return builder.palette().has(Feature::Constants) && !builder.graph().inputs.empty() &&
         std::ranges::all_of(shape, &Extent::is_fixed) && most_elements(shape) > 0 &&
         most_elements(shape) <= max_constant_elements && builder.random().chance(0.6);
}

std::optional<Tensor> add_constant(Builder& builder, DType dtype, const Shape& shape,
                                   const std::vector<Argument>& flat) {
  size_t next = 0;
  const auto names =
      builder.try_add({.op = "tensor", .arguments = {nested(flat, shape, 0, next), {dtype}}});
  return names ? added(builder, names->front()) : std::nullopt;
}

std::vector<Argument> distinct_indices(const Shape& shape, int dim, int64_t limit, Random& random) {
  const int64_t stride = contiguous_strides(shape)[dim];
  std::vector<Argument> values(element_count(shape));
  std::vector<int64_t> order(limit);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t first = 0; first < std::ssize(values); ++first) {
    if (first / stride % shape[dim] != 0) continue;
    random.shuffle(order);
    for (int64_t i = 0; i < shape[dim]; ++i) values[first + i * stride] = {order[i % limit]};
  }
  return values;
}

Number scalar_value(bool floating, DType dtype, Domain domain, bool edges, Random& random) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  if (domain == Domain::Unit || domain == Domain::Probability) return random.pick({0.25, 0.5, 0.1});
  if (domain != Domain::Any) {
    const int64_t sign =
        domain != Domain::Positive && dtype != DType::U8 && random.chance(0.25) ? -1 : 1;
    if (floating) return static_cast<double>(sign) * random.pick({0.5, 2.0, 1.5, 0.1, 3.0, 1.0});
    return sign * random.pick<int64_t>({2, 2, 3, 4, 7});
  }
  if (floating && edges && random.chance(0.3)) {
    return random.pick({inf, -inf, -0.0, std::numeric_limits<double>::quiet_NaN()});
  }
  if (floating) return random.pick({0.5, -0.5, 1.0, 0.0, 2.0, -1.0, 1.5, 0.25, 0.1, -2.5, 3.0});
  if (edges && is_integer(dtype) && random.chance(0.3)) {
    return random.pick({lowest_integer(dtype), highest_integer(dtype)});
  }
  return random.pick<int64_t>(
      {0, 1, 1, 2, 2, 3, 5, dtype == DType::U8 ? 4 : -1, dtype == DType::U8 ? 9 : -3});
}

}  // namespace

bool lies_in(const Tensor& tensor, Domain domain) {
  if (tensor.ignores_domains) return true;
  switch (domain) {
    case Domain::Positive: return tensor.lowest > 0;
    case Domain::Unit: return tensor.lowest > -1 && tensor.highest < 1;
    case Domain::Probability: return tensor.lowest > 0 && tensor.highest < 1 && tensor.is_finite;
    case Domain::Small: return tensor.lowest >= -8 && tensor.highest <= 8;
    case Domain::NonZero:
      // The lowest integer divided by -1 traps.
      if (is_integer(tensor.dtype)) return tensor.lowest > 0 || tensor.highest < -1;
      return tensor.smallest_magnitude > 0.01;
    case Domain::Any: break;
  }
  return true;
}

std::optional<Tensor> pick_tensor(Builder& builder, const TensorFilter& fits) {
  const Tensor* chosen = nullptr;
  double total = 0;
  double recency = 1;
  const bool is_tangled = builder.palette().has(Feature::Tangles);
  for (const Tensor& tensor : builder.tensors()) {
    if (!is_tangled) recency *= 1.15;
    if (!fits(tensor)) continue;
    if (most_elements(tensor.shape) == 0 && !builder.palette().has(Feature::Empty)) continue;
    const bool is_wanted = tensor.is_unread || (is_tangled && tensor.is_input);
    const double weight = recency * (tensor.ignores_domains ? 15 : is_wanted ? 5 : 1);
    total += weight;
    if (builder.random().chance(weight / total)) chosen = &tensor;
  }
  return chosen != nullptr ? std::optional(*chosen) : std::nullopt;
}

Extent draw_extent(Builder& builder, int64_t room) {
  Random& random = builder.random();
  const auto draw_length = [&] {
    if (builder.palette().has(Feature::Empty) && random.chance(0.25)) return int64_t{0};
    if (room >= 8 && random.chance(0.5)) {
      int64_t width = 8;
      while (width * 2 <= room && random.chance(0.55)) width *= 2;
      return width + random.pick<int64_t>({-1, 0, 0, 1, 1, 2, 3, width / 2});
    }
    return random.chance(0.12) ? 1 : random.between(2, std::clamp<int64_t>(room, 2, 7));
  };
  // Equal lengths let unrelated tensors meet in one operator.
  if (!builder.tensors().empty() && random.chance(0.3)) {
    const Extents& other =
        builder.tensors()[random.between(0, std::ssize(builder.tensors()) - 1)].shape;
    if (const Extent same = other.empty() ? Extent() : random.pick(other); same.most() <= room)
      return same;
  }
  Extent extent(draw_length());
  if (builder.palette().has(Feature::Dynamic) && random.chance(0.45)) {
    for (size_t call = 1; call < builder.calls(); ++call) extent.lengths[call] = draw_length();
    // Compilers take a run-time size to be at least 2.
    if (builder.calls() > 1 && random.chance(0.25))
      extent.lengths[builder.calls() - 1] = builder.palette().has(Feature::Empty) ? 0 : 1;
  }
  return extent;
}

Extents draw_shape(Builder& builder, int rank) {
  if (builder.palette().has(Feature::Large) && rank > 0) return draw_large_shape(builder, rank);
  Extents shape;
  int64_t room = builder.palette().element_budget() << std::max(0, rank - 3);
  for (int left = rank; left > 0; --left) {
    shape.push_back(draw_extent(builder, room >> (left - 1)));
    room /= std::max<int64_t>(1, shape.back().most());
  }
  builder.random().shuffle(shape);
  return shape;
}

Shape draw_strides(const Shape& shape, Random choices) {
  const auto rank = static_cast<int>(shape.size());
  std::vector<int> innermost_first(rank);
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  if (rank >= 4 && choices.chance(0.4)) {
    std::rotate(innermost_first.begin(), innermost_first.end() - 2,
                innermost_first.end() - 1);  // Channels last.
  } else if (choices.chance(0.7)) {
    choices.shuffle(innermost_first);
  }
  const bool is_dense = rank > 1 && choices.chance(0.55);
  Shape strides(rank);
  int64_t next = 1;
  for (int dim : innermost_first) {
    const double kind = is_dense ? 1 : choices.unit();
    if (kind < 0.12) continue;  // Expanded.
    if (kind < 0.3) next *= 2;
    if (kind >= 0.3 && kind < 0.45) next += 1;
    strides[dim] = next;
    const bool next_overlaps = kind >= 0.45 && kind < 0.5;
    if (!next_overlaps) next *= std::max<int64_t>(shape[dim], 1);
  }
  return strides;
}

std::optional<Tensor> new_tensor(Builder& builder, DType dtype, const Extents& shape, Domain domain,
                                 bool has_channels) {
  if (dtype != DType::Bool && !builder.palette().allows(dtype)) return std::nullopt;
  if (may_be_constant(builder, shape) && (is_floating(dtype) || domain == Domain::Any)) {
    std::vector<Argument> flat(most_elements(shape));
    const bool is_uniform = builder.random().chance(0.3);
    for (Argument& element : flat) {
      const Number drawn = dtype == DType::Bool ? Number(builder.random().chance(0.5))
                                                : scalar_value(is_floating(dtype), dtype, domain,
                                                               false, builder.random());
      element = is_uniform && &element != flat.data() ? flat[0] : literal(drawn);
    }
    return add_constant(builder, dtype, shape_in_call(shape, 0), flat);
  }
  const TensorSpec contents = draw_contents(builder, dtype, domain);
  // An integer outside its domain traps, or is undefined.
  const bool has_landmarks = builder.palette().has(Feature::Landmarks) &&
                             most_elements(shape) <= max_landmarks && dtype != DType::Bool &&
                             (is_inexact(dtype) || domain == Domain::Any);
  const bool has_channels_last = has_channels && shape.size() > 2 &&
                                 builder.palette().has(Feature::Layouts) &&
                                 builder.random().chance(0.5);
  // Without a batch, the channels come first.
  const int channels = has_channels_last && builder.random().chance(0.25) ? 0 : 1;
  return add_with_layout(builder, shape, !has_landmarks, [&](size_t call) {
    const Shape lengths = shape_in_call(shape, call);
    TensorSpec spec = has_landmarks ? TensorSpec{.dtype = dtype, .grad = contents.grad} : contents;
    if (has_landmarks)
      spec.values = draw_landmarks(dtype, element_count(lengths), builder.random());
    if (has_channels_last) spec.strides = strides_with_innermost(lengths, channels);
    return spec;
  });
}

std::optional<Tensor> new_indices(Builder& builder, const Extents& shape, const Extent& limit,
                                  std::optional<int> distinct) {
  if (limit.least() == 0) return std::nullopt;
  if (distinct && builder.palette().has(Feature::Large) &&
      most_elements(shape) * limit.most() > max_listed_indices)
    return std::nullopt;
  Random& random = builder.random();
  if (!shape.empty() && may_be_constant(builder, shape)) {
    const Shape fixed = shape_in_call(shape, 0);
    return add_constant(builder, DType::I64, fixed,
                        distinct_indices(fixed, distinct.value_or(0), limit.least(), random));
  }
  return add_with_layout(builder, shape, !distinct, [&](size_t call) {
    TensorSpec spec{DType::I64};
    if (distinct) {
      spec.values =
          distinct_indices(shape_in_call(shape, call), *distinct, limit.lengths[call], random);
    } else {
      spec.range = {{int64_t{0}}, {limit.lengths[call] - 1}};
    }
    return spec;
  });
}

Argument draw_scalar(Builder& builder, DType dtype, Domain domain) {
  Random& random = builder.random();
  const Palette& palette = builder.palette();
  const bool promotes = palette.has(Feature::Promotion) && random.chance(0.3);
  if (dtype == DType::Bool && !promotes && domain == Domain::Any) return {random.chance(0.5)};
  const bool floating = is_inexact(dtype) ? random.chance(0.7) : promotes && random.chance(0.6);
  const auto draw = [&](size_t) {
    return literal(scalar_value(floating, dtype, domain, palette.has(Feature::Edges), random));
  };
  if (palette.has(Feature::Scalars) && random.chance(0.3)) return variable(builder.add_input(draw));
  return draw(0);
}

}  // namespace strain
