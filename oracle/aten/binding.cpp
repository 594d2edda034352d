#include "oracle/aten/binding.h"

#include <ATen/core/List.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "graph/builtins.h"
#include "graph/spelling.h"
#include "oracle/aten/confinement.h"

namespace strain::aten {
namespace {

using c10::IValue;
using c10::TypeKind;

std::optional<IValue> memory_format_named(const std::string& name) {
  if (name == "contiguous_format") return at::MemoryFormat::Contiguous;
  if (name == "preserve_format") return at::MemoryFormat::Preserve;
  if (name == "channels_last") return at::MemoryFormat::ChannelsLast;
  if (name == "channels_last_3d") return at::MemoryFormat::ChannelsLast3d;
  return std::nullopt;
}

/// Fits a statement's arguments to one overload. Each conversion on the way has a cost.
class Fitting {
 public:
  Fitting(const Overload& overload, const Variables& variables)
      : overload_(overload), variables_(variables) {}

  std::optional<Stack> fit(const Statement& statement) {
    Stack stack;
    size_t used = 0;
    for (const c10::Argument& slot : overload_.schema->arguments()) {
      const size_t position = slot.kwarg_only() ? statement.arguments.size() : stack.size();
      const Argument* given = statement.find(position, slot.name());
      std::optional<IValue> value =
          given == nullptr ? slot.default_value() : coerce(*given, slot.real_type(), slot.N());
      if (!value) return std::nullopt;
      used += given != nullptr ? 1 : 0;
      stack.push_back(std::move(*value));
    }
    if (used != statement.arguments.size() + statement.keywords.size()) return std::nullopt;
    return stack;
  }

  /// Lower is better. Of two that fit alike, the one with fewer defaulted arguments wins.
  std::pair<int, size_t> cost() const { return {cost_, overload_.roles.size()}; }

 private:
  /// Literals that need the slot's type to mean anything come back as nothing.
  std::optional<IValue> plain_value(const Argument& argument) const {
    if (const auto* name = argument.get_if<Name>()) return variables_.at(name->text);
    if (const auto* flag = argument.get_if<bool>()) return *flag;
    if (const auto* integer = argument.get_if<int64_t>()) return *integer;
    if (const auto* real = argument.get_if<double>()) return *real;
    if (argument.is<None>()) return IValue();
    return std::nullopt;
  }

  std::optional<IValue> coerce(const Argument& argument, const c10::TypePtr& type,
                               std::optional<int32_t> length = {}) {
    std::optional<IValue> value = plain_value(argument);
    if (type->kind() == TypeKind::OptionalType) {
      return value && value->isNone() ? value : coerce(argument, type->containedType(0), length);
    }
    if (type->kind() == TypeKind::ListType) return coerce_list(argument, type, length);
    if (value) return coerce_plain(*value, type->kind());
    if (const auto* dtype = argument.get_if<DType>()) {
      if (type->kind() == TypeKind::ScalarTypeType) return scalar_type_of(*dtype);
    } else if (const auto* text = argument.get_if<std::string>()) {
      if (type->kind() == TypeKind::StringType) return *text;
      if (type->kind() == TypeKind::MemoryFormatType) return memory_format_named(*text);
      if (type->kind() == TypeKind::LayoutType && *text == "strided") return at::kStrided;
      if (type->kind() == TypeKind::DeviceObjType && *text == "cpu") return at::Device(at::kCPU);
    }
    return std::nullopt;
  }

  std::optional<IValue> coerce_plain(const IValue& value, TypeKind kind) {
    if (kind == TypeKind::TensorType && value.isScalar() &&
        overload_.has(Trait::TakesNumbersAsTensors)) {
      return wrapped_number(value.toScalar());
    }
    if (kind == TypeKind::FloatType && value.isInt()) {
      ++cost_;
      return static_cast<double>(value.toInt());
    }
    if (kind == TypeKind::NumberType && value.isScalar()) {
      ++cost_;
      return value;
    }
    const bool fits =
        (kind == TypeKind::TensorType && value.isTensor()) ||
        (kind == TypeKind::FloatType && value.isDouble()) ||
        (kind == TypeKind::BoolType && value.isBool()) ||
        ((kind == TypeKind::IntType || kind == TypeKind::SymIntType) && value.isInt());
    return fits ? std::optional(value) : std::nullopt;
  }

  std::optional<IValue> coerce_list(const Argument& argument, const c10::TypePtr& type,
                                    std::optional<int32_t> length) {
    const auto* items = argument.get_if<Argument::List>();
    Argument::List repeated;
    if (items == nullptr) {
      // `int[2] stride` takes one integer for both.
      if (!length) return std::nullopt;
      ++cost_;
      repeated.assign(*length, argument);
      items = &repeated;
    }
    const c10::TypePtr element = type->containedType(0);
    c10::impl::GenericList list(element->kind() == TypeKind::SymIntType ? c10::IntType::get()
                                                                        : element);
    for (const Argument& item : *items) {
      const std::optional<IValue> value = coerce(item, element);
      if (!value) return std::nullopt;
      list.push_back(*value);
    }
    return list;
  }

  const Overload& overload_;
  const Variables& variables_;
  int cost_ = 0;
};

std::string list_schemas(const std::vector<const Overload*>& overloads) {
  std::ostringstream text;
  for (const Overload* overload : overloads) text << "\n  " << *overload->schema;
  return text.str();
}

std::vector<std::string> operator_names() {
  constexpr std::string_view prefix = "aten::";
  std::vector<std::string> names;
  for (const BuiltinRow& row : builtin_table())
    names.push_back(fmt::format("{}{}{}", row.space, row.space.empty() ? "" : ".", row.name));
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (name.name.starts_with(prefix)) names.push_back(name.name.substr(prefix.size()));
  }
  return names;
}

std::vector<const Overload*> candidates_for(const Statement& statement) {
  const std::vector<Overload>& all = overloads_of(statement.op);
  if (all.empty()) {
    throw InputError(fmt::format("ATen has no operator '{}'{}", statement.op,
                                 suggestion_for(statement.op, operator_names())));
  }
  refuse_unconfined_operator(statement.op);
  std::vector<const Overload*> candidates;
  for (const Overload& overload : all) {
    if (overload.name == statement.overload) return {&overload};
    candidates.push_back(&overload);
  }
  if (statement.overload.empty()) return candidates;
  throw InputError(fmt::format("'{}' has no overload '{}'; it has:{}", statement.op,
                               statement.overload, list_schemas(candidates)));
}

}  // namespace

BoundCall bind_call(const Statement& statement, const Variables& variables) {
  const std::vector<const Overload*> candidates = candidates_for(statement);
  BoundCall call;
  std::vector<const Overload*> best;
  std::pair<int, size_t> best_cost;
  for (const Overload* overload : candidates) {
    Fitting fitting(*overload, variables);
    std::optional<Stack> arguments = fitting.fit(statement);
    if (!arguments || (!best.empty() && fitting.cost() > best_cost)) continue;
    if (fitting.cost() != best_cost) best.clear();
    best.push_back(overload);
    best_cost = fitting.cost();
    call = {overload, std::move(*arguments)};
  }
  if (best.empty()) {
    throw InputError(fmt::format("these arguments fit no overload of '{}':{}", statement.op,
                                 list_schemas(candidates)));
  }
  if (best.size() > 1) {
    throw InputError(fmt::format("'{}' is ambiguous here; name one overload, as in {}.{}:{}",
                                 statement.op, statement.op, best[0]->name, list_schemas(best)));
  }
  return call;
}

std::vector<BoundCall> members_of_mixed_foreach(const BoundCall& call) {
  if (!call.overload->op.starts_with("_foreach")) return {};
  std::set<size_t> lengths;
  std::set<at::ScalarType> dtypes;
  for (const c10::IValue& argument : call.arguments) {
    // Such a tensor holds a number for each member, and its pieces would have no shadows.
    if (argument.isTensor() && argument.toTensor().dim() > 0) return {};
    if (!argument.isList()) continue;
    lengths.insert(argument.toListRef().size());
    for (const c10::IValue& member : argument.toListRef()) {
      if (member.isTensor()) dtypes.insert(member.toTensor().scalar_type());
    }
  }
  if (dtypes.size() < 2 || lengths.size() != 1 || *lengths.begin() < 2) return {};
  std::vector<BoundCall> members(*lengths.begin(), call);
  for (int64_t i = 0; i < std::ssize(members); ++i) {
    for (c10::IValue& argument : members[i].arguments) {
      if (!argument.isList()) continue;
      c10::impl::GenericList one(argument.toList().elementType());
      one.push_back(argument.toListRef()[i]);
      argument = one;
    }
  }
  return members;
}

}  // namespace strain::aten
