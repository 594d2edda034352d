// Turns nodes of the tensor IR into the instructions of one kernel.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "compiler/ir/loops.h"
#include "compiler/ir/program.h"

namespace strain::compiler {

/// Where a node's elements are kept.
struct Home {
  int buffer = 0;
  Indices strides;
};

/// Returns the number of a new buffer, which has an arena slot of its own.
int add_temporary(LoopProgram& loops, DType dtype, const Indices& shape);

/// Dense strides that put the dimensions in that order, the outermost first.
Indices strides_in_order(const Indices& shape, const std::vector<int>& order);

class KernelBuilder {
 public:
  /// Coordinates, and the registers of the nodes that have been computed at them.
  struct Site {
    Indices coordinates;
    std::vector<std::pair<int, int>> registers;
  };

  /// A node that has a home is loaded from it; any other is computed on the spot.
  KernelBuilder(const Program& program, const std::vector<std::optional<Home>>& homes)
      : program_(program), homes_(homes) {}

  /// Gives the kernel an axis for each dimension longer than 1, the smallest stride innermost.
  Site open_axes(const Indices& shape, const Indices& strides);

  /// The register that holds a node's element at `site`.
  int value_of(int id, Site& site);

  /// The coordinates that a Reindex or a Scatter addresses from `site`.
  Indices addressed_by(const Node& node, size_t index_operand, Site& site);

  /// Returns the register of a new accumulator for a Reduce or a Scan.
  int start_fold(const Node& node);
  /// Runs `emit` inside serial loops over a fold's axes, after each element is accumulated.
  void fold(const Node& node, int accumulator, Indices coordinates,
            const std::function<void(const Indices&)>& emit);

  /// With `op`, joins the value to what the buffer holds.
  void store(int buffer, Index position, int value, std::optional<ScalarOp> op = std::nullopt);

  Kernel finish();

 private:
  int define(Instruction instruction);
  int new_variable(const Index& extent);
  int compute(const Node& node, Site& site);

  const Program& program_;
  const std::vector<std::optional<Home>>& homes_;
  Kernel kernel_;
  /// The innermost block that is still open.
  Block block_;
};

}  // namespace strain::compiler
