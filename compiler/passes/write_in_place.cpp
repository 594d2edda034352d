// Lets a kernel overwrite a temporary that it is the last to read. This is also how a library's
// product gets its epilogue: the product is written where the result belongs, and finished there.
//
//   kernel 0: store r1 to b2[i0]             kernel 0: store r1 to b1[i0]
//   kernel 1: r0 = load b2[i0]          =>   kernel 1: r0 = load b1[i0]
//             store r1 to b1[i0]                       store r1 to b1[i0]
//
// Legal when the kernel first fills a buffer of the same type and size, and each point reads only
// the element that it then writes.
#include <algorithm>
#include <numeric>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

struct Span {
  int first = -1;
  int last = -1;
};

std::vector<Span> spans_of(const LoopProgram& program) {
  std::vector<Span> spans(program.buffers.size());
  for (int step = 0; step < std::ssize(program.steps); ++step) {
    for (const Use& use : uses_of(program.steps[step])) {
      if (spans[use.buffer].first < 0) spans[use.buffer].first = step;
      spans[use.buffer].last = step;
    }
  }
  return spans;
}

std::optional<int> donor_for(const LoopProgram& program, int step, const std::vector<Span>& spans) {
  const Instruction& store = std::get<Kernel>(program.steps[step]).body.back();
  const Buffer& filled = program.buffers[store.source];
  if (filled.role == Buffer::Role::Input || spans[store.source].first != step) return std::nullopt;
  const std::vector<Use> uses = uses_of(program.steps[step]);
  for (const Use& use : uses) {
    const Buffer& donor = program.buffers[use.buffer];
    const auto is_harmless = [&](const Use& other) {
      return other.buffer != use.buffer || *other.index == store.index;
    };
    if (!use.writes && donor.role == Buffer::Role::Temporary && spans[use.buffer].last == step &&
        donor.dtype == filled.dtype && donor.elements == filled.elements &&
        std::ranges::all_of(uses, is_harmless))
      return use.buffer;
  }
  return std::nullopt;
}

}  // namespace

void write_in_place(LoopProgram& program) {
  const std::vector<Span> spans = spans_of(program);
  std::vector<int> heir(program.buffers.size());
  std::iota(heir.begin(), heir.end(), 0);
  // Backwards, so that a whole chain ends up in its last buffer.
  for (int step = static_cast<int>(program.steps.size()); step-- > 0;) {
    const auto* kernel = std::get_if<Kernel>(&program.steps[step]);
    if (kernel == nullptr || kernel->body.empty() ||
        kernel->body.back().kind != Instruction::Kind::Store)
      continue;
    if (const std::optional<int> donor = donor_for(program, step, spans))
      heir[*donor] = heir[kernel->body.back().source];
  }
  for (Step& step : program.steps) rename_buffers(step, [&](int buffer) { return heir[buffer]; });
  for (int buffer = 0; buffer < std::ssize(heir); ++buffer) {
    if (heir[buffer] != buffer) program.buffers[buffer].slot = Buffer::no_slot;
  }
}

}  // namespace strain::compiler
