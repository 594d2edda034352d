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

struct Options {
  Backend backend = Backend::Cpu;
  /// Leaves the inputs' sizes and numbers to run time from the first call on.
  bool dynamic = false;
  /// Runs LLVM's optimizer, which takes over ten times as long as its quick path.
  bool optimize = false;
  std::vector<ExtraPass> extra_passes;
  /// Optional passes to leave out, by name.
  std::vector<std::string> disabled_passes;
  /// Is given each stage's name, and a way to get its text.
  std::function<void(std::string_view, const std::function<std::string()>&)> observer;
};

}  // namespace strain::compiler
