// How a graph is compiled.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/extensions.h"

namespace strain::compiler {

/// It computes no gradients, so blocks that matter only to those cost it nothing.
inline constexpr std::array supported_extensions = {Extension::GradModes, Extension::Checkpoints,
                                                    Extension::CustomOps, Extension::Numbers,
                                                    Extension::Spellings};

struct OperatorCall;
struct Program;
struct LoopProgram;

namespace cuda {
struct Module;
class Device;
}  // namespace cuda

/// A transformation of the tensor IR, of the loop IR or of CUDA source; or of each operator's call,
/// before it is decomposed.
struct Pass {
  std::string_view name;
  std::variant<std::function<void(Program&)>, std::function<void(LoopProgram&)>,
               std::function<void(cuda::Module&)>, std::function<void(OperatorCall&)>>
      run;
  /// The compiler cannot do without it, so it is never switched off.
  bool is_required = false;
};

/// A pass from outside the pipeline. It becomes the last part of the stage `after`: it is verified,
/// shown, switched off and blamed with that stage.
struct ExtraPass {
  std::string_view after;
  Pass pass;
};

enum class Backend : uint8_t { Cpu, Interpreter, Cuda };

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
  /// The length of a reduction that a GPU's warp shares, and of one that a whole block does.
  int64_t warp_length = 32;
  int64_t block_length = 1024;
  /// Threads that keep a GPU busy.
  int64_t busy_threads = 1 << 16;
  /// Threads wait for each other before they start, so that even short loops overlap.
  bool starts_together = false;

  /// With these, tiny tensors take the paths of large ones.
  static Thresholds least() { return {1, 2, 1, 64, 2, 1, 2, 16, 1024, true}; }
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
  /// What runs the kernels of Backend::Cuda (compiler/cuda/device.h).
  std::shared_ptr<cuda::Device> device;
  /// Chooses the order in which a simulated GPU runs its threads.
  uint64_t thread_seed = 0;
};

}  // namespace strain::compiler
