#include "graph/builtins.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/numbers.h"
#include "graph/spelling.h"

namespace strain {
namespace {

std::vector<BuiltinRow> own_rows() {
  using enum Builtin;
  using E = Extension;
  constexpr size_t any = BuiltinRow::any;
  const auto context = [](Builtin builtin, std::string_view name, std::string_view usage,
                          size_t arguments, Extension extension) {
    return BuiltinRow{builtin,   name, usage, arguments, arguments, 0,
                      extension, {},   {},    false,     true};
  };
  // clang-format off
  return {
      {Size, "size", "n = size(x, dim)", 2, 2},
      {Data, "data", "y = data(x)", 1, 1},
      {Tensor, "tensor", "tensor(values, dtype)", 0, 2, any, {}, {"data", "dtype"}},
      {GraphBreak, "graph_break", "graph_break()", 0, 0, 0},
      {Opaque, "opaque", "y = opaque(recorded, slope, operands...)", 2, any},
      {Kept, "kept", R"(y = kept(x, "class"))", 2, 2, 1, E::Spellings},
      context(NoGrad, "no_grad", "with no_grad():", 0, E::GradModes),
      context(InferenceMode, "inference_mode", "with inference_mode():", 0, E::GradModes),
      context(Autocast, "autocast", "with autocast(f16):, with bf16, or with None", 1, E::Autocast),
      {Cond, "cond", "cond(if_true, if_false, predicate, operands...)",
       1, any, any, E::ControlFlow, {}, {"if_true", "if_false"}},
      {WhileLoop, "while_loop", "while_loop(condition, body, carried...)",
       1, any, any, E::ControlFlow, {}, {"condition", "body"}},
      {Vmap, "vmap", "vmap(body, operands..., in_dims=[0, None], out_dims=0)",
       1, any, any, E::Transforms, {"in_dims", "out_dims"}, {"body"}},
      {Grad, "grad", "grad(loss, operands...)", 1, any, any, E::Transforms, {}, {"loss"}},
      {Jvp, "jvp", "jvp(body, operands..., tangents...)", 2, any, any, E::Transforms, {}, {"body"}},
      {Checkpoint, "checkpoint", "checkpoint(body, operands...)",
       0, any, any, E::Checkpoints, {}, {"body"}},
      {CustomOp, "custom_op", "custom_op(body, operands..., mutates=[0])",
       1, any, any, E::CustomOps, {"mutates"}, {"body"}, true},
      {Function, "function", "function(forward, backward, operands...)",
       1, any, any, E::CustomOps, {}, {"forward", "backward"}, true},
  };
  // clang-format on
}

/// What its row cannot say.
bool has_sound_literals(Builtin builtin, const Statement& statement) {
  const std::vector<Argument>& given = statement.arguments;
  if (builtin == Builtin::Tensor) constant_of(statement);
  if (builtin == Builtin::Opaque) return as_double(number_of(given[1]).value_or(-1.0)) >= 0;
  if (builtin == Builtin::Autocast)
    return given[0].is<None>() || (given[0].is<DType>() && is_half(*given[0].get_if<DType>()));
  if (builtin == Builtin::Kept) {
    const auto* home = given[1].get_if<std::string>();
    return home != nullptr && std::ranges::count(homes, *home) != 0;
  }
  return true;
}

[[noreturn]] void fail_unknown(const Statement& statement, std::string_view what, bool is_context) {
  std::vector<std::string> known;
  for (const BuiltinRow& row : builtin_table()) {
    if (row.space == statement.space && row.is_context == is_context) known.emplace_back(row.name);
  }
  throw InputError(
      fmt::format("'{}' is no {}{}", statement.op, what, suggestion_for(statement.op, known)),
      statement.location);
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

const std::vector<BuiltinRow>& builtin_table() {
  static const std::vector<BuiltinRow> table = [] {
    std::vector<BuiltinRow> rows = own_rows();
    std::ranges::copy(number_rows(), std::back_inserter(rows));
    return rows;
  }();
  return table;
}

const BuiltinRow* find_builtin(const Statement& statement) {
  if (!statement.overload.empty()) return nullptr;
  const auto found = std::ranges::find_if(builtin_table(), [&](const BuiltinRow& row) {
    return row.name == statement.op && row.space == statement.space;
  });
  return found == builtin_table().end() ? nullptr : &*found;
}

std::optional<Builtin> builtin_of(const Statement& statement) {
  const BuiltinRow* row = find_builtin(statement);
  return row != nullptr ? std::optional(row->builtin) : std::nullopt;
}

void verify_builtin(const Statement& statement, bool heads_a_with) {
  const BuiltinRow* row = find_builtin(statement);
  if (row == nullptr) {
    if (heads_a_with) fail_unknown(statement, "context: no_grad, inference_mode or autocast", true);
    if (!statement.space.empty()) fail_unknown(statement, "function of " + statement.space, false);
    if (!statement.blocks.empty()) fail_unknown(statement, "built-in that takes a function", false);
    return;
  }
  const bool may_be_aten = row->builtin == Builtin::Arithmetic && row->space.empty();
  if (may_be_aten && statement.blocks.empty() && !heads_a_with) return;
  const auto is_known = [&](const Keyword& keyword) {
    return std::ranges::count(row->keywords, keyword.name) != 0;
  };
  const size_t count = statement.arguments.size();
  if (count < row->least_arguments || count > row->most_arguments ||
      (row->results != BuiltinRow::any && statement.results.size() != row->results) ||
      statement.blocks.size() != row->blocks.size() || heads_a_with != row->is_context ||
      !std::ranges::all_of(statement.keywords, is_known) ||
      !has_sound_literals(row->builtin, statement))
    throw InputError(fmt::format("this is written {}", row->usage), statement.location);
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
  if (is_inexact(dtype) || argument.is<bool>()) return *number;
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
