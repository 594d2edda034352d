#include "generators/arguments/draft.h"
#include "generators/growth.h"
#include "generators/mutation/nudge.h"
#include "generators/samples/calls.h"
#include "generators/samples/fitting.h"

namespace strain {
namespace {

/// The statements in which a literal gets a rare value. A learned call has no other variety.
constexpr double nudged_share = 0.08;
constexpr double nudged_share_of_learned = 0.3;
/// Those that lose their last argument. Eager refuses the ones that needed it.
constexpr double shortened_share = 0.05;

void vary_arguments(Builder& builder, Statement& statement, bool is_learned) {
  Random& random = builder.random();
  if (random.chance(is_learned ? nudged_share_of_learned : nudged_share))
    nudge_a_literal(statement, builder.palette(), random);
  if (!random.chance(shortened_share)) return;
  if (!statement.keywords.empty()) {
    statement.keywords.pop_back();
  } else if (statement.arguments.size() > 1) {
    statement.arguments.pop_back();
  }
}

Domain domain_of_self(const Operator& row) {
  const auto slot = std::ranges::find(row.slots, ArgumentKind::Self, &Slot::kind);
  return slot == row.slots.end() ? Domain::Any : slot->domain;
}

/// Its kernel, and its result's strides, depend on where its operand has the channels.
bool has_layout_rules(const Operator& row) {
  return row.family == Family::Convolution || row.family == Family::Pool ||
         row.family == Family::Interpolation || row.family == Family::Norm;
}

bool always_writes(const Operator& row) { return without_in_place_suffix(row.name) != row.name; }

bool has_in_place_form(const Builder& builder, const Operator& row) {
  const std::string name = std::string(row.name) + "_";
  const ArgumentKind first = row.slots.empty() ? ArgumentKind::Self : row.slots.front().kind;
  return (first == ArgumentKind::Self || first == ArgumentKind::Twins) &&
         builder.palette().allows(name) && is_aten_operator(name);
}

bool draws_in_place(Builder& builder, const Operator& row) {
  if (!builder.palette().has(Feature::Mutation)) return false;
  // Autograd refuses most writes to what it has saved, and only says so at the very end.
  const double share = builder.palette().has(Feature::Gradients) ? 0.1 : 0.35;
  if (row.family == Family::View) return builder.random().chance(share / 3);
  return builder.random().chance(builder.palette().has(Feature::Tangles) ? 0.6 : share);
}

std::optional<std::string> first_usable(const Builder& builder,
                                        const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (builder.find(name) != nullptr) return name;
  }
  return std::nullopt;
}

/// Undoing a write means starting over, so the plain form is tried first, to see whether it suits.
std::optional<Tensor> try_out(Builder& builder, const Statement& statement) {
  const Builder::Mark mark = builder.mark();
  const auto names = builder.try_add(statement);
  const Tensor* result = names && !names->empty() ? builder.find(names->front()) : nullptr;
  std::optional<Tensor> copy = result != nullptr ? std::optional(*result) : std::nullopt;
  builder.roll_back(mark);
  return copy;
}

bool make_in_place(Draft& draft, Statement& statement) {
  const std::optional<Tensor> result = try_out(draft.builder, statement);
  if (!result) return false;
  const Argument* written = statement.find(0, "self");
  if (written == nullptr || (written->is<Name>() && *written != variable(draft.self.name)))
    return false;
  statement.overload.clear();
  const bool fits = result->shape == draft.self.shape &&
                    (is_inexact(draft.self.dtype) || !is_inexact(result->dtype));
  statement.op += '_';
  return fits || draft.row.family == Family::View;
}

bool add_out_argument(Draft& draft, Statement& statement) {
  const std::optional<Tensor> result = try_out(draft.builder, statement);
  if (!result || result->requires_grad) return false;
  const Drawn out =
      draft.tensor(result->dtype, result->shape, Domain::Any, [&](const Tensor& other) {
        return other.dtype == result->dtype && other.shape == result->shape && other.is_writable;
      });
  statement.overload.clear();
  if (!out.empty()) statement.keywords.push_back({"out", out[0]});
  return !out.empty();
}

std::optional<std::string> try_operator(Builder& builder, const Operator& row,
                                        const OperatorRequest& request) {
  const bool converts = !always_writes(row) &&
                        (request.in_place ? *request.in_place : draws_in_place(builder, row)) &&
                        has_in_place_form(builder, row);
  const bool in_place = converts || always_writes(row);
  if (request.in_place ? in_place != *request.in_place
                       : in_place && !builder.palette().has(Feature::Mutation)) {
    return std::nullopt;
  }
  const std::optional<Graph> call =
      row.slots.empty() ? std::optional(draw_call(row, builder.random())) : std::nullopt;
  const std::optional<Tensor> self = call ? choose_self_for(builder, *call, request.self, in_place)
                                          : choose_self(builder, row, request.self, in_place);
  if (!self) return std::nullopt;

  Draft draft{builder, row, *self, in_place, request.prefers_aliases, request.channel_dim};
  std::optional<Statement> statement = call ? fit_call(draft, *call) : draw_statement(draft);
  if (!statement) return std::nullopt;
  vary_arguments(builder, *statement, call.has_value());
  if (converts && !make_in_place(draft, *statement)) return std::nullopt;
  const bool may_have_out = !in_place && row.family != Family::View && row.family != Family::Cast &&
                            row.family != Family::Random && builder.palette().has(Feature::Out);
  if (may_have_out && builder.random().chance(0.2) && !add_out_argument(draft, *statement))
    return std::nullopt;

  const auto names = builder.try_add(std::move(*statement));
  if (!names) return std::nullopt;
  return names->empty() ? self->name : first_usable(builder, *names);
}

}  // namespace

std::optional<Tensor> choose_self(Builder& builder, const Operator& row, const std::string& name,
                                  bool is_written) {
  const Domain domain = domain_of_self(row);
  const auto fits = [&](const Tensor& tensor) {
    return belongs_to(tensor.dtype, row.self.dtypes) && tensor.rank() >= row.self.min_rank &&
           tensor.rank() <= row.self.max_rank && lies_in(tensor, domain) &&
           (!is_written || tensor.is_writable) && (name.empty() || tensor.name == name);
  };
  Random& random = builder.random();
  std::optional<Tensor> self = pick_tensor(builder, fits);
  if (!name.empty()) return self;
  // Too many new inputs, and the graph falls apart into unrelated operators.
  const double new_share = self && !has_layout_rules(row) ? 0.04 : 0.3;
  if (!builder.tensors().empty() && !random.chance(new_share)) return self;

  const std::optional<DType> dtype = builder.palette().draw_dtype(row.self.dtypes, random);
  if (!dtype) return std::nullopt;
  const int rank = std::clamp(random.pick({0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4}),
                              row.self.min_rank, row.self.max_rank);
  self = new_tensor(builder, *dtype, draw_shape(builder, rank), domain, has_layout_rules(row));
  return self && (!is_written || self->is_writable) ? self : std::nullopt;
}

std::optional<std::string> add_operator(Builder& builder, const Operator& row,
                                        const OperatorRequest& request) {
  const Builder::Mark mark = builder.mark();
  std::optional<std::string> result = try_operator(builder, row, request);
  if (!result) builder.roll_back(mark);
  return result;
}

}  // namespace strain
