// A graph, compiled for the calls that match its signature.
#pragma once

#include <memory>
#include <optional>

#include "compiler/options.h"
#include "compiler/runtime/kernels.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {

class Executable {
 public:
  virtual ~Executable() = default;

  virtual const Signature& signature() const = 0;

  /// Whether the back end's own assumptions hold for a call that matches the signature.
  virtual bool serves(std::span<const int64_t> /*symbols*/) const { return true; }

  /// Whether the same call always gives the same bits.
  virtual bool is_repeatable() const { return true; }

  /// Returns the results' storages. With `fill`, each new buffer starts out as that byte. Throws
  /// Error when an index is out of range, BoundsError and DeviceLost.
  virtual std::vector<Allocation> run(std::span<const std::span<std::byte>> inputs,
                                      std::span<const int64_t> symbols,
                                      std::span<const double> reals,
                                      std::optional<std::byte> fill) = 0;
};

/// One whose kernels run in this process.
std::unique_ptr<Executable> make_host_executable(LoopProgram program,
                                                 std::unique_ptr<Kernels> kernels,
                                                 const Options& options);

}  // namespace strain::compiler
