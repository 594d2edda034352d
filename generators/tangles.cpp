#include "generators/tangles.h"

#include <algorithm>
#include <utility>

#include "generators/growth.h"
#include "generators/operands.h"

namespace strain {
namespace {

/// Loops stay short, and so do the kernels.
constexpr int64_t longest_side = 9;
/// Compilers remove these, and so turn a copy into an alias.
constexpr double no_op_share = 0.1;
constexpr int tries_on_a_view = 4;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

bool holds(const Extents& whole, const Extents& part) {
  return part.size() <= whole.size() &&
         std::equal(part.rbegin(), part.rend(), whole.rbegin(), [](const auto& a, const auto& b) {
           return a == b || (a.is_fixed() && a.least() <= b.least());
         });
}

/// Drops the first dimension, or else shortens one that is too long.
Statement next_cut(const Tensor& from, const Extents& shape, Random& random) {
  const Argument self = variable(from.name);
  if (from.shape.size() > shape.size()) {
    return {.op = "select",
            .arguments = {self, {int64_t{0}}, {random.between(0, from.shape[0].least() - 1)}}};
  }
  const int64_t dim = std::ranges::mismatch(from.shape, shape).in1 - from.shape.begin();
  const int64_t start = random.between(0, from.shape[dim].least() - shape[dim].least());
  return {.op = "slice", .arguments = {self, {dim}, {start}, {start + shape[dim].least()}}};
}

/// Not an index or a mask. The first has equal lengths, so that most of its views fit each other.
std::optional<Tensor> choose_data(Builder& builder) {
  if (!builder.tensors().empty()) {
    const DType dtype = builder.tensors().front().dtype;
    return pick_tensor(builder, [&](const Tensor& tensor) { return tensor.dtype == dtype; });
  }
  Random& random = builder.random();
  const std::optional<DType> dtype = builder.palette().draw_dtype(DTypes::Any, random);
  const Extents shape(random.pick({1, 2, 2, 2, 3}), draw_extent(builder, longest_side));
  return new_tensor(builder, *dtype, shape, Domain::Any);
}

std::optional<std::string> add_step(Builder& builder, const std::string& self) {
  if (builder.random().chance(no_op_share)) return add_no_op(builder, self);
  return add_operator(builder, builder.palette().draw_operator(builder.random()), {self});
}

bool ends_in_a_view(const Builder& builder) {
  const Operator* row = find_operator(builder.graph().statements.back().op);
  return row != nullptr && row->family == Family::View;
}

}  // namespace

double weight_in_a_tangle(const Operator& row) {
  const std::string_view name = row.name;
  if (name == "copy_") return 5;
  if (is_among(name, {"add", "index_put", "slice", "select"})) return 4;
  if (is_among(name, {"mul", "fill_", "flip", "transpose", "view", "cat", "slice_scatter"}))
    return 2;
  if (is_among(name, {"sub", "neg", "where", "masked_fill", "zero_", "roll", "tril", "clone",
                      "select_scatter", "diagonal_scatter", "constant_pad_nd"}))
    return 1;
  if (is_among(name, {"sum", "cumsum", "argmax", "sort", "matmul", "addmm", "zeros_like"}))
    return 0.4;
  switch (row.family) {
    case Family::View: return name.ends_with("_copy") ? 0.1 : 0.7;
    case Family::Index: return 0.8;
    case Family::Foreach:
    case Family::Cast: return 0.4;
    case Family::Move: return 0.05;
    default: return 0.01;
  }
}

void add_to_tangle(Builder& builder, int max_operators) {
  const Builder::Mark mark = builder.mark();
  const int most = operator_count(builder.graph()) + max_operators;
  const std::optional<Tensor> self = choose_data(builder);
  std::optional<std::string> result = self ? add_step(builder, self->name) : std::nullopt;
  // A view does nothing until it is read or written.
  while (result && ends_in_a_view(builder) && operator_count(builder.graph()) < most) {
    const std::string view = *std::exchange(result, std::nullopt);
    for (int tries = tries_on_a_view; tries > 0 && !result; --tries)
      result = add_step(builder, view);
  }
  if (!result || operator_count(builder.graph()) > most) builder.roll_back(mark);
}

std::optional<Tensor> carve(Builder& builder, DType dtype, const Extents& shape) {
  const Builder::Mark mark = builder.mark();
  std::optional<Tensor> piece = pick_tensor(builder, [&](const Tensor& whole) {
    return whole.dtype == dtype && holds(whole.shape, shape);
  });
  while (piece && piece->shape != shape) {
    Statement cut = next_cut(*piece, shape, builder.random());
    const auto names =
        builder.palette().allows(cut.op) ? builder.try_add(std::move(cut)) : std::nullopt;
    piece = names ? std::optional(*builder.find(names->front())) : std::nullopt;
  }
  if (!piece) builder.roll_back(mark);
  return piece;
}

}  // namespace strain
