#include "compiler/frontend/specializer.h"

#include <algorithm>

#include "compiler/ir/lanes.h"

namespace strain::compiler {
namespace {

using Field = Source::Field;

Index new_symbol(const Symbol& symbol, int64_t value, Signature& signature) {
  const auto id = static_cast<int>(signature.symbols.size());
  signature.symbols.push_back(symbol);
  signature.hints.push_back(value / symbol.scale);
  return Index::symbol(id, symbol.minimum) * symbol.scale;
}

}  // namespace

Signature Specializer::describe(std::span<const Value> arguments, size_t storages) {
  Signature signature;
  signature.input_storages = static_cast<int>(storages);
  for (int i = 0; i < std::ssize(arguments); ++i) {
    signature.arguments.push_back(describe_argument(i, arguments[i], signature));
  }
  return signature;
}

bool Specializer::is_dynamic(Source source, int64_t value) {
  History& history = history_.try_emplace(source, History{value}).first->second;
  history.has_changed |= history.first != value;
  return history.has_changed || source.argument >= first_dynamic_;
}

Index Specializer::describe_integer(Source source, int64_t value, Signature& signature) {
  // Reasoning about symbols assumes that arithmetic on them does not wrap.
  constexpr int64_t limit = int64_t{1} << 40;
  const bool is_special = (value >= -1 && value <= 1) || value < -limit || value > limit;
  if (!is_dynamic(source, value) || is_special) return value;
  return new_symbol({source, value < 0 ? -1 : 1, 2}, value, signature);
}

Indices Specializer::describe_strides(int argument, const TensorView& view, const Indices& shape,
                                      Signature& signature) {
  std::vector<std::pair<int64_t, int>> ascending;
  ascending.reserve(shape.size());
  for (int d = 0; d < std::ssize(shape); ++d) ascending.emplace_back(view.strides[d], d);
  std::sort(ascending.begin(), ascending.end());

  // A stride that spans the dimensions inside it is their product, so a dense tensor is dense for
  // all sizes and needs no guard to say so.
  std::map<int64_t, Index> known = {{0, 0}, {1, 1}};
  Indices strides(shape.size());
  for (const auto& [stride, d] : ascending) {
    const Source source{argument, Field::Stride, d};
    if (known.contains(stride)) {
      is_dynamic(source, stride);
    } else {
      known[stride] = describe_integer(source, stride, signature);
    }
    strides[d] = known[stride];
    known.try_emplace(stride * view.shape[d], strides[d] * shape[d]);
  }
  return strides;
}

Index Specializer::describe_offset(int argument, const TensorView& view, Signature& signature) {
  const Source source{argument, Field::Offset};
  if (!is_dynamic(source, view.offset)) return view.offset;
  const int64_t step = vector_alignment / size_of(view.dtype);
  if (view.offset % step == 0) return new_symbol({source, step, 0}, view.offset, signature);
  Index offset = new_symbol({source, 1, 1}, view.offset, signature);
  signature.guards.push_back({mod(offset, step), Guard::Relation::NonZero});
  return offset;
}

Pattern Specializer::describe_argument(int argument, const Value& value, Signature& signature) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* same = std::get_if<SameAs>(&value)) return *same;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return describe_integer({argument}, *integer, signature);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return is_dynamic({argument}, lane_of(*real)) ? Pattern(AnyReal{}) : Pattern(*real);
  }
  const auto* view = std::get_if<TensorView>(&value);
  if (view == nullptr) return None{};
  Layout layout;
  for (int d = 0; d < std::ssize(view->shape); ++d) {
    layout.shape.push_back(describe_integer({argument, Field::Size, d}, view->shape[d], signature));
  }
  layout.strides = describe_strides(argument, *view, layout.shape, signature);
  layout.offset = describe_offset(argument, *view, signature);
  return SymbolicView{view->dtype, std::move(layout), view->storage};
}

}  // namespace strain::compiler
