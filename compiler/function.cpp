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

Returned run(Executable& executable, std::span<const int64_t> symbols,
             std::span<const Value> arguments, std::span<const std::span<std::byte>> storages,
             std::optional<std::byte> fill) {
  std::vector<double> reals(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* real = std::get_if<double>(&arguments[i])) reals[i] = *real;
  }
  Returned returned;
  returned.storages = executable.run(storages, symbols, reals, fill);
  returned.is_repeatable = executable.is_repeatable();

  const Signature& signature = executable.signature();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Pattern& after = signature.final_arguments[i];
    if (std::holds_alternative<SymbolicView>(after)) {
      returned.arguments.push_back(instantiate(after, symbols));
    } else if (const auto* same = std::get_if<SameAs>(&arguments[i])) {
      returned.arguments.push_back(Value(returned.arguments[same->position]));
    } else {
      returned.arguments.push_back(arguments[i]);
    }
  }
  for (const Pattern& output : signature.outputs) {
    returned.outputs.push_back(instantiate(output, symbols));
  }
  return returned;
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
  const bool reuses = std::ranges::count(state_->options.disabled_passes, reuse_versions) == 0;
  for (const auto& [version, compiled_for] : state_->versions) {
    if (!reuses && !std::ranges::equal(compiled_for, arguments, is_same_value)) continue;
    const auto symbols = match(version->signature(), arguments, storages.size());
    if (symbols && version->serves(*symbols))
      return run(*version, *symbols, arguments, storages, fill);
  }
  Signature signature = state_->specializer.describe(arguments, storages.size());
  state_->versions.push_back(
      {compile(state_->graph, std::move(signature), arguments, state_->options),
       {arguments.begin(), arguments.end()}});
  Executable& version = *state_->versions.back().executable;
  const auto symbols = match(version.signature(), arguments, storages.size());
  require(symbols.has_value(), "a call fails the guards that were made for it");
  return run(version, *symbols, arguments, storages, fill);
}

}  // namespace strain::compiler
