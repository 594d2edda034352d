// Python's arithmetic on sizes, arguments and elements, and operators that take what it gives.
#include <algorithm>
#include <cmath>

#include "generators/growth.h"
#include "generators/operands.h"
#include "graph/builtins.h"

namespace strain {
namespace {

constexpr double tame_number = 1e4;

std::optional<Argument> try_number(Builder& builder, Statement statement) {
  const auto names = builder.try_add(std::move(statement));
  if (!names || names->size() != 1) return std::nullopt;
  const std::vector<Number> values = builder.numbers_of(names->front());
  const auto is_tame = [](Number value) { return std::fabs(as_double(value)) <= tame_number; };
  if (values.empty() || !std::ranges::all_of(values, is_tame)) return std::nullopt;
  return variable(names->front());
}

Argument draw_literal(Random& random) {
  if (random.chance(0.35)) return {random.pick({0.5, 0.9, -1.5, 2.0, 2.5, 0.1})};
  return {random.pick<int64_t>({2, 2, 3, 4, 5, 7, 10, -1, -2, -3, 0, 1})};
}

std::optional<Argument> draw_source(Builder& builder, const Tensor& tensor) {
  Random& random = builder.random();
  const Argument self = variable(tensor.name);
  if (tensor.rank() > 0 && random.chance(0.5))
    return try_number(builder,
                      {.op = "size", .arguments = {self, {random.between(0, tensor.rank() - 1)}}});
  if (random.chance(0.6)) {
    const bool is_float = random.chance(0.5);
    return variable(builder.add_input([&](size_t) {
      const int64_t whole = random.between(-9, 25);
      return is_float ? Argument{static_cast<double>(whole) / 4} : Argument{whole};
    }));
  }
  const auto one = builder.try_add({.op = random.pick({"max", "min", "sum"}), .arguments = {self}});
  if (!one) return std::nullopt;
  return try_number(builder, {.op = "item", .arguments = {variable(one->front())}});
}

std::optional<Argument> draw_step(Builder& builder, const std::vector<Argument>& earlier) {
  Random& random = builder.random();
  std::vector<const BuiltinRow*> rows;
  for (const BuiltinRow& row : builtin_table()) {
    // Programs use Python's own operators far more than `math`.
    if (row.builtin == Builtin::Arithmetic)
      rows.insert(rows.end(), row.space == "math" ? 1 : 2, &row);
  }
  const BuiltinRow& row = *random.pick(rows);
  Statement statement{
      .op = std::string(row.name), .arguments = {earlier.back()}, .space = std::string(row.space)};
  if (row.least_arguments == 2) {
    statement.arguments.push_back(random.chance(0.3) ? random.pick(earlier) : draw_literal(random));
    if (random.chance(0.3)) std::swap(statement.arguments[0], statement.arguments[1]);
  } else if (row.most_arguments == 2 && random.chance(0.6)) {
    statement.arguments.push_back({random.pick<int64_t>({-1, 0, 1, 2})});
  }
  return try_number(builder, std::move(statement));
}

Statement draw_use(Builder& builder, const Tensor& tensor, const Argument& number) {
  Random& random = builder.random();
  const Argument self = variable(tensor.name);
  const auto is_integer = [](Number value) { return std::holds_alternative<int64_t>(value); };
  if (tensor.rank() > 0 && random.chance(0.35) &&
      std::ranges::all_of(builder.numbers_of(number.get_if<Name>()->text), is_integer)) {
    const Argument dim{random.between(0, tensor.rank() - 1)};
    const Argument listed{Argument::List{number}};
    return random.pick<Statement>(
        {{.op = "slice", .arguments = {self, dim, {}, number}},
         {.op = "slice", .arguments = {self, dim, number}},
         {.op = "select", .arguments = {self, dim, number}},
         {.op = "roll", .arguments = {self, listed, {Argument::List{dim}}}},
         {.op = "new_ones", .arguments = {self, listed}},
         {.op = "arange", .arguments = {number}}});
  }
  return {.op = random.pick(
              {"add", "add", "mul", "mul", "div", "rsub", "lt", "clamp_min", "full_like"}),
          .arguments = {self, number}};
}

bool try_arithmetic(Builder& builder) {
  Random& random = builder.random();
  const std::optional<Tensor> tensor = pick_tensor(builder, [](const Tensor&) { return true; });
  std::vector<Argument> numbers;
  for (int64_t left = random.pick({1, 1, 2}); tensor && left > 0; --left) {
    if (const std::optional<Argument> source = draw_source(builder, *tensor))
      numbers.push_back(*source);
  }
  if (numbers.empty()) return false;
  for (int64_t left = random.between(1, 4); left > 0; --left) {
    const std::optional<Argument> next = draw_step(builder, numbers);
    if (!next) return false;
    numbers.push_back(*next);
    // Programs seldom calculate with what a comparison gives.
    const Number value = builder.numbers_of(next->get_if<Name>()->text).front();
    if (std::holds_alternative<bool>(value) && random.chance(0.9)) break;
  }
  const auto try_use = [&](const Argument& number) {
    Statement use = draw_use(builder, *tensor, number);
    return builder.palette().allows(use.op) && builder.try_add(std::move(use));
  };
  return try_use(numbers.back()) && (random.chance(0.6) || try_use(random.pick(numbers)));
}

}  // namespace

bool add_arithmetic(Builder& builder) {
  const Builder::Mark mark = builder.mark();
  const bool is_added = try_arithmetic(builder);
  if (!is_added) builder.roll_back(mark);
  return is_added;
}

}  // namespace strain
