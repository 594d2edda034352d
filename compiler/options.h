// How a graph is compiled.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace strain::compiler {

struct Program;
struct LoopProgram;

/// A transformation of the tensor IR or of the loop IR.
struct Pass {
  std::string_view name;
  std::variant<std::function<void(Program&)>, std::function<void(LoopProgram&)>> run;
  /// The compiler cannot do without it, so it is never switched off.
  bool is_required = false;
};

/// A pass from outside the pipeline, and the name of the stage that it follows.
struct ExtraPass {
  std::string_view after;
  Pass pass;
};

enum class Backend : uint8_t { Cpu, Interpreter };

/// The sizes from which an optimization pays.
struct Thresholds {
  /// Multiplications in one matrix product, for the library.
  int64_t library_work = 16384;
  /// Rows that a slice of a matrix product keeps, since each slice packs the other factor anew.
  int64_t matrix_rows = 128;
  /// Bytes that a step touches, for threads.
  int64_t thread_bytes = 128 << 10;
  /// Bytes that a slice of joined steps may touch and stay in a core's cache.
  int64_t slice_bytes = 256 << 10;
  /// The side of a tile, in elements.
  int64_t tile_side = 32;
  /// Points in a kernel, for vectors with reductions, strides or calls.
  int64_t vector_points = 1024;

  /// With these, tiny tensors take the paths of large ones.
  static Thresholds least() { return {1, 2, 1, 64, 2, 1}; }
};

struct Options {
  Backend backend = Backend::Cpu;
  /// Leaves the inputs' sizes and numbers to run time from the first call on.
  bool dynamic = false;
  /// Runs LLVM's optimizer, which takes several times as long as its quick path.
  bool optimize = false;
  int threads = 1;
  Thresholds thresholds;
  std::vector<ExtraPass> extra_passes;
  /// Optional passes to leave out, by name.
  std::vector<std::string> disabled_passes;
  /// Is given each stage's name, and a way to get its text.
  std::function<void(std::string_view, const std::function<std::string()>&)> observer;
};

}  // namespace strain::compiler
