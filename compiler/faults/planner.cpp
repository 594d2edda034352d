// Faults in where buffers lie, and how large they are.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/program.h"

namespace strain::compiler {
namespace {

/// A result is laid out contiguously, where eager follows its operands' strides. Only when every
/// output on the storage is the whole result, so the values stay right.
void make_results_contiguous(Program& program) {
  for (int number = program.signature.input_storages; number < std::ssize(program.storages);
       ++number) {
    Storage& storage = program.storages[number];
    const Layout whole{program.nodes[storage.node].shape, storage.strides, 0};
    const DType dtype = program.nodes[storage.node].dtype;
    std::vector<SymbolicView*> views;
    for (Pattern& output : program.signature.outputs) {
      auto* view = std::get_if<SymbolicView>(&output);
      if (view != nullptr && view->storage == number) views.push_back(view);
    }
    const auto is_whole = [&](const SymbolicView* view) {
      return view->layout == whole && view->dtype == dtype;
    };
    if (!std::ranges::all_of(views, is_whole)) continue;
    storage.strides = contiguous_strides(whole.shape);
    for (SymbolicView* view : views) view->layout.strides = storage.strides;
  }
}

/// The last kernel overwrites a temporary of its result's size, which it reads in another order.
void overwrite_permuted_temporary(LoopProgram& program) {
  const auto* kernel = program.steps.empty() ? nullptr : std::get_if<Kernel>(&program.steps.back());
  if (kernel == nullptr || kernel->body.back().kind != Instruction::Kind::Store) return;
  const int result = kernel->body.back().source;
  const Buffer& filled = program.buffers[result];
  for (size_t step = 0; step + 1 < program.steps.size(); ++step) {
    if (std::ranges::count(uses_of(program.steps[step]), result, &Use::buffer) > 0) return;
  }
  for (const Instruction& load : kernel->body) {
    if (load.kind != Instruction::Kind::Load) continue;
    const int donor = load.source;
    Buffer& buffer = program.buffers[donor];
    if (filled.role != Buffer::Role::Result || buffer.role != Buffer::Role::Temporary ||
        buffer.dtype != filled.dtype || buffer.elements != filled.elements)
      continue;
    buffer.slot = Buffer::no_slot;
    for (Step& step : program.steps)
      rename_buffers(step, [&](int other) { return other == donor ? result : other; });
    return;
  }
}

/// A temporary that shares its slot keeps the size of the call that it was compiled for.
void size_shared_slots_once(LoopProgram& program) {
  for (Buffer& buffer : program.buffers) {
    if (buffer.slot != Buffer::no_slot &&
        std::ranges::count(program.buffers, buffer.slot, &Buffer::slot) > 1)
      buffer.elements = program.signature.hint(buffer.elements);
  }
}

}  // namespace

std::vector<ExtraPass> planner_faults() {
  return {
      {"choose-layouts", {"wrong-stride", make_results_contiguous}},
      {"write-in-place", {"overwrites-permuted", overwrite_permuted_temporary}},
      {"reuse-buffers", {"stale-slot-size", size_shared_slots_once}},
  };
}

}  // namespace strain::compiler
