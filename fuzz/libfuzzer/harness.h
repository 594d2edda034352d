// What the guided fuzzer does with libFuzzer's inputs, which are graph text: it changes them, and
// runs them in our compiler and in the reference, both in this process.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/options.h"
#include "generators/generator.h"
#include "graph/verdict.h"

namespace strain {

class Harness {
 public:
  /// `settings` must fit the compiler.
  Harness(compiler::Options options, GeneratorSettings settings);

  /// A valid graph of at most `room` bytes, made from `text` and, if it is not empty, `other`.
  /// Text that is no graph gives a new one. Empty when nothing fits.
  std::string mutate(std::string_view text, std::string_view other, size_t room, uint64_t seed);

  /// Whether `text` is what `mutate` last gave, and has not been judged.
  bool is_fresh(std::string_view text) const { return fresh_ && text == fresh_text_; }

  /// Nothing for text that is no graph which eager accepts. While the compiler runs, the worker's
  /// note is the graph's text; otherwise it is the statement that the reference is running.
  std::optional<Verdict> judge(std::string_view text);

 private:
  compiler::Options options_;
  GeneratorSettings settings_;
  /// Saves running the mutant in the reference a second time.
  std::optional<Generated> fresh_;
  std::string fresh_text_;
};

}  // namespace strain
