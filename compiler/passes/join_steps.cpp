// Lets consecutive steps run slice by slice, so that what one writes is still in the cache when the
// next reads it. A softmax then passes over memory once, and so does a product with its epilogue.
//
//   # in slices                              # in slices
//   kernel 0 over i0 < 64: max of row        kernel 0 over i0 < 64: max of row
//   # in slices                         =>   # in slices, joined to the step before
//   kernel 1 over i0 < 64, i1 < 512          kernel 1 over i0 < 64, i1 < 512
//
// Legal when every buffer that one of them writes is used by each in proportion: at a share of its
// outermost loop, only that same share of the buffer.
#include <algorithm>
#include <map>

#include "compiler/index/simplify.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// Joined steps keep all their temporaries alive together.
constexpr int max_joined_steps = 16;

struct Usage {
  bool is_written = false;
  bool is_proportional = true;

  Usage operator+(const Usage& other) const {
    return {is_written || other.is_written, is_proportional && other.is_proportional};
  }
};

using Usages = std::map<int, Usage>;

bool is_proportional(const Index& index, const Index& elements, const OuterLoop& loop) {
  const std::optional<Index> share = slope(index, loop.variable);
  if (!share || *share * loop.extents[loop.variable] != elements) return false;
  const Index within = index - *share * Index::variable(loop.variable);
  return proves_nonnegative(within, loop.extents) &&
         proves_nonnegative(*share - 1 - within, loop.extents);
}

Usages usages_of(const LoopProgram& program, const Step& step) {
  const OuterLoop loop = *outer_loop_of(step);
  Usages usages;
  for (const Use& use : uses_of(step)) {
    const Index& elements = program.buffers[use.buffer].elements;
    usages[use.buffer] =
        usages[use.buffer] + Usage{use.writes, is_proportional(*use.index, elements, loop)};
  }
  return usages;
}

/// Legal, and worth it: the step takes up something that the others wrote.
bool should_join(const Usages& band, const Usages& step) {
  bool continues = false;
  for (const auto& [buffer, usage] : step) {
    const auto earlier = band.find(buffer);
    if (earlier == band.end()) continue;
    const Usage both = earlier->second + usage;
    if (both.is_written && !both.is_proportional) return false;
    continues |= both.is_proportional;
  }
  return continues;
}

}  // namespace

void join_steps(LoopProgram& program) {
  Usages band;
  int length = 0;
  for (size_t step = 0; step < program.slicing.size(); ++step) {
    if (program.slicing[step] == Slicing::Whole) {
      band.clear();
      continue;
    }
    const Usages usages = usages_of(program, program.steps[step]);
    if (length < max_joined_steps && should_join(band, usages)) {
      program.slicing[step] = Slicing::Joined;
    } else {
      band.clear();
      length = 0;
    }
    ++length;
    for (const auto& [buffer, usage] : usages) band[buffer] = band[buffer] + usage;
  }
}

}  // namespace strain::compiler
