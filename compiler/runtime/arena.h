// One allocation for all the temporaries of a call.
#pragma once

#include <vector>

#include "compiler/ir/loops.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {

/// Each slot has room for its largest buffer and then a gap. Only live buffers are unpoisoned.
class Arena {
 public:
  /// `memory` grows if it must. Keeping it from call to call saves the page faults.
  Arena(const LoopProgram& program, std::span<const int64_t> symbols, Allocation& memory);

  /// Makes a temporary live, and returns its exact bytes.
  std::span<std::byte> acquire(int buffer);
  void release(int buffer);

 private:
  std::span<std::byte> slot_of(int buffer) const;

  const LoopProgram& program_;
  std::vector<size_t> buffer_bytes_;
  /// Where each slot starts, and last where the arena ends.
  std::vector<size_t> starts_;
  Allocation& memory_;
};

}  // namespace strain::compiler
