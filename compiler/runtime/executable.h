// A graph, compiled for the calls that match its signature.
#pragma once

#include <memory>
#include <optional>

#include "compiler/options.h"
#include "compiler/runtime/band.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {

class Executable {
 public:
  Executable(LoopProgram program, std::unique_ptr<Kernels> kernels, const Options& options);

  const Signature& signature() const { return program_.signature; }

  /// Returns the results' storages. With `fill`, each new buffer starts out as that byte. Throws
  /// Error when an index is out of range, and BoundsError.
  std::vector<Allocation> run(std::span<const std::span<std::byte>> inputs,
                              std::span<const int64_t> symbols, std::span<const double> reals,
                              std::optional<std::byte> fill);

 private:
  LoopProgram program_;
  std::unique_ptr<Kernels> kernels_;
  int threads_;
  Thresholds thresholds_;
  Lifetimes lifetimes_;
  std::vector<Band> bands_;
  Allocation arena_memory_{0};
};

}  // namespace strain::compiler
