#include "compiler/ir/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/lanes.h"

namespace strain::compiler {
namespace {

std::optional<int64_t> value_at(const Source& source, std::span<const Value> arguments) {
  const Value& argument = arguments[source.argument];
  if (source.field == Source::Field::Number) {
    const auto* integer = std::get_if<int64_t>(&argument);
    return integer != nullptr ? std::optional(*integer) : std::nullopt;
  }
  const auto* view = std::get_if<TensorView>(&argument);
  if (view == nullptr) return std::nullopt;
  if (source.field == Source::Field::Offset) return view->offset;
  if (source.dimension >= std::ssize(view->shape)) return std::nullopt;
  return (source.field == Source::Field::Size ? view->shape : view->strides)[source.dimension];
}

bool matches(const Pattern& pattern, const Value& argument, std::span<const int64_t> symbols) {
  const auto* real = std::get_if<double>(&argument);
  if (std::holds_alternative<AnyReal>(pattern)) return real != nullptr;
  if (const auto* fixed = std::get_if<double>(&pattern)) {
    // By bits, which tells 0.0 from -0.0 and lets a NaN match itself.
    return real != nullptr && lane_of(*real) == lane_of(*fixed);
  }
  return instantiate(pattern, symbols) == argument;
}

bool holds(const Guard& guard, std::span<const int64_t> symbols) {
  const int64_t value = evaluate(guard.value, symbols);
  if (guard.relation == Guard::Relation::NonNegative) return value >= 0;
  return (value == 0) == (guard.relation == Guard::Relation::Zero);
}

std::string text_of(const Pattern& pattern) {
  if (const auto* flag = std::get_if<bool>(&pattern)) return *flag ? "True" : "False";
  if (const auto* index = std::get_if<Index>(&pattern)) return to_string(*index);
  if (const auto* real = std::get_if<double>(&pattern))
    return lane_text(DType::F64, lane_of(*real));
  if (const auto* same = std::get_if<SameAs>(&pattern)) {
    return fmt::format("argument {}", same->position);
  }
  if (const auto* view = std::get_if<SymbolicView>(&pattern)) {
    return fmt::format("{}{} in storage {}", name_of(view->dtype), to_string(view->layout),
                       view->storage);
  }
  return std::holds_alternative<AnyReal>(pattern) ? "any float" : "None";
}

}  // namespace

bool Layout::is_empty() const { return std::ranges::find(shape, Index(0)) != shape.end(); }

Index Layout::extent() const {
  if (is_empty()) return 0;
  Index last = offset;
  for (int d = 0; d < rank(); ++d) last = last + (shape[d] - 1) * strides[d];
  return last + 1;
}

Indices contiguous_strides(const Indices& shape) {
  Indices strides(shape.size(), 1);
  for (size_t d = shape.size(); d > 1; --d) {
    strides[d - 2] = shape[d - 1] == 0 ? strides[d - 1] : strides[d - 1] * shape[d - 1];
  }
  return strides;
}

std::optional<std::vector<int64_t>> match(const Signature& signature,
                                          std::span<const Value> arguments, size_t storages) {
  if (arguments.size() != signature.arguments.size() ||
      std::cmp_not_equal(storages, signature.input_storages)) {
    return std::nullopt;
  }
  std::vector<int64_t> values;
  for (const Symbol& symbol : signature.symbols) {
    const std::optional<int64_t> value = value_at(symbol.source, arguments);
    if (!value || *value == INT64_MIN || *value / symbol.scale < symbol.minimum)
      return std::nullopt;
    values.push_back(*value / symbol.scale);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!matches(signature.arguments[i], arguments[i], values)) return std::nullopt;
  }
  for (const Guard& guard : signature.guards) {
    if (!holds(guard, values)) return std::nullopt;
  }
  return values;
}

Value instantiate(const Pattern& pattern, std::span<const int64_t> symbols) {
  if (const auto* flag = std::get_if<bool>(&pattern)) return *flag;
  if (const auto* index = std::get_if<Index>(&pattern)) return evaluate(*index, symbols);
  if (const auto* real = std::get_if<double>(&pattern)) return *real;
  if (const auto* same = std::get_if<SameAs>(&pattern)) return *same;
  if (const auto* view = std::get_if<SymbolicView>(&pattern)) {
    const Layout& layout = view->layout;
    return TensorView{view->dtype, evaluate(layout.shape, symbols),
                      evaluate(layout.strides, symbols), evaluate(layout.offset, symbols),
                      view->storage};
  }
  return None{};
}

std::string to_string(const Layout& layout) {
  return fmt::format("{} strides {} offset {}", to_string(layout.shape), to_string(layout.strides),
                     to_string(layout.offset));
}

std::string to_string(const Signature& signature) {
  std::string text;
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    text += fmt::format("argument {}: {}\n", i, text_of(signature.arguments[i]));
  }
  for (size_t i = 0; i < signature.symbols.size(); ++i) {
    text += fmt::format("guard s{} >= {}  # {} in this call\n", i, signature.symbols[i].minimum,
                        signature.hints[i]);
  }
  for (const Guard& guard : signature.guards) {
    constexpr std::array relations = {"==", "!=", ">="};
    text += fmt::format("guard {} {} 0\n", to_string(guard.value),
                        relations[static_cast<size_t>(guard.relation)]);
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    text += fmt::format("output {}: {}\n", i, text_of(signature.outputs[i]));
  }
  return text;
}

}  // namespace strain::compiler
