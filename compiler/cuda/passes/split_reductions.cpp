// Cuts a long reduction of few points into parts, so that it keeps the whole GPU busy. A second
// kernel joins the parts.
//
//   kernel 0:                      kernel 0 over i1 < 256:
//     for i0 < 1048576:              for i0 < 4096:
//       r1 = load b0[i0]       =>      r1 = load b0[i0 + 4096*i1]
//       r0 = add r0 r1                 r0 = add r0 r1
//     store r0 to b1[0]              store r0 to b2[i1]
//                                  kernel 1:
//                                    for i0 < 256: ... load b2[i0] ...
//
// Legal for a kernel with one reduction. Where the parts do not divide it, those elements of the
// last ones that lie past the end count as the identity.
#include "compiler/cuda/nest.h"
#include "compiler/cuda/passes/passes.h"
#include "compiler/passes/kernel_builder.h"

namespace strain::compiler::cuda {
namespace {

using Kind = Instruction::Kind;

int64_t parts_for(const Kernel& kernel, const Nest<const Instruction>& nest,
                  const Signature& signature, const Thresholds& sizes) {
  const int group = group_for(kernel, signature, sizes);
  const int64_t threads = group * signature.hint(product_of(kernel, kernel.axes));
  const int64_t least_length = group > 1 ? 4 * sizes.block_length : 2 * sizes.warp_length;
  const int64_t outer = signature.hint(kernel.extents[nest.counters[0]]);
  const int64_t wanted =
      std::min({4 * sizes.busy_threads / threads, outer,
                signature.hint(product_of(kernel, nest.counters)) / least_length});
  if (threads >= sizes.busy_threads) return 1;
  for (int64_t parts = wanted; 2 * parts > wanted; --parts) {
    if (outer % parts == 0) return parts;
  }
  return wanted;
}

int new_register(Kernel& kernel, DType dtype) {
  kernel.registers.push_back(dtype);
  return static_cast<int>(kernel.registers.size()) - 1;
}

/// Makes the nest accumulate the identity wherever `position` has reached `end`.
void mask_beyond(Kernel& kernel, const Nest<Instruction>& nest, const Index& position,
                 const Index& end) {
  Block& body = nest.innermost->body;
  Instruction accumulate = std::move(body.back());
  body.pop_back();
  const auto define = [&](Instruction instruction) {
    instruction.result = new_register(kernel, instruction.dtype);
    return body.emplace_back(std::move(instruction)).result;
  };
  const DType dtype = accumulate.dtype;
  const int at = define({.kind = Kind::Position, .dtype = DType::I64, .index = position});
  const int limit = define({.kind = Kind::Position, .dtype = DType::I64, .index = end});
  const int inside = define({Kind::Compute, DType::Bool, -1, {at, limit, -1}, ScalarOp::Less});
  const int identity = define({.dtype = dtype, .constant = identity_of(accumulate.op, dtype)});
  int& element = accumulate.operands[1];
  element = define({Kind::Compute, dtype, -1, {inside, element, identity}, ScalarOp::Select});
  body.push_back(std::move(accumulate));
}

/// Where a part's result for a point is kept.
Index place_of_part(const Kernel& kernel, int part) {
  Index place = Index::variable(part);
  for (const int axis : kernel.axes) place = place * kernel.extents[axis] + Index::variable(axis);
  return place;
}

/// The kernel up to its loop, with one more axis, and a store of each part's result.
Kernel parts_kernel(Kernel kernel, size_t loop, int64_t parts, int buffer) {
  kernel.body.resize(loop + 1);
  const Nest nest(kernel.body.back());
  const int counter = nest.counters[0];
  const auto part = static_cast<int>(kernel.extents.size());
  const Index length = kernel.extents[counter];
  kernel.extents[counter] = floor_div(length + parts - 1, parts);
  kernel.extents.emplace_back(parts);

  const Index position = Index::variable(part) * kernel.extents[counter] + Index::variable(counter);
  const bool is_exact = kernel.extents[counter] * parts == length;
  Indices values = variables(kernel.extents.size());
  values[counter] = is_exact ? position : min(position, length - 1);
  for_each_instruction(kernel, [&](Instruction& instruction) {
    instruction.index = substitute(instruction.index, values);
  });
  if (!is_exact) mask_beyond(kernel, nest, position, length);

  const int accumulator = nest.accumulation()->operands[0];
  kernel.body.push_back({.kind = Kind::Store,
                         .dtype = kernel.registers[accumulator],
                         .operands = {accumulator, -1, -1},
                         .source = buffer,
                         .index = place_of_part(kernel, part)});
  kernel.axes.insert(kernel.axes.begin(), part);
  kernel.may_collide = false;
  return kernel;
}

void fold_parts_instead(Kernel& kernel, Instruction& loop, int64_t parts, int buffer) {
  const Nest nest(loop);
  for (const int counter : nest.counters) kernel.extents[counter] = 1;
  kernel.extents[loop.source] = parts;
  Instruction accumulate = *nest.accumulation();
  accumulate.operands[1] = new_register(kernel, accumulate.dtype);
  loop.body = {{.kind = Kind::Load,
                .dtype = accumulate.dtype,
                .result = accumulate.operands[1],
                .source = buffer,
                .index = place_of_part(kernel, loop.source)},
               accumulate};
}

/// Returns the kernel that must now run before this one, if it was split.
std::optional<Kernel> split(LoopProgram& program, Kernel& kernel, const Thresholds& sizes) {
  if (std::ranges::count_if(kernel.body, is_loop) != 1) return std::nullopt;
  const auto loop = std::ranges::find_if(kernel.body, is_loop);
  const Nest<const Instruction> nest(*loop);
  const int64_t parts = nest.is_scan() ? 1 : parts_for(kernel, nest, program.signature, sizes);
  if (parts < 2) return std::nullopt;
  const int buffer =
      add_temporary(program, nest.accumulation()->dtype, {product_of(kernel, kernel.axes), parts});
  Kernel first = parts_kernel(kernel, loop - kernel.body.begin(), parts, buffer);
  fold_parts_instead(kernel, *loop, parts, buffer);
  return first;
}

}  // namespace

void split_reductions(LoopProgram& program, const Thresholds& sizes) {
  std::vector<Step> steps;
  for (Step& step : program.steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (auto first = kernel != nullptr ? split(program, *kernel, sizes) : std::nullopt)
      steps.emplace_back(std::move(*first));
    steps.push_back(std::move(step));
  }
  program.steps = std::move(steps);
}

}  // namespace strain::compiler::cuda
