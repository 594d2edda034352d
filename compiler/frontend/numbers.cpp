#include "compiler/frontend/numbers.h"

#include <algorithm>
#include <map>

#include "compiler/errors.h"
#include "compiler/frontend/operation.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

bool is_read(const Operand& number) { return number.is<Real>() && number.get_if<Real>()->is_read; }

Index as_integer(const Operand& number) {
  if (const auto* flag = number.get_if<bool>()) return *flag ? 1 : 0;
  require(number.is<Index>(), "arithmetic is applied to something that is not a number");
  return *number.get_if<Index>();
}

Index integer_arithmetic(Trace& trace, std::string_view op, const Index& left, const Index& right) {
  if (op == "add") return left + right;
  if (op == "sub") return left - right;
  if (op == "mul") return left * right;
  if (op == "neg") return -left;
  if (trace.assume.less(0, right)) return floor_div(left, right);
  require(trace.assume.less(right, 0), "division by zero");
  return floor_div(-left, -right);
}

Real real_arithmetic(Trace& trace, const BuiltinRow& row, const Operand::List& numbers) {
  Real result;
  std::vector<Number> values;
  for (const Operand& number : numbers) {
    const auto* real = number.get_if<Real>();
    // A float remembers only the float arguments that it comes from, so integers are fixed.
    values.push_back(real == nullptr ? trace.fix(number) : real->value);
    for (const int source : real == nullptr ? std::vector<int>() : real->sources) {
      if (std::ranges::count(result.sources, source) == 0) result.sources.push_back(source);
    }
  }
  result.value = as_double(row.compute(values));
  if (result.sources.empty()) return result;

  const Expr a = cast(trace.read(numbers.front()), DType::F64);
  const Expr b = cast(trace.read(numbers.back()), DType::F64);
  if (row.name == "neg") {
    result.node = -a;
  } else if (row.name == "mul") {
    result.node = a * b;
  } else {
    result.node = row.name == "add" ? a + b : a - b;
  }
  return result;
}

/// By the operator of the same meaning, on tensors without dimensions.
Operand compute_in_kernels(Trace& trace, const BuiltinRow& row, const Operand::List& numbers) {
  static const std::map<std::string_view, std::string_view> other_names = {
      {"floordiv", "floor_divide"},
      {"truediv", "true_divide"},
      {"mod", "remainder"},
      {"min", "minimum"},
      {"max", "maximum"},
      {"int", "trunc"},
      {"float", "alias"}};
  const std::string_view op = other_names.contains(row.name) ? other_names.at(row.name) : row.name;
  const auto is_float = [](const Operand& number) { return is_floating(number.dtype()); };
  const bool has_float = std::ranges::any_of(numbers, is_float);
  const bool rounds = op == "trunc" || op == "floor" || op == "ceil" || op == "round";
  const bool chooses = op == "minimum" || op == "maximum";
  if (op == "round" && numbers.size() > 1)
    throw Unsupported("round to digits, of a tensor's element");
  if ((chooses && numbers.front().dtype() != numbers.back().dtype()) ||
      (op == "pow" && row.space != "math" && !has_float &&
       (is_read(numbers[1]) || as_double(trace.fix(numbers[1])) < 0)))
    throw Unsupported("a number whose type depends on a tensor's element");

  const bool is_real =
      has_float || (row.space == "math" && !rounds) || op == "true_divide" || op == "alias";
  Operand::List tensors;
  for (const Operand& number : numbers) {
    const DType dtype = chooses ? number.dtype() : is_real ? DType::F64 : DType::I64;
    tensors.emplace_back(trace.define(cast(trace.read(number), dtype)));
  }
  const Expr result = trace.read(call(Operation(trace, {}), op, tensors));
  return Real{.node = rounds ? cast(result, DType::I64) : result, .is_read = true};
}

}  // namespace

Operand read_number(Trace& trace, const Operand& tensor) {
  const auto* whole = tensor.get_if<Tensor>();
  require(whole != nullptr && trace.assume.equal(product(whole->shape()), 1),
          "item needs a tensor of one element");
  const DType dtype = whole->dtype;
  const Expr element = trace.read(whole->with({{}, {}, whole->layout.offset}));
  return Real{.node = cast(element, is_floating(dtype)  ? DType::F64
                                    : is_integer(dtype) ? DType::I64
                                                        : dtype),
              .is_read = true};
}

Operand compute(Trace& trace, const BuiltinRow& row, const Operand::List& numbers) {
  require(numbers.size() >= row.least_arguments && numbers.size() <= row.most_arguments,
          "arithmetic has the wrong number of arguments");
  if (std::ranges::any_of(numbers, is_read)) return compute_in_kernels(trace, row, numbers);
  const bool has_float = std::ranges::any_of(numbers, &Operand::is<Real>);
  if (row.space.empty() && !has_float)
    return integer_arithmetic(trace, row.name, as_integer(numbers.front()),
                              as_integer(numbers.back()));
  if (row.space.empty() && row.name != "floordiv") return real_arithmetic(trace, row, numbers);
  std::vector<Number> values;
  for (const Operand& number : numbers) values.push_back(trace.fix(number));
  return std::visit([](auto value) { return Operand(value); }, row.compute(values));
}

}  // namespace strain::compiler
