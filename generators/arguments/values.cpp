// Arguments that carry data: tensors that go with self, numbers and dtypes.
#include "generators/arguments/draft.h"

namespace strain {
namespace {

bool broadcasts_to(const Extents& from, const Extents& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](const Extent& a, const Extent& b) { return a == b || a == Extent(1); });
}

Extents thinned(Extents shape, Random& random) {
  if (random.chance(0.45)) return shape;
  shape.erase(shape.begin(),
              shape.begin() + (random.chance(0.5) ? random.between(0, std::ssize(shape)) : 0));
  for (Extent& extent : shape) {
    if (random.chance(0.35)) extent = 1;
  }
  return shape;
}

Drawn broadcasting(Draft& draft, DType dtype, const Extents& to, Domain domain) {
  return draft.tensor(dtype, thinned(to, draft.random()), domain, [&](const Tensor& other) {
    return other.dtype == dtype && broadcasts_to(other.shape, to);
  });
}

/// Self's shape with some dimensions of length 1: mostly all but the channels, as in a layer.
Extents bias_shape(Draft& draft) {
  const int rank = draft.self.rank();
  Extents shape = draft.self.shape;
  const bool is_per_channel = draft.random().chance(0.7);
  for (int i = 1; i < rank; ++i) {
    shape[is_per_channel ? (*draft.channel_dim + i) % rank : draft.random().between(0, rank - 1)] =
        1;
  }
  return shape;
}

Drawn of_any_dtype(Draft& draft, Domain domain) {
  const Palette& palette = draft.builder.palette();
  const Tensor& self = draft.self;
  const DTypes dtypes = draft.row.self.dtypes == DTypes::Integral ? DTypes::Integral : DTypes::Any;
  const bool mixes = palette.has(Feature::Promotion) && draft.random().chance(0.6);
  const DType dtype =
      mixes ? palette.draw_dtype(dtypes, draft.random()).value_or(self.dtype) : self.dtype;
  if (draft.channel_dim && self.rank() > 1 && draft.random().chance(0.8))
    return drawn_from(new_tensor(draft.builder, dtype, bias_shape(draft), domain));
  Extents shape = thinned(self.shape, draft.random());
  if (!draft.in_place && shape.size() == self.shape.size() && draft.random().chance(0.3)) {
    const auto unit = std::ranges::find(self.shape, Extent(1));
    if (unit != self.shape.end()) shape[unit - self.shape.begin()] = draw_extent(draft.builder, 17);
  }
  return draft.tensor(dtype, shape, domain, [&](const Tensor& other) {
    return (mixes ? belongs_to(other.dtype, dtypes) : other.dtype == self.dtype) &&
           (broadcasts_to(other.shape, self.shape) ||
            (!draft.in_place && broadcasts_to(self.shape, other.shape)));
  });
}

Drawn list_of(Draft& draft, bool with_self, const std::function<Drawn()>& draw_one) {
  Argument::List list;
  if (with_self) list.push_back(variable(draft.self.name));
  while (std::ssize(list) < draft.list_length) {
    const Drawn one = draw_one();
    if (one.empty()) return {};
    list.push_back(one[0]);
  }
  draft.random().shuffle(list);
  return {{std::move(list)}};
}

Drawn joinable(Draft& draft) {
  const Tensor& self = draft.self;
  const Palette& palette = draft.builder.palette();
  const bool mixes = palette.has(Feature::Promotion) && draft.random().chance(0.6);
  const DType dtype = mixes ? *palette.draw_dtype(DTypes::Any, draft.random()) : self.dtype;
  Extents shape = self.shape;
  shape[draft.dim] = draw_extent(draft.builder, std::max<int64_t>(draft.length().most(), 4));
  if (palette.has(Feature::Empty) && draft.random().chance(0.3)) shape[draft.dim] = 0;
  return draft.tensor(dtype, shape, Domain::Any, [&](const Tensor& other) {
    if (other.rank() != self.rank() || (!mixes && other.dtype != self.dtype)) return false;
    Extents others = other.shape;
    others[draft.dim] = draft.length();
    return others == self.shape;
  });
}

Drawn dtype_of_class(Draft& draft, DTypes dtypes) {
  const Palette& palette = draft.builder.palette();
  // Casts reach beyond the dtypes that the swarm favours, or they would mostly change nothing.
  std::optional<DType> dtype = draft.random().pick(basic_dtypes);
  if (palette.has(Extension::Float8) || palette.has(Extension::Complex))
    dtype = draft.random().pick(all_dtypes);
  if (!belongs_to(*dtype, dtypes) || !palette.allows(*dtype) || draft.random().chance(0.3)) {
    dtype = palette.draw_dtype(dtypes, draft.random());
  }
  return dtype ? Drawn{{*dtype}} : Drawn{};
}

}  // namespace

std::optional<Drawn> draw_value(Draft& draft, const Slot& slot) {
  using enum ArgumentKind;
  const Tensor& self = draft.self;
  const auto scalar = [&] { return Drawn{draw_scalar(draft.builder, self.dtype, slot.domain)}; };
  const auto twin = [&] { return draft.tensor(self.dtype, self.shape, slot.domain); };
  if (slot.kind == Joined || slot.kind == Twins)
    draft.list_length = draft.random().pick({1, 2, 2, 2, 3, 4});
  switch (slot.kind) {
    case Self: return Drawn{variable(self.name)};
    case Choice: return Drawn{draft.random().pick(slot.choices)};
    case Scalar: return scalar();
    case Broadcast: return of_any_dtype(draft, slot.domain);
    case BroadcastOrScalar:
      return draft.random().chance(0.3) ? scalar() : of_any_dtype(draft, slot.domain);
    case Alike: return broadcasting(draft, self.dtype, self.shape, slot.domain);
    case Twin: return twin();
    case Mask: return broadcasting(draft, DType::Bool, self.shape, slot.domain);
    case Region: return draft.tensor(self.dtype, draft.region, slot.domain);
    case Addend:
      // Assignment drops leading dimensions of length 1.
      if (draft.row.family == Family::Index && draft.random().chance(0.1))
        draft.region.insert(draft.region.begin(), 1);
      return broadcasting(draft, self.dtype, draft.region, slot.domain);
    case ScoreMask:
      return broadcasting(draft, draft.random().pick({DType::Bool, self.dtype}), draft.region,
                          slot.domain);
    case AnyDType: return dtype_of_class(draft, DTypes::Any);
    case FloatingDType: return dtype_of_class(draft, DTypes::Floating);
    case Joined: return list_of(draft, true, [&] { return joinable(draft); });
    case Twins: return list_of(draft, true, twin);
    case OtherTwins: return list_of(draft, false, twin);
    default: return std::nullopt;
  }
}

}  // namespace strain
