// The text of one `__global__` function, and the parameters that it turns out to need.
#pragma once

#include <fmt/format.h>

#include <map>
#include <set>
#include <string>

#include "compiler/cuda/module.h"
#include "compiler/ir/loops.h"

namespace strain::compiler::cuda {

/// In the text, `Index` is the type of indices. Buffers are b0, b1..., symbols s0, float arguments
/// a0, variables i0 and registers r0, as in the loop IR's own text.
class EntryWriter {
 public:
  /// `extents` are those of the step's variables.
  EntryWriter(const LoopProgram& program, size_t step, Indices extents, bool is_narrow);

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    append(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// An expression of type Index, or an int.
  std::string index(const Index& index);
  /// The same, in parentheses unless it is one name or number.
  std::string factor(const Index& index);
  /// An i64, which wraps.
  std::string position(const Index& index);
  std::string real(int argument);
  std::string failure_flag();

  /// Defines `variables` from their row-major number, which is called `number`. With several
  /// lanes, the last of them becomes `first`, the first lane's.
  void unravel(const std::string& number, const std::vector<int>& variables, int lanes = 1);
  /// How many numbers that takes.
  Index count_of(const std::vector<int>& variables, int lanes = 1) const;
  /// From now on `index` writes that variable as `first`; -1 for none.
  void write_as_first(int variable) { first_ = variable; }

  Entry finish(const Index& blocks, int threads, int shared_bytes = 0) const;

 private:
  void append(const std::string& line);
  std::string sum(const Index& index, const std::string& cast);
  std::string atom(const Atom& atom);
  Index packs_along(int variable, int lanes) const;

  const LoopProgram& program_;
  size_t step_;
  Indices extents_;
  bool is_narrow_;
  std::string body_;
  size_t depth_ = 1;
  int first_ = -1;
  std::set<int> symbols_;
  std::set<int> reals_;
  bool can_fail_ = false;
};

}  // namespace strain::compiler::cuda
