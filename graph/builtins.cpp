#include "graph/builtins.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace strain {
namespace {

int64_t integer_arithmetic(std::string_view op, int64_t left, int64_t right) {
  int64_t result = 0;
  bool overflow = false;
  if (op == "add") {
    overflow = __builtin_add_overflow(left, right, &result);
  } else if (op == "sub") {
    overflow = __builtin_sub_overflow(left, right, &result);
  } else if (op == "mul") {
    overflow = __builtin_mul_overflow(left, right, &result);
  } else if (op == "neg" || right == -1) {
    overflow = __builtin_sub_overflow(int64_t{0}, left, &result);
  } else {
    result = left / right - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
  }
  if (overflow) throw InputError(fmt::format("the result of {} does not fit in 64 bits", op));
  return result;
}

double float_arithmetic(std::string_view op, double left, double right) {
  if (op == "add") return left + right;
  if (op == "sub") return left - right;
  if (op == "mul") return left * right;
  if (op == "neg") return -left;
  // As Python does it: floor(left / right) would make 1 // 0.1 ten.
  const double remainder = std::fmod(left, right);
  const double quotient = std::round((left - remainder) / right);
  return remainder != 0 && (remainder < 0) != (right < 0) ? quotient - 1 : quotient;
}

void append_elements(const Argument& data, size_t depth, const Recording& constant, Bytes& bytes) {
  const auto* list = data.get_if<Argument::List>();
  const bool wants_list = depth < constant.shape.size();
  if ((list != nullptr) != wants_list ||
      (wants_list && std::ssize(*list) != constant.shape[depth])) {
    throw InputError("the lists of a tensor must have equal lengths and depths", data.location);
  }
  if (wants_list) {
    for (const Argument& item : *list) append_elements(item, depth + 1, constant, bytes);
    return;
  }
  const size_t end = bytes.size();
  bytes.resize(end + size_of(constant.dtype));
  store_element(constant.dtype, &bytes[end], element_of(data, constant.dtype));
}

}  // namespace

std::optional<Builtin> builtin_of(const Statement& statement) {
  if (!statement.overload.empty()) return std::nullopt;
  const std::string& op = statement.op;
  if (op == "size") return Builtin::Size;
  if (op == "data") return Builtin::Data;
  if (op == "tensor") return Builtin::Tensor;
  if (op == "graph_break") return Builtin::GraphBreak;
  if (op == "opaque") return Builtin::Opaque;
  if (op == "add" || op == "sub" || op == "mul" || op == "floordiv" || op == "neg") {
    return Builtin::Arithmetic;
  }
  return std::nullopt;
}

Number apply_arithmetic(std::string_view op, Number left, Number right) {
  if (op == "neg") right = int64_t{0};
  if (op == "floordiv" && as_double(right) == 0) throw InputError("division by zero");
  if (std::holds_alternative<double>(left) || std::holds_alternative<double>(right)) {
    return float_arithmetic(op, as_double(left), as_double(right));
  }
  const auto integer = [](auto value) { return static_cast<int64_t>(value); };
  return integer_arithmetic(op, std::visit(integer, left), std::visit(integer, right));
}

Recording constant_of(const Statement& statement) {
  const Argument* data = statement.find(0, "data");
  const Argument* dtype = statement.find(1, "dtype");
  if (data == nullptr || dtype == nullptr || !dtype->is<DType>() ||
      statement.arguments.size() + statement.keywords.size() != 2) {
    throw InputError("a constant is written tensor(values, dtype)", statement.location);
  }
  Recording constant{*dtype->get_if<DType>(), {}, {}};
  for (const Argument* level = data; const auto* list = level->get_if<Argument::List>();) {
    constant.shape.push_back(std::ssize(*list));
    if (list->empty()) break;
    level = &list->front();
  }
  Bytes bytes;
  append_elements(*data, 0, constant, bytes);
  constant.bytes = std::move(bytes);
  return constant;
}

std::optional<Number> number_of(const Argument& argument) {
  if (const auto* flag = argument.get_if<bool>()) return *flag;
  if (const auto* integer = argument.get_if<int64_t>()) return *integer;
  if (const auto* real = argument.get_if<double>()) return *real;
  return std::nullopt;
}

Number element_of(const Argument& argument, DType dtype) {
  std::optional<Number> number = number_of(argument);
  if (!number) throw InputError("expected a number", argument.location);
  if (is_floating(dtype) || argument.is<bool>()) return *number;
  if (const auto* real = argument.get_if<double>()) {
    if (std::trunc(*real) != *real || std::fabs(*real) >= 0x1p63) {
      throw InputError(fmt::format("{} is not a value of {}", *real, name_of(dtype)),
                       argument.location);
    }
    number = static_cast<int64_t>(*real);
  }
  const int64_t integer = std::get<int64_t>(*number);
  if (integer < lowest_integer(dtype) || integer > highest_integer(dtype)) {
    throw InputError(fmt::format("{} does not fit in {}", integer, name_of(dtype)),
                     argument.location);
  }
  return integer;
}

}  // namespace strain
