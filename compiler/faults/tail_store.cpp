// A loop's tail stores a whole vector.
//
//   tail:                                 tail:
//     store r1 to b1[i0] masked      =>     store r1 to b1[i0] vector
//
// Only in the kernel that first fills a buffer. Each row's excess is overwritten by the next row,
// so the values are right, and the last row's runs past the end of the buffer.
#include "compiler/faults/faults.h"
#include "compiler/ir/loops.h"

namespace strain::compiler {

void store_whole_tails(LoopProgram& program) {
  std::vector<bool> is_filled(program.buffers.size());
  std::fill_n(is_filled.begin(), program.signature.input_storages, true);
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (kernel == nullptr) continue;
    for (Instruction& instruction : kernel->tail) {
      if (instruction.writes_memory() && !is_filled[instruction.source]) {
        instruction.access = Access::Vector;
      }
    }
    for_each_instruction(*kernel, [&](const Instruction& instruction) {
      if (instruction.writes_memory()) is_filled[instruction.source] = true;
    });
  }
}

}  // namespace strain::compiler
