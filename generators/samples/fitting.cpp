#include "generators/samples/fitting.h"

#include <map>

#include "generators/growth.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr double own_shapes_share = 0.35;

std::vector<TensorSpec> tensors_of(const Graph& call) {
  std::vector<TensorSpec> tensors;
  for (const CallArgument& argument : call.calls[0].arguments)
    tensors.push_back(std::get<TensorSpec>(argument));
  return tensors;
}

Domain domain_of(const TensorSpec& tensor) {
  if (tensor.range.empty()) return Domain::Any;
  return tensor.range[1].is<double>() ? Domain::Probability : Domain::Positive;
}

/// Calls are learned in one dtype, and decompositions go wrong in the others.
DTypes draw_class_for(const TensorSpec& first, Random& random) {
  if (random.chance(0.4)) return DTypes::Any;
  return is_floating(first.dtype) ? DTypes::Floating : DTypes::Integral;
}

Extents shape_beside(const Tensor& self, const TensorSpec& first, const TensorSpec& other) {
  if (other.shape == first.shape) return self.shape;
  Extents shape;
  for (const int64_t length : other.shape) {
    const size_t d = std::ranges::find(first.shape, length) - first.shape.begin();
    const bool follows = length > 1 && d < std::min(first.shape.size(), self.shape.size());
    shape.push_back(follows ? self.shape[d] : Extent(length));
  }
  return shape;
}

Drawn draw_operand(Draft& draft, const TensorSpec& first, const TensorSpec& other) {
  if (!other.values.empty())
    return {variable(draft.builder.add_input([&](size_t) { return other; }))};
  const Palette& palette = draft.builder.palette();
  DType dtype = other.dtype == first.dtype ? draft.self.dtype : other.dtype;
  // Beyond the dtypes that the swarm favours, or it would mostly be self's again.
  if (const DType any = draft.random().pick(basic_dtypes);
      palette.has(Feature::Promotion) && palette.allows(any) && draft.random().chance(0.4))
    dtype = any;
  return draft.tensor(dtype, shape_beside(draft.self, first, other), domain_of(other));
}

}  // namespace

std::optional<Tensor> choose_self_for(Builder& builder, const Graph& call, const std::string& name,
                                      bool is_written) {
  const std::vector<TensorSpec> tensors = tensors_of(call);
  if (tensors.empty()) return name.empty() && !is_written ? std::optional(Tensor()) : std::nullopt;
  Random& random = builder.random();
  const TensorSpec& first = tensors.front();
  const DTypes dtypes = draw_class_for(first, random);
  const bool has_indices =
      std::ranges::any_of(tensors, [](const TensorSpec& one) { return !one.values.empty(); });
  if (name.empty() && (has_indices || random.chance(own_shapes_share))) {
    const std::optional<DType> dtype =
        first.dtype == DType::Bool ? first.dtype : builder.palette().draw_dtype(dtypes, random);
    if (!dtype) return std::nullopt;
    std::optional<Tensor> self =
        new_tensor(builder, *dtype, {first.shape.begin(), first.shape.end()}, domain_of(first));
    return self && (!is_written || self->is_writable) ? self : std::nullopt;
  }
  Operator row{.self = {dtypes}, .slots = {{ArgumentKind::Self, domain_of(first)}}};
  if (random.chance(0.5))
    row.self.min_rank = row.self.max_rank = static_cast<int>(first.shape.size());
  return choose_self(builder, row, name, is_written);
}

std::optional<Statement> fit_call(Draft& draft, const Graph& call) {
  const std::vector<TensorSpec> tensors = tensors_of(call);
  std::map<std::string, Argument> operands;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Drawn drawn =
        i == 0 ? drawn_from(draft.self) : draw_operand(draft, tensors[0], tensors[i]);
    if (drawn.empty()) return std::nullopt;
    operands[call.inputs[i]] = drawn[0];
  }
  const Palette& palette = draft.builder.palette();
  Statement statement = call.statements[0];
  for_each_argument(statement, [&](Argument& argument) {
    if (const auto* name = argument.get_if<Name>()) {
      argument = operands.at(name->text);
    } else if (const auto* dtype = argument.get_if<DType>();
               dtype != nullptr && (!palette.allows(*dtype) || draft.random().chance(0.5))) {
      argument = {*palette.draw_dtype(DTypes::Any, draft.random())};
    }
  });
  return statement;
}

}  // namespace strain
