#include "compiler/function.h"

#include <algorithm>
#include <limits>

#include "compiler/frontend/specializer.h"
#include "compiler/pipeline.h"

namespace strain::compiler {
namespace {

void check_arguments(std::span<const Value> arguments,
                     std::span<const std::span<std::byte>> storages) {
  for (const std::span<std::byte>& storage : storages) {
    require(reinterpret_cast<uintptr_t>(storage.data()) % storage_alignment == 0,
            "a storage is not aligned");
  }
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (const auto* same = std::get_if<SameAs>(&arguments[i])) {
      require(same->position >= 0 && same->position < i, "an argument repeats a later one");
    }
    const auto* view = std::get_if<TensorView>(&arguments[i]);
    if (view == nullptr) continue;
    const auto is_negative = [](int64_t number) { return number < 0; };
    require(view->strides.size() == view->shape.size() && view->offset >= 0 &&
                std::ranges::none_of(view->shape, is_negative) &&
                std::ranges::none_of(view->strides, is_negative),
            "a tensor's layout is malformed");
    require(view->storage >= 0 && view->storage < std::ssize(storages) &&
                view->extent() * size_of(view->dtype) <= std::ssize(storages[view->storage]),
            "a tensor lies outside its storage");
  }
}

/// The arguments, with the layouts that a call leaves them.
std::vector<Value> arguments_after(const Signature& signature, std::span<const int64_t> symbols,
                                   std::span<const Value> arguments) {
  std::vector<Value> values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Pattern& after = signature.final_arguments[i];
    if (std::holds_alternative<SymbolicView>(after)) {
      values.push_back(instantiate(after, symbols));
    } else if (const auto* same = std::get_if<SameAs>(&arguments[i])) {
      values.push_back(Value(values[same->position]));
    } else {
      values.push_back(arguments[i]);
    }
  }
  return values;
}

struct Version {
  std::unique_ptr<Executable> executable;
  /// Of the call that it was compiled for.
  std::vector<Value> arguments;
};

/// A NaN is the same as itself here.
bool is_same_value(const Value& left, const Value& right) {
  const auto* first = std::get_if<double>(&left);
  const auto* second = std::get_if<double>(&right);
  return first != nullptr && second != nullptr ? lane_of(*first) == lane_of(*second)
                                               : left == right;
}

}  // namespace

struct Function::State {
  const Graph& graph;
  Options options;
  Specializer specializer;
  std::vector<Version> versions;

  /// The version that serves a call, compiled now if there is none, and its symbols' values.
  std::pair<Executable&, std::vector<int64_t>> version_for(std::span<const Value> arguments,
                                                           size_t storages) {
    const bool reuses = std::ranges::count(options.disabled_passes, reuse_versions) == 0;
    for (const auto& [version, compiled_for] : versions) {
      if (!reuses && !std::ranges::equal(compiled_for, arguments, is_same_value)) continue;
      auto symbols = match(version->signature(), arguments, storages);
      if (symbols && version->serves(*symbols)) return {*version, std::move(*symbols)};
    }
    versions.push_back(
        {compile(graph, specializer.describe(arguments, storages), arguments, options),
         {arguments.begin(), arguments.end()}});
    Executable& version = *versions.back().executable;
    auto symbols = match(version.signature(), arguments, storages);
    require(symbols.has_value(), "a call fails the guards that were made for it");
    return {version, std::move(*symbols)};
  }
};

Function::Function(const Graph& graph, Options options) {
  // A parameter keeps its shape from call to call, so there is nothing to gain from symbols.
  const int first_dynamic =
      options.dynamic ? static_cast<int>(graph.parameters.size()) : std::numeric_limits<int>::max();
  state_ = std::make_unique<State>(graph, std::move(options), Specializer(first_dynamic));
}

Function::~Function() = default;

size_t Function::versions() const { return state_->versions.size(); }

Returned Function::call(std::span<const Value> arguments,
                        std::span<const std::span<std::byte>> storages,
                        std::optional<std::byte> fill) {
  check_arguments(arguments, storages);
  const auto [version, symbols] = state_->version_for(arguments, storages.size());
  std::vector<double> reals(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* real = std::get_if<double>(&arguments[i])) reals[i] = *real;
  }
  Returned returned;
  returned.storages = version.run(storages, symbols, reals, fill);
  returned.is_repeatable = version.is_repeatable();
  returned.arguments = arguments_after(version.signature(), symbols, arguments);
  for (const Pattern& output : version.signature().outputs) {
    returned.outputs.push_back(instantiate(output, symbols));
  }
  return returned;
}

std::vector<Value> Function::prepare(std::span<const Value> arguments,
                                     std::span<const std::span<std::byte>> storages) {
  check_arguments(arguments, storages);
  const auto [version, symbols] = state_->version_for(arguments, storages.size());
  return arguments_after(version.signature(), symbols, arguments);
}

}  // namespace strain::compiler
