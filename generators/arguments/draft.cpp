#include "generators/arguments/draft.h"

#include "generators/tangles.h"

namespace strain {
namespace {

constexpr double optional_share = 0.35;

/// These fit the region, which later slots may still narrow.
bool is_drawn_last(const Slot& slot) {
  return slot.kind == ArgumentKind::Region || slot.kind == ArgumentKind::Addend;
}

Drawn draw_slot(Draft& draft, const Slot& slot) {
  for (const auto drawer : {draw_value, draw_geometry, draw_indices, draw_layer_part}) {
    if (std::optional<Drawn> drawn = drawer(draft, slot)) return std::move(*drawn);
  }
  throw std::logic_error("an argument kind has no drawer");
}

}  // namespace

Drawn drawn_from(const std::optional<Tensor>& tensor) {
  return tensor ? Drawn{variable(tensor->name)} : Drawn{};
}

Drawn Draft::tensor(DType dtype, const Extents& shape, Domain domain, const TensorFilter& fits) {
  const auto suits = [&](const Tensor& other) { return lies_in(other, domain) && fits(other); };
  std::optional<Tensor> found;
  if (prefers_aliases) {
    found = pick_tensor(builder, [&](const Tensor& other) {
      return other.storage == self.storage && other.name != self.name && suits(other);
    });
  }
  const bool is_tangled = builder.palette().has(Feature::Tangles);
  if (!found && random().chance(is_tangled ? 0.9 : 0.7)) {
    const bool may_repeat = random().chance(0.2);
    found = pick_tensor(builder, [&](const Tensor& other) {
      return (may_repeat || other.name != self.name) && suits(other);
    });
    if (!found && is_tangled && domain == Domain::Any && random().chance(0.7))
      found = carve(builder, dtype, shape);
  }
  return drawn_from(found ? found : new_tensor(builder, dtype, shape, domain));
}

Drawn Draft::tensor(DType dtype, const Extents& shape, Domain domain) {
  return tensor(dtype, shape, domain,
                [&](const Tensor& other) { return other.dtype == dtype && other.shape == shape; });
}

Drawn Draft::lengths(const Extents& extents) {
  Argument::List list;
  for (const Extent& extent : extents) {
    std::optional<Argument> length = builder.length_of(extent);
    if (!length) return {};
    list.push_back(std::move(*length));
  }
  return {{std::move(list)}};
}

Argument Draft::from_either_end(int64_t value, int64_t count) const {
  return {random().chance(0.3) ? value - count : value};
}

std::optional<Statement> draw_statement(Draft& draft) {
  const std::vector<Slot>& slots = draft.row.slots;
  std::vector<Drawn> drawn(slots.size());
  for (const bool last : {false, true}) {
    for (size_t i = 0; i < slots.size(); ++i) {
      if (is_drawn_last(slots[i]) != last) continue;
      if (slots[i].optional && !draft.random().chance(optional_share)) continue;
      drawn[i] = draw_slot(draft, slots[i]);
      if (drawn[i].empty()) return std::nullopt;
    }
  }
  Statement statement{.op = std::string(draft.row.name)};
  for (size_t i = 0; i < slots.size(); ++i) {
    for (Argument& argument : drawn[i]) {
      if (slots[i].keyword.empty()) {
        statement.arguments.push_back(std::move(argument));
      } else {
        statement.keywords.push_back({std::string(slots[i].keyword), std::move(argument)});
      }
    }
  }
  return statement;
}

}  // namespace strain
