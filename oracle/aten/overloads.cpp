#include "oracle/aten/overloads.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>

namespace strain::aten {
namespace {

bool holds(const c10::TypePtr& type, c10::TypeKind kind) {
  if (type->kind() == kind) return true;
  const auto inner = type->containedTypes();
  return inner.size() == 1 && holds(inner[0], kind);
}

Role role_of(const c10::Argument& argument) {
  constexpr std::array<std::string_view, 7> index_names = {
      "index", "indices", "mask", "condition", "repeats", "offsets", "sorter"};
  const c10::TypePtr& type = argument.real_type();
  if (holds(type, c10::TypeKind::NumberType)) return Role::Number;
  if (holds(type, c10::TypeKind::ScalarTypeType)) return Role::DType;
  if (!holds(type, c10::TypeKind::TensorType)) return Role::Other;
  if (argument.is_out()) return Role::Out;
  if (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) return Role::Updated;
  const bool indexes = std::ranges::find(index_names, argument.name()) != index_names.end();
  return indexes ? Role::Index : Role::Data;
}

Overload describe(const std::string& op, const c10::OperatorHandle& handle) {
  Overload overload{op, handle.operator_name().overload_name, &handle.schema()};
  if (overload.name.empty()) overload.name = "default";
  for (const c10::Argument& argument : handle.schema().arguments()) {
    overload.roles.push_back(role_of(argument));
  }
  overload.traits = Traits(op);
  overload.is_random = handle.hasTag(at::Tag::nondeterministic_seeded);
  overload.changes_layout = handle.hasTag(at::Tag::inplace_view);
  if (const Operator* row = find_operator(op)) {
    overload.family = op.starts_with("_foreach") ? Family::Foreach : row->family;
    overload.rounding = row->rounding;
    overload.hazard = row->hazard;
    overload.divides = std::ranges::count(row->slots, Domain::NonZero, &Slot::domain) > 0;
  }
  if (handle.hasTag(at::Tag::pointwise) && overload.family != Family::Random)
    overload.family = Family::Pointwise;
  overload.call = [handle](Stack stack) {
    handle.callBoxed(&stack);
    return stack;
  };
  return overload;
}

}  // namespace

const c10::IValue* Overload::argument(const Stack& arguments, std::string_view name) const {
  const auto& declared = schema->arguments();
  const auto found = std::ranges::find(declared, name, &c10::Argument::name);
  return found == declared.end() ? nullptr : &arguments[found - declared.begin()];
}

bool Overload::flag(const Stack& arguments, std::string_view name) const {
  const c10::IValue* value = argument(arguments, name);
  return value != nullptr && value->isBool() && value->toBool();
}

const std::vector<Overload>& overloads_of(const std::string& op) {
  static const std::vector<c10::OperatorName> all = c10::Dispatcher::singleton().getAllOpNames();
  static std::unordered_map<std::string, std::vector<Overload>> described;
  const auto [entry, is_new] = described.try_emplace(op);
  if (!is_new) return entry->second;
  const std::string qualified = "aten::" + op;
  for (const c10::OperatorName& name : all) {
    if (name.name != qualified) continue;
    if (const auto handle = c10::Dispatcher::singleton().findSchema(name)) {
      entry->second.push_back(describe(op, *handle));
    }
  }
  std::ranges::sort(entry->second, {}, &Overload::name);
  return entry->second;
}

}  // namespace strain::aten
