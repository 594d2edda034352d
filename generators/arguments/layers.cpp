// The weights and hyperparameters of products, convolutions, pools and norms.
#include "generators/arguments/draft.h"

namespace strain {
namespace {

constexpr int first_spatial_dim = 2;

Extent draw_width(Draft& draft) {
  const int64_t longest = std::max<int64_t>(most_elements(draft.self.shape), 1);
  if (draft.builder.palette().has(Feature::Large)) return draw_extent(draft.builder, 300);
  return draw_extent(draft.builder, std::clamp<int64_t>(4096 / longest, 2, 33));
}

Drawn right_factor(Draft& draft) {
  const Tensor& self = draft.self;
  const size_t batch_rank = std::max(self.rank() - 2, 0);
  Extents shape(self.shape.begin(), self.shape.begin() + static_cast<int>(batch_rank));
  if (draft.row.name == "matmul" && draft.random().chance(0.4)) shape.clear();
  shape.push_back(self.shape.back());
  shape.push_back(draw_width(draft));
  const Drawn drawn = draft.tensor(self.dtype, shape, Domain::Small, [&](const Tensor& other) {
    return other.dtype == self.dtype && other.shape.size() == shape.size() &&
           std::equal(shape.begin(), shape.end() - 1, other.shape.begin());
  });
  if (!drawn.empty())
    draft.region.back() = draft.builder.find(drawn[0].get_if<Name>()->text)->shape.back();
  return drawn;
}

Drawn right_vector(Draft& draft) {
  draft.region.pop_back();
  return draft.tensor(draft.self.dtype, {draft.self.shape.back()});
}

Drawn linear_weight(Draft& draft) {
  draft.region = {draw_width(draft)};
  return draft.tensor(draft.self.dtype, {draft.region[0], draft.self.shape.back()}, Domain::Small);
}

int64_t draw_divisor(Draft& draft, const Extent& extent) {
  if (!extent.is_fixed() || extent.least() == 0) return 1;
  int64_t divisor = draft.random().pick<int64_t>({1, 2, 4, extent.least()});
  while (extent.least() % divisor != 0) --divisor;
  return divisor;
}

Drawn key_and_value(Draft& draft, bool is_grouped) {
  Extents shape = draft.self.shape;
  Extent& keys = shape.end()[-2];
  if (draft.random().chance(0.5)) keys = draw_width(draft);
  if (is_grouped) shape.end()[-3] = draw_divisor(draft, shape.end()[-3]);
  draft.region.back() = keys;
  const Drawn key = draft.tensor(draft.self.dtype, shape, Domain::Unit);
  if (draft.random().chance(0.15)) shape.back() = draw_width(draft);
  const Drawn value = draft.tensor(draft.self.dtype, shape);
  return key.empty() || value.empty() ? Drawn{} : Drawn{key[0], value[0]};
}

/// Kernel sizes that fit, and paddings of at most half of them.
struct Sliding {
  Shape kernel, stride, padding, dilation;

  explicit Sliding(Draft& draft) {
    Random& random = draft.random();
    for (int d = first_spatial_dim; d < draft.self.rank(); ++d) {
      const int64_t length = draft.self.shape[d].least();
      kernel.push_back(random.between(1, std::min<int64_t>(length, random.chance(0.9) ? 3 : 6)));
      stride.push_back(random.pick({1, 1, 2, 2, 3}));
      padding.push_back(random.between(0, kernel.back() / 2));
      dilation.push_back(2 * kernel.back() - 1 <= length && random.chance(0.2) ? 2 : 1);
    }
  }
};

Drawn filter(Draft& draft, bool transposed) {
  const Tensor& self = draft.self;
  const Extent& channels = self.shape[1];
  const Sliding sliding(draft);
  const int64_t groups = draft.random().chance(0.3) ? draw_divisor(draft, channels) : 1;
  const int64_t per_group =
      groups == 1 ? draft.random().pick({1, 2, 3, 4, 8, 9}) : draft.random().between(1, 2);
  Extents shape =
      transposed ? Extents{channels, per_group}
                 : Extents{groups * per_group, groups == 1 ? channels : channels.least() / groups};
  shape.insert(shape.end(), sliding.kernel.begin(), sliding.kernel.end());
  const Drawn weight = draft.tensor(self.dtype, shape, Domain::Small);
  const Drawn bias =
      draft.random().chance(0.6) ? draft.tensor(self.dtype, {groups * per_group}) : Drawn(1);
  if (weight.empty() || bias.empty()) return {};

  Drawn drawn = {weight[0], bias[0], integer_list(sliding.stride), integer_list(sliding.padding)};
  if (!transposed) {
    drawn.insert(drawn.end(), {integer_list(sliding.dilation), {groups}});
    return drawn;
  }
  Shape output_padding;
  for (int64_t stride : sliding.stride)
    output_padding.push_back(draft.random().between(0, stride - 1));
  drawn.insert(drawn.end(),
               {integer_list(output_padding), {groups}, integer_list(sliding.dilation)});
  return drawn;
}

Drawn window(Draft& draft) {
  const Sliding sliding(draft);
  return {integer_list(sliding.kernel), integer_list(sliding.stride),
          integer_list(sliding.padding)};
}

Drawn output_size(Draft& draft) {
  Shape sizes;
  for (int d = first_spatial_dim; d < draft.self.rank(); ++d) {
    const int64_t length = std::max<int64_t>(draft.self.shape[d].lengths[0], 1);
    sizes.push_back(
        draft.random().pick<int64_t>({1, length, 2 * length, draft.random().between(1, length + 3),
                                      draft.random().between(1, length + 3)}));
  }
  return {integer_list(sizes)};
}

/// Some give the same size as a whole factor does, but not the same elements.
Drawn scale_factors(Draft& draft) {
  const auto draw = [&] {
    return Argument{draft.random().pick({2.0, 2.0, 3.0, 1.0, 0.5, 1.5, 0.7, 1.1, 2.1, 4.0 / 3})};
  };
  Argument::List factors(draft.self.rank() - first_spatial_dim, draw());
  if (draft.random().chance(0.3)) std::ranges::generate(factors, draw);
  return {{std::move(factors)}};
}

Drawn trailing_shape(Draft& draft) {
  const int count = draft.random().chance(0.7) ? 1 : std::min(draft.self.rank(), 2);
  draft.region.erase(draft.region.begin(), draft.region.end() - count);
  return draft.lengths(draft.region);
}

}  // namespace

std::optional<Drawn> draw_layer_part(Draft& draft, const Slot& slot) {
  using enum ArgumentKind;
  switch (slot.kind) {
    case RightFactor: return right_factor(draft);
    case RightVector: return right_vector(draft);
    case LinearWeight: return linear_weight(draft);
    case KeyAndValue: return key_and_value(draft, false);
    case GroupedKeyAndValue: return key_and_value(draft, true);
    case Filter: return filter(draft, false);
    case TransposedFilter: return filter(draft, true);
    case Window: return window(draft);
    case OutputSize: return output_size(draft);
    case ScaleFactors: return scale_factors(draft);
    case PerChannel: return draft.tensor(draft.self.dtype, {draft.self.shape[1]}, slot.domain);
    case Groups: return Drawn{{draw_divisor(draft, draft.self.shape[1])}};
    case TrailingShape: return trailing_shape(draft);
    default: return std::nullopt;
  }
}

}  // namespace strain
