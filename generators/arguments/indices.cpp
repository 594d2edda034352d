// Arguments that are index tensors. Each leaves the shape of what it addresses in the region.
#include "generators/arguments/draft.h"

namespace strain {
namespace {

/// Computed indices, such as a sort's, are preferred to new inputs where they are in bounds.
Drawn indices(Draft& draft, const Extents& shape, const Extent& limit,
              std::optional<int> distinct) {
  std::optional<Tensor> found = pick_tensor(draft.builder, [&](const Tensor& other) {
    return other.dtype == DType::I64 && other.shape == shape && other.lowest >= 0 &&
           other.highest < static_cast<double>(limit.least());
  });
  if (!found || draft.random().chance(0.25))
    found = new_indices(draft.builder, shape, limit, distinct);
  return drawn_from(found);
}

/// Which of two writes to one element wins is not specified, so those operators get none.
std::optional<int> distinct_along(const Draft& draft, int dim) {
  return draft.row.hazard == Hazard::Duplicates ? std::optional(dim) : std::nullopt;
}

Extent index_count(Draft& draft, const Extent& limit) {
  if (draft.random().chance(0.35)) return limit;
  if (draft.row.hazard == Hazard::Duplicates) return draft.random().between(1, limit.least());
  return draw_extent(draft.builder, std::max<int64_t>(limit.most(), 9));
}

Drawn gather_index(Draft& draft) {
  draft.region[draft.dim] = index_count(draft, draft.length());
  if (Extent& other = draft.region[draft.random().between(0, draft.self.rank() - 1)];
      draft.random().chance(0.15)) {
    other = draft.random().between(1, other.least());
  }
  return indices(draft, draft.region, draft.length(), distinct_along(draft, draft.dim));
}

Drawn index_vector(Draft& draft) {
  draft.region[draft.dim] = index_count(draft, draft.length());
  return indices(draft, {draft.region[draft.dim]}, draft.length(), distinct_along(draft, 0));
}

/// x[:, i], x[i, j], x[i, :, j] and their like, or x[mask] where it is written to.
Drawn index_list(Draft& draft) {
  Random& random = draft.random();
  const Extents& shape = draft.self.shape;
  const int rank = draft.self.rank();
  draft.dim = static_cast<int>(random.between(0, rank - 1));
  // Reading by a mask would give a shape that depends on values.
  const bool is_mask = draft.row.hazard == Hazard::Duplicates && random.chance(0.25);
  Argument::List list(draft.dim);
  const auto masked = shape.begin() + draft.dim;
  const Drawn first =
      is_mask ? draft.tensor(DType::Bool, {masked, masked + random.between(1, rank - draft.dim)})
              : index_vector(draft);
  if (first.empty()) return {};
  list.push_back(first[0]);
  if (is_mask) draft.region.clear();
  if (is_mask || draft.dim + 1 == rank || !random.chance(0.5)) return {{std::move(list)}};

  const int other = static_cast<int>(random.between(draft.dim + 1, rank - 1));
  const Drawn second = indices(draft, {draft.region[draft.dim]}, shape[other], {});
  if (second.empty()) return {};
  list.resize(other);
  list.push_back(second[0]);
  Extents& region = draft.region;
  region.erase(region.begin() + other);
  // What indices that are not neighbours pick comes first.
  if (other > draft.dim + 1)
    std::rotate(region.begin(), region.begin() + draft.dim, region.begin() + draft.dim + 1);
  return {{std::move(list)}};
}

Drawn row_indices(Draft& draft) {
  Extents shape(draft.random().between(0, 2));
  for (Extent& extent : shape) extent = draw_extent(draft.builder, 9);
  return indices(draft, shape, draft.self.shape[0], {});
}

Drawn classes(Draft& draft) {
  draft.region.erase(draft.region.begin() + 1);
  return indices(draft, draft.region, draft.self.shape[1], {});
}

}  // namespace

std::optional<Drawn> draw_indices(Draft& draft, const Slot& slot) {
  switch (slot.kind) {
    case ArgumentKind::GatherIndex: return gather_index(draft);
    case ArgumentKind::IndexVector: return index_vector(draft);
    case ArgumentKind::IndexList: return index_list(draft);
    case ArgumentKind::RowIndices: return row_indices(draft);
    case ArgumentKind::Classes: return classes(draft);
    default: return std::nullopt;
  }
}

}  // namespace strain
