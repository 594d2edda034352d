#include "compiler/ir/loops.h"

namespace strain::compiler {
namespace {

template <typename SomeBlock, typename Visit>
void visit_block(SomeBlock& block, const Visit& visit) {
  for (auto& instruction : block) {
    visit(instruction);
    visit_block(instruction.body, visit);
  }
}

}  // namespace

void for_each_instruction(Kernel& kernel, const std::function<void(Instruction&)>& visit) {
  visit_block(kernel.body, visit);
  visit_block(kernel.tail, visit);
}

void for_each_instruction(const Kernel& kernel,
                          const std::function<void(const Instruction&)>& visit) {
  visit_block(kernel.body, visit);
  visit_block(kernel.tail, visit);
}

std::vector<Use> uses_of(const Step& step) {
  if (const auto* sort = std::get_if<SortCall>(&step))
    return {{sort->keys}, {sort->order, nullptr, true}};
  if (const auto* product = std::get_if<ProductCall>(&step)) {
    return {{product->left.buffer, &product->left.index},
            {product->right.buffer, &product->right.index},
            {product->result.buffer, &product->result.index, true}};
  }
  if (const auto* call = std::get_if<ConvolutionCall>(&step)) {
    return {{call->input.buffer, &call->input.index},
            {call->weight.buffer, &call->weight.index},
            {call->result.buffer, &call->result.index, true}};
  }
  std::vector<Use> uses;
  for_each_instruction(std::get<Kernel>(step), [&](const Instruction& access) {
    if (access.touches_memory())
      uses.push_back({access.source, &access.index, access.writes_memory()});
  });
  return uses;
}

void rename_buffers(Step& step, const std::function<int(int)>& rename) {
  if (auto* sort = std::get_if<SortCall>(&step)) {
    for (int* buffer : {&sort->keys, &sort->order}) *buffer = rename(*buffer);
  } else if (auto* product = std::get_if<ProductCall>(&step)) {
    for (Place* place : {&product->left, &product->right, &product->result})
      place->buffer = rename(place->buffer);
  } else if (auto* call = std::get_if<ConvolutionCall>(&step)) {
    for (Place* place : {&call->input, &call->weight, &call->result})
      place->buffer = rename(place->buffer);
  } else {
    for_each_instruction(std::get<Kernel>(step), [&](Instruction& access) {
      if (access.touches_memory()) access.source = rename(access.source);
    });
  }
}

std::optional<OuterLoop> outer_loop_of(const Step& step) {
  if (const auto* product = std::get_if<ProductCall>(&step)) return OuterLoop{product->extents};
  if (const auto* call = std::get_if<ConvolutionCall>(&step)) return OuterLoop{call->extents};
  const auto* kernel = std::get_if<Kernel>(&step);
  if (kernel == nullptr || kernel->axes.empty()) return std::nullopt;
  return OuterLoop{kernel->extents, kernel->axes.front(),
                   kernel->axes.size() == 1 ? kernel->lanes : 1};
}

Lifetimes lifetimes_of(const LoopProgram& program) {
  const size_t steps = program.steps.size();
  Lifetimes lifetimes{std::vector<std::vector<int>>(steps), std::vector<std::vector<int>>(steps)};
  std::vector<int> last_use(program.buffers.size(), -1);
  for (size_t first = 0, end = 1; first < steps; first = end++) {
    while (end < steps && program.slicing_of(end) == Slicing::Joined) ++end;
    for (size_t step = first; step < end; ++step) {
      for (const Use& use : uses_of(program.steps[step])) {
        if (program.buffers[use.buffer].role != Buffer::Role::Temporary) continue;
        if (last_use[use.buffer] < 0) lifetimes.born[first].push_back(use.buffer);
        last_use[use.buffer] = static_cast<int>(end) - 1;
      }
    }
  }
  for (int buffer = 0; buffer < std::ssize(last_use); ++buffer) {
    if (last_use[buffer] >= 0) lifetimes.dying[last_use[buffer]].push_back(buffer);
  }
  return lifetimes;
}

}  // namespace strain::compiler
