// The compiler's interface: a graph that can be called on buffers.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/errors.h"
#include "compiler/options.h"
#include "compiler/runtime/memory.h"
#include "graph/graph.h"

namespace strain::compiler {

struct Returned {
  /// The storages that the call made. They are numbered after the caller's.
  std::vector<Allocation> storages;
  /// The arguments, with the layouts that they now have. None is a SameAs.
  std::vector<Value> arguments;
  std::vector<Value> outputs;
  /// False when the same call may give other bits, as atomic additions on a GPU do.
  bool is_repeatable = true;
};

/// Compiles on the first call, and again whenever a call fails the guards of all earlier versions.
class Function {
 public:
  /// `graph` must be resolved, and must outlive the function. Its calls and options are ignored.
  Function(const Graph& graph, Options options);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  /// `arguments` are the graph's parameters, then its inputs. Their tensors view `storages`, which
  /// must be disjoint and start at multiples of storage_alignment. With `fill`, memory that the
  /// call allocates starts out as that byte. Throws Unsupported, Error, BoundsError and
  /// DeviceLost.
  Returned call(std::span<const Value> arguments, std::span<const std::span<std::byte>> storages,
                std::optional<std::byte> fill = {});

  /// Compiles as `call` would, and runs nothing. Returns what would be `Returned::arguments`.
  std::vector<Value> prepare(std::span<const Value> arguments,
                             std::span<const std::span<std::byte>> storages);

  /// How many times it has been compiled.
  size_t versions() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The names of the ATen operators that can be compiled, sorted.
std::set<std::string, std::less<>> operator_names();

/// The passes that `disabled_passes` may name, in the order in which they run.
std::vector<std::string> optional_passes(const Options& options);

/// The stages that an observer is shown, in order.
std::vector<std::string> stage_names(const Options& options);

}  // namespace strain::compiler
