#include <fmt/format.h>

#include "compiler/ir/loops.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

std::string lanes_text(int lanes) {
  return lanes > 1 ? fmt::format(", {} lanes at a time", lanes) : "";
}

std::string place_text(const Place& place) {
  return fmt::format("b{}[{}]", place.buffer, to_string(place.index));
}

std::string place_text(const Instruction& instruction) {
  constexpr std::array accesses = {"", " vector", " masked", " strided"};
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
  return fmt::format("for i{} < {}{}:", instruction.source,
                     to_string(kernel.extents[instruction.source]), lanes_text(instruction.lanes));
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
  if (kernel.group > 1) text += fmt::format(", {} threads to a point", kernel.group);
  text += lanes_text(kernel.lanes) + (kernel.is_narrow ? ", in 32 bits:\n" : ":\n");
  print_block(kernel.body, kernel, 1, text);
  if (kernel.tail.empty()) return;
  text += "tail:\n";
  print_block(kernel.tail, kernel, 1, text);
}

std::string convolution_text(const ConvolutionCall& call) {
  std::string text =
      fmt::format("\nconvolution over {}, {} groups of {} channels to {}", to_string(call.extents),
                  to_string(call.groups), to_string(call.channels), to_string(call.filters));
  for (const Window& window : call.windows) {
    text +=
        fmt::format(", {} placements {} apart of {} taps {} apart", to_string(window.placements),
                    window.stride, to_string(window.taps), window.dilation);
  }
  return text + fmt::format(":\n  {} = {} by {}\n", place_text(call.result), place_text(call.input),
                            place_text(call.weight));
}

}  // namespace

std::string line_of(const Kernel& kernel, int number) {
  std::string text;
  for_each_instruction(kernel, [&](const Instruction& instruction) {
    if (--number == 0) text = text_of(instruction, kernel);
  });
  return text;
}

std::string to_string(const LoopProgram& program) {
  std::string text = to_string(program.signature) + "\n";
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.role == Buffer::Role::Temporary && buffer.slot == Buffer::no_slot) continue;
    std::string place = buffer.role == Buffer::Role::Input ? "input" : "result";
    if (buffer.role == Buffer::Role::Temporary) place = fmt::format("arena slot {}", buffer.slot);
    text += fmt::format("b{}: {}[{}] {}\n", i, name_of(buffer.dtype), to_string(buffer.elements),
                        place);
  }
  for (size_t i = 0; i < program.steps.size(); ++i) {
    constexpr std::array slicings = {"", "\n# in slices",
                                     "\n# in slices, joined to the step before"};
    text += slicings[static_cast<size_t>(program.slicing_of(i))];
    if (const auto* product = std::get_if<ProductCall>(&program.steps[i])) {
      text += fmt::format("\nproduct over {}:\n  {} = sum of {} * {}\n",
                          to_string(product->extents), place_text(product->result),
                          place_text(product->left), place_text(product->right));
    } else if (const auto* call = std::get_if<ConvolutionCall>(&program.steps[i])) {
      text += convolution_text(*call);
    } else if (const auto* sort = std::get_if<SortCall>(&program.steps[i])) {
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
