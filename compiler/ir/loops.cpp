#include "compiler/ir/loops.h"

#include <fmt/format.h>

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

template <typename SomeBlock, typename Visit>
void visit_block(SomeBlock& block, const Visit& visit) {
  for (auto& instruction : block) {
    visit(instruction);
    visit_block(instruction.body, visit);
  }
}

std::string place_text(const Instruction& instruction) {
  constexpr std::array accesses = {"", " vector", " masked"};
  return fmt::format("b{}[{}]{}{}", instruction.source, to_string(instruction.index),
                     accesses[static_cast<size_t>(instruction.access)],
                     instruction.aligned ? " aligned" : "");
}

std::string text_of(const Instruction& instruction, const Kernel& kernel) {
  const std::string_view op = info_of(instruction.op).name;
  std::string operands;
  for (int operand : instruction.operands) {
    if (operand >= 0) operands += fmt::format(" r{}", operand);
  }
  switch (instruction.kind) {
    case Kind::Constant: return lane_text(instruction.dtype, instruction.constant);
    case Kind::Real: return fmt::format("argument {}", instruction.source);
    case Kind::Position: return to_string(instruction.index);
    case Kind::Check: return fmt::format("check{} < {}", operands, to_string(instruction.index));
    case Kind::Compute: return fmt::format("{}{}", op, operands);
    case Kind::Load: return "load " + place_text(instruction);
    case Kind::Store: return fmt::format("store{} to {}", operands, place_text(instruction));
    case Kind::Update: return fmt::format("{}{} into {}", op, operands, place_text(instruction));
    case Kind::Accumulator:
      return "accumulator " + lane_text(instruction.dtype, instruction.constant);
    case Kind::Accumulate: return fmt::format("r{} = {}{}", instruction.operands[0], op, operands);
    case Kind::Loop: break;
  }
  return fmt::format("for i{} < {}:", instruction.source,
                     to_string(kernel.extents[instruction.source]));
}

void print_block(const Block& block, const Kernel& kernel, size_t depth, std::string& text) {
  for (const Instruction& instruction : block) {
    text.append(2 * depth, ' ');
    if (instruction.result >= 0) {
      text += fmt::format("r{}: {} = ", instruction.result, name_of(instruction.dtype));
    }
    text += text_of(instruction, kernel) + "\n";
    print_block(instruction.body, kernel, depth + 1, text);
  }
}

void print_kernel(const Kernel& kernel, std::string& text) {
  for (int axis : kernel.axes) {
    text += fmt::format("{} i{} < {}", axis == kernel.axes.front() ? " over" : ",", axis,
                        to_string(kernel.extents[axis]));
  }
  text += kernel.lanes > 1 ? fmt::format(", {} lanes at a time:\n", kernel.lanes) : ":\n";
  print_block(kernel.body, kernel, 1, text);
  if (kernel.tail.empty()) return;
  text += "tail:\n";
  print_block(kernel.tail, kernel, 1, text);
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

Lifetimes lifetimes_of(const LoopProgram& program) {
  const size_t steps = program.steps.size();
  Lifetimes lifetimes{std::vector<std::vector<int>>(steps), std::vector<std::vector<int>>(steps)};
  std::vector<int> last_use(program.buffers.size(), -1);
  for (int step = 0; step < std::ssize(program.steps); ++step) {
    const auto use = [&](int buffer) {
      if (program.buffers[buffer].role != Buffer::Role::Temporary) return;
      if (last_use[buffer] < 0) lifetimes.born[step].push_back(buffer);
      last_use[buffer] = step;
    };
    if (const auto* sort = std::get_if<SortCall>(&program.steps[step])) {
      use(sort->keys);
      use(sort->order);
      continue;
    }
    for_each_instruction(std::get<Kernel>(program.steps[step]),
                         [&](const Instruction& instruction) {
                           if (instruction.touches_memory()) use(instruction.source);
                         });
  }
  for (int buffer = 0; buffer < std::ssize(last_use); ++buffer) {
    if (last_use[buffer] >= 0) lifetimes.dying[last_use[buffer]].push_back(buffer);
  }
  return lifetimes;
}

std::string to_string(const LoopProgram& program) {
  std::string text = to_string(program.signature) + "\n";
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    std::string place = buffer.role == Buffer::Role::Input ? "input" : "result";
    if (buffer.role == Buffer::Role::Temporary) place = fmt::format("arena slot {}", buffer.slot);
    text += fmt::format("b{}: {}[{}] {}\n", i, name_of(buffer.dtype), to_string(buffer.elements),
                        place);
  }
  for (size_t i = 0; i < program.steps.size(); ++i) {
    if (const auto* sort = std::get_if<SortCall>(&program.steps[i])) {
      text += fmt::format("\nsort rows of {} from b{} to b{}{}\n", to_string(sort->row_length),
                          sort->keys, sort->order, sort->descending ? " descending" : "");
    } else {
      text += fmt::format("\nkernel {}", i);
      print_kernel(std::get<Kernel>(program.steps[i]), text);
    }
  }
  return text;
}

}  // namespace strain::compiler
