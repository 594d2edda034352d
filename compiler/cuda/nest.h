// The loops of one reduction or scan, taken together.
#pragma once

#include <algorithm>
#include <vector>

#include "compiler/ir/loops.h"

namespace strain::compiler::cuda {

inline bool is_loop(const Instruction& instruction) {
  return instruction.kind == Instruction::Kind::Loop;
}

inline Index product_of(const Kernel& kernel, const std::vector<int>& variables) {
  Index count = 1;
  for (const int variable : variables) count = count * kernel.extents[variable];
  return count;
}

/// A loop, and those that are all of its body. `Loop` is Instruction, const or not.
template <typename Loop>
struct Nest {
  explicit Nest(Loop& outermost) : innermost(&outermost), counters{outermost.source} {
    while (innermost->body.size() == 1 && is_loop(innermost->body[0])) {
      innermost = innermost->body.data();
      counters.push_back(innermost->source);
    }
  }

  /// Where the body joins an element to the fold's accumulator. It is the last to do so: any
  /// before it belong to folds inside the element.
  auto accumulation() const {
    auto& body = innermost->body;
    return std::prev(std::ranges::find(body.rbegin(), body.rend(), Instruction::Kind::Accumulate,
                                       &Instruction::kind)
                         .base());
  }

  /// A scan stores after each element.
  bool is_scan() const { return innermost->body.back().writes_memory(); }

  Loop* innermost;
  /// The outermost first.
  std::vector<int> counters;
};

}  // namespace strain::compiler::cuda
