#include "compiler/runtime/arena.h"

#include <algorithm>

namespace strain::compiler {
namespace {

constexpr size_t alignment = storage_alignment;

size_t rounded_up(size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

}  // namespace

Arena::Arena(const LoopProgram& program, std::span<const int64_t> symbols, Allocation& memory)
    : program_(program), buffer_bytes_(program.buffers.size()), memory_(memory) {
  std::vector<size_t> slot_bytes(program.slots);
  for (size_t id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.role != Buffer::Role::Temporary || buffer.slot == Buffer::no_slot) continue;
    buffer_bytes_[id] = evaluate(buffer.elements, symbols) * size_of(buffer.dtype);
    slot_bytes[buffer.slot] = std::max(slot_bytes[buffer.slot], buffer_bytes_[id]);
  }
  // As wide as a vector register, so that an overrun is seen before it reaches the next slot.
  const size_t gap = is_sanitized() ? alignment : 0;
  starts_.push_back(0);
  for (size_t bytes : slot_bytes) starts_.push_back(starts_.back() + rounded_up(bytes) + gap);
  if (memory_.bytes().size() < starts_.back()) memory_ = Allocation(starts_.back());
  mark_as_gap(memory_.bytes());
}

std::span<std::byte> Arena::acquire(int buffer) {
  const std::span<std::byte> slot = slot_of(buffer);
  mark_as_gap(slot);
  mark_as_live(slot.first(buffer_bytes_[buffer]));
  return slot.first(buffer_bytes_[buffer]);
}

void Arena::release(int buffer) {
  mark_as_dead(slot_of(buffer).first(rounded_up(buffer_bytes_[buffer])));
}

std::span<std::byte> Arena::slot_of(int buffer) const {
  const int slot = program_.buffers[buffer].slot;
  return memory_.bytes().subspan(starts_[slot], starts_[slot + 1] - starts_[slot]);
}

}  // namespace strain::compiler
