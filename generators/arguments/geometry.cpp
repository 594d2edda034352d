// Arguments that are about self's shape: dimensions, positions and new shapes.
#include <numeric>

#include "generators/arguments/draft.h"

namespace strain {
namespace {

std::vector<int64_t> shuffled_dims(Draft& draft) {
  std::vector<int64_t> dims(draft.self.rank());
  std::iota(dims.begin(), dims.end(), 0);
  draft.random().shuffle(dims);
  return dims;
}

/// For chains that are aimed at loops, since compilers unroll a short dimension.
std::optional<int64_t> preferred_long_dim(Draft& draft) {
  constexpr int64_t least_looped_length = 8;
  if (!draft.channel_dim || draft.random().chance(0.25)) return std::nullopt;
  for (const int64_t d : shuffled_dims(draft)) {
    if (d != *draft.channel_dim && draft.self.shape[d].least() >= least_looped_length) return d;
  }
  return std::nullopt;
}

Drawn dim(Draft& draft) {
  const int rank = std::max(draft.self.rank(), 1);
  const std::optional<int64_t> preferred = preferred_long_dim(draft);
  draft.dim = static_cast<int>(preferred ? *preferred : draft.random().between(0, rank - 1));
  return {draft.from_either_end(draft.dim, rank)};
}

int other_dim(Draft& draft) {
  const int rank = draft.self.rank();
  return static_cast<int>((draft.dim + draft.random().between(1, rank - 1)) % rank);
}

Drawn dims(Draft& draft) {
  std::vector<int64_t> chosen = shuffled_dims(draft);
  chosen.resize(draft.random().chance(0.6) ? 1 : draft.random().between(1, draft.self.rank()));
  if (const std::optional<int64_t> preferred = preferred_long_dim(draft)) chosen = {*preferred};
  draft.dim_count = static_cast<int>(chosen.size());
  Argument::List list;
  for (int64_t d : chosen) list.push_back(draft.from_either_end(d, draft.self.rank()));
  return {{std::move(list)}};
}

Drawn position(Draft& draft) {
  const int64_t length = draft.length().least();
  if (length == 0) return {};
  draft.region.erase(draft.region.begin() + draft.dim);
  return {draft.from_either_end(draft.random().between(0, length - 1), length)};
}

Drawn slice_bounds(Draft& draft) {
  Random& random = draft.random();
  const int64_t least = draft.length().least();
  // Bounds are clamped, so they may lie beyond either end, and in the wrong order.
  const auto anywhere = [&] { return Argument{random.between(-least - 2, least + 2)}; };
  if (random.chance(0.1)) return {anywhere(), anywhere(), {random.between(1, 3)}};
  const int64_t start = random.chance(0.4) ? 0 : random.between(0, least - 1);
  const int64_t cut = random.chance(0.4) ? 0 : random.between(0, least - start - 1);
  const int64_t step = random.pick({1, 1, 1, 2, 3});
  // Counted from the end, the bound follows a length that changes between calls.
  const bool from_end = cut == 0 || random.chance(0.5);
  for (int64_t& length : draft.region[draft.dim].lengths) {
    length = ((from_end ? length : least) - cut - start + step - 1) / step;
  }
  Argument end{from_end ? -cut : least - cut};
  if (cut == 0)
    end = random.chance(0.5) ? Argument{} : Argument{std::numeric_limits<int64_t>::max()};
  return {{start}, end, {step}};
}

Drawn span(Draft& draft) {
  const int64_t length = draft.length().least();
  const int64_t start = draft.random().between(0, length - 1);
  return {{start}, {draft.random().between(std::min<int64_t>(1, length), length - start)}};
}

Drawn partition(Draft& draft) {
  if (!draft.length().is_fixed()) return {};
  std::vector<int64_t> lengths = {draft.length().least()};
  for (int64_t cuts = draft.random().between(1, 2); cuts > 0 && lengths.back() > 1; --cuts) {
    const int64_t part = draft.random().between(1, lengths.back() - 1);
    lengths.back() -= part;
    lengths.push_back(part);
  }
  return {integer_list(lengths)};
}

Drawn diagonal(Draft& draft) {
  dim(draft);
  const int other = other_dim(draft);
  const int64_t offset = draft.random().pick({0, 0, 1, -1, 2});
  Extent length;
  for (size_t call = 0; call < max_grown_calls; ++call) {
    const int64_t rows = draft.length().lengths[call] + std::min<int64_t>(offset, 0);
    const int64_t columns = draft.self.shape[other].lengths[call] - std::max<int64_t>(offset, 0);
    length.lengths[call] = std::max<int64_t>(0, std::min(rows, columns));
  }
  draft.region.erase(draft.region.begin() + std::max(draft.dim, other));
  draft.region.erase(draft.region.begin() + std::min(draft.dim, other));
  draft.region.push_back(length);
  return {{offset}, {int64_t{draft.dim}}, {int64_t{other}}};
}

/// Merges, splits or swaps some lengths. A merged length that changes between calls is left to -1.
Drawn reshape(Draft& draft) {
  Random& random = draft.random();
  Extents shape = draft.self.shape;
  const int64_t at = random.between(0, std::ssize(shape) - 1);
  std::optional<int64_t> inferred;
  const double kind = random.unit();
  if (shape.size() >= 2 && kind < 0.4) {
    const int64_t first = std::min(at, std::ssize(shape) - 2);
    if (!shape[first].is_fixed() || !shape[first + 1].is_fixed() || random.chance(0.5))
      inferred = first;
    shape[first] = shape[first].least() * shape[first + 1].least();
    shape.erase(shape.begin() + first + 1);
  } else if (!shape.empty() && shape[at].is_fixed() && kind < 0.8) {
    int64_t factor = random.between(2, 8);
    while (shape[at].least() % factor != 0) --factor;
    shape[at] = shape[at].least() / factor;
    shape.insert(shape.begin() + at + random.between(0, 1), factor);
  } else if (random.chance(0.5)) {
    random.shuffle(shape);
  } else {
    shape.insert(shape.begin() + random.between(0, std::ssize(shape)), 1);
  }
  Drawn drawn = draft.lengths(shape);
  if (inferred && !drawn.empty())
    std::get<Argument::List>(drawn[0].value)[*inferred] = {int64_t{-1}};
  return drawn;
}

/// A length to expand to: one that a tensor has, or one that comes in as an argument.
Argument expanded_length(Draft& draft) {
  const Extent extent = draw_extent(draft.builder, 9);
  if (std::optional<Argument> known = draft.builder.length_of(extent)) return *known;
  if (!draft.builder.palette().has(Feature::Scalars)) return {extent.lengths[0]};
  return variable(
      draft.builder.add_input([&](size_t call) { return Argument{extent.lengths[call]}; }));
}

Drawn expansion(Draft& draft) {
  Argument::List list;
  const bool has_unit = std::ranges::count(draft.self.shape, Extent(1)) != 0;
  if (!has_unit || draft.random().chance(0.3)) list.push_back(expanded_length(draft));
  for (const Extent& extent : draft.self.shape) {
    const bool is_written_out = extent.is_fixed() && draft.random().chance(0.6);
    list.push_back(extent == Extent(1) ? expanded_length(draft)
                                       : Argument{is_written_out ? extent.least() : -1});
  }
  return {{std::move(list)}};
}

Drawn integers(Draft& draft, int64_t count, std::initializer_list<int64_t> choices) {
  std::vector<int64_t> values(count);
  for (int64_t& value : values) value = draft.random().pick(choices);
  return {integer_list(values)};
}

/// Only where eager's layout is the plain one: nothing else is promised of an intermediate's
/// storage.
Drawn restride(Draft& draft) {
  const Extents& shape = draft.self.shape;
  if (!draft.self.is_contiguous) return {};
  int64_t room = 1;
  for (const Extent& extent : shape) room *= extent.least();
  Shape sizes;
  Shape strides;
  for (int64_t rank = draft.random().between(1, 3); rank > 0 && room > 1; --rank) {
    strides.push_back(draft.random().between(1, std::min<int64_t>(room - 1, 9)));
    sizes.push_back(
        draft.random().between(2, std::min<int64_t>((room - 1) / strides.back() + 1, 9)));
    room -= (sizes.back() - 1) * strides.back();
  }
  if (room < 1) return {};
  return {integer_list(sizes), integer_list(strides), {draft.random().between(0, room - 1)}};
}

Drawn own_length(Draft& draft) {
  const std::optional<Argument> length =
      draft.builder.length_of(draft.random().pick(draft.self.shape));
  return length ? Drawn{*length} : Drawn{};
}

}  // namespace

std::optional<Drawn> draw_geometry(Draft& draft, const Slot& slot) {
  using enum ArgumentKind;
  Random& random = draft.random();
  const int rank = draft.self.rank();
  switch (slot.kind) {
    case Dim: return dim(draft);
    case OtherDim: return Drawn{draft.from_either_end(other_dim(draft), rank)};
    case NewDim: return Drawn{draft.from_either_end(random.between(0, rank), rank + 1)};
    case Dims: return dims(draft);
    case Position: return position(draft);
    case Count: return Drawn{{random.between(1, draft.length().least())}};
    case SliceBounds: return slice_bounds(draft);
    case Span: return span(draft);
    case Partition: return partition(draft);
    case DiagonalOf: return diagonal(draft);
    case Permutation: return Drawn{integer_list(shuffled_dims(draft))};
    case Reshape: return reshape(draft);
    case Expansion: return expansion(draft);
    case Repeats: return integers(draft, rank + random.pick({0, 0, 1}), {1, 1, 1, 2, 2, 3});
    case Shifts: return integers(draft, draft.dim_count, {1, -1, 2, -3, 0, 9});
    case Padding:
      return integers(draft, 2 * random.between(1, std::min(rank, 3)),
                      {0, 0, 0, 1, 1, 2, 3, -1, 7});
    case Restride: return restride(draft);
    case OwnShape: return draft.lengths(draft.self.shape);
    case OwnLength: return own_length(draft);
    default: return std::nullopt;
  }
}

}  // namespace strain
