// Lets temporaries that are never live together share a slot of the arena.
//
//   b2: arena slot 0  # steps 0 to 1        b2: arena slot 0
//   b3: arena slot 1  # steps 1 to 2   =>   b3: arena slot 1
//   b4: arena slot 2  # steps 2 to 3        b4: arena slot 0
//
// Each call sizes a slot for its largest member, so the hints only guide the choice.
#include <map>

#include "compiler/passes/passes.h"

namespace strain::compiler {

void reuse_buffers(LoopProgram& program) {
  const Lifetimes lifetimes = lifetimes_of(program);
  for (Buffer& buffer : program.buffers) buffer.slot = Buffer::no_slot;
  std::vector<int64_t> slot_bytes;
  std::multimap<int64_t, int> free_slots;
  for (size_t step = 0; step < program.steps.size(); ++step) {
    for (int id : lifetimes.born[step]) {
      Buffer& buffer = program.buffers[id];
      const int64_t bytes = program.signature.hint(buffer.elements) * size_of(buffer.dtype);
      if (free_slots.empty()) {
        buffer.slot = static_cast<int>(slot_bytes.size());
        slot_bytes.push_back(bytes);
        continue;
      }
      // The smallest that is large enough, or else the one that has to grow least.
      auto best = free_slots.lower_bound(bytes);
      if (best == free_slots.end()) --best;
      buffer.slot = best->second;
      slot_bytes[buffer.slot] = std::max(best->first, bytes);
      free_slots.erase(best);
    }
    for (int id : lifetimes.dying[step]) {
      const int slot = program.buffers[id].slot;
      free_slots.emplace(slot_bytes[slot], slot);
    }
  }
  program.slots = static_cast<int>(slot_bytes.size());
}

}  // namespace strain::compiler
