// Makes kernels take a vector of points at a time, with a masked tail.
//
//   kernel 0 over i0 < 19:             kernel 0 over i0 < 19, 8 lanes at a time:
//     r0: f32 = load b0[i0]       =>     r0: f32 = load b0[i0] vector aligned
//     store r0 to b1[i0]                 store r0 to b1[i0] vector aligned
//                                      tail:
//                                        r0: f32 = load b0[i0] masked aligned
//                                        store r0 to b1[i0] masked aligned
//
// The lanes lie along the last axis, or else along each innermost loop of a reduction, whichever
// leaves fewer accesses to be made one by one. Legal when no lane checks an index of its own, and
// no two lanes write one element.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

/// Independent accumulators hide the latency of the operation that feeds them.
constexpr int accumulator_registers = 4;

bool has_loops(const Block& block) {
  return std::ranges::count(block, Kind::Loop, &Instruction::kind) > 0;
}

void collect_innermost_loops(Block& block, std::vector<Instruction*>& loops) {
  for (Instruction& instruction : block) {
    if (instruction.kind == Kind::Loop && !has_loops(instruction.body))
      loops.push_back(&instruction);
    collect_innermost_loops(instruction.body, loops);
  }
}

/// What it would take to run a block in lanes along one variable.
class Plan {
 public:
  Plan(const Kernel& kernel, Block& block, int variable)
      : kernel_(kernel), variable_(variable), varies_(kernel.registers.size()) {
    examine(block);
  }

  bool is_legal() const { return is_legal_; }
  bool writes() const { return writes_; }
  int strided_accesses() const { return strided_; }
  bool is_plain() const { return strided_ == 0 && accumulator_bytes_ == 0 && !is_costly_; }
  bool pays() const { return strided_ <= consecutive_ || is_costly_; }

  /// The most lanes that are worth having for that many points.
  int lanes(int64_t points, int vector_bytes) const {
    const int plain = vector_bytes / 4;
    int lanes =
        accumulator_bytes_ == 0 ? plain : accumulator_registers * vector_bytes / accumulator_bytes_;
    while (lanes > plain && points < 2 * lanes) lanes /= 2;
    return points < lanes ? 1 : lanes;
  }

  void apply(int lanes) const {
    for (const auto& [instruction, access] : accesses_) {
      instruction->access = access;
      // Buffers are aligned, so this is a matter of the index alone.
      const Index start = instruction->index + Index::variable(variable_) * (lanes - 1);
      instruction->aligned = access == Access::Vector &&
                             mod(start, vector_alignment / size_of(instruction->dtype)) == 0;
    }
  }

 private:
  bool uses_varying_register(const Index& index) const {
    return any_leaf(index, [&](const Atom& leaf) {
      return leaf.kind == Atom::Kind::Register && varies_[leaf.id];
    });
  }

  Access access_for(const Index& index) const {
    if (uses_varying_register(index)) return Access::Strided;
    const bool uses_variable = any_leaf(index, [&](const Atom& leaf) {
      return leaf.kind == Atom::Kind::Variable && leaf.id == variable_;
    });
    if (!uses_variable) return Access::Scalar;
    return slope(index, variable_) == Index(1) ? Access::Vector : Access::Strided;
  }

  void examine(Block& block) {
    for (Instruction& instruction : block) {
      const Access access = access_for(instruction.index);
      const bool varies = access != Access::Scalar || instruction.kind == Kind::Accumulator ||
                          std::ranges::any_of(instruction.operands,
                                              [&](int reg) { return reg >= 0 && varies_[reg]; });
      if (instruction.result >= 0) varies_[instruction.result] = varies;
      if (instruction.touches_memory()) note_access(instruction, access);
      if (instruction.kind == Kind::Check && varies) is_legal_ = false;
      if (instruction.kind == Kind::Compute && varies)
        is_costly_ |= is_costly(instruction.op, instruction.dtype);
      if (instruction.kind == Kind::Accumulate) {
        accumulator_bytes_ =
            std::max({accumulator_bytes_, 4, static_cast<int>(size_of(instruction.dtype))});
      }
      examine(instruction.body);
    }
  }

  void note_access(Instruction& instruction, Access access) {
    accesses_.emplace_back(&instruction, access);
    strided_ += access == Access::Strided;
    consecutive_ += access == Access::Vector;
    if (!instruction.writes_memory()) return;
    writes_ = true;
    const bool is_apart =
        access == Access::Vector || (access == Access::Strided && !kernel_.may_collide);
    is_legal_ &= instruction.kind == Kind::Store && is_apart;
  }

  const Kernel& kernel_;
  int variable_;
  std::vector<bool> varies_;
  std::vector<std::pair<Instruction*, Access>> accesses_;
  int strided_ = 0;
  int consecutive_ = 0;
  int accumulator_bytes_ = 0;
  bool is_costly_ = false;
  bool writes_ = false;
  bool is_legal_ = true;
};

class Vectorizer {
 public:
  Vectorizer(Kernel& kernel, const Signature& signature, int vector_bytes, int64_t least_points)
      : kernel_(kernel), signature_(signature), vector_bytes_(vector_bytes) {
    double points = 1;
    for (const Index& extent : kernel.extents)
      points *= static_cast<double>(signature.hint(extent));
    is_small_ = points < static_cast<double>(least_points);
  }

  void run() {
    std::vector<Instruction*> loops;
    collect_innermost_loops(kernel_.body, loops);
    // A loop that stores is a scan, whose order matters.
    std::erase_if(loops, [&](Instruction* loop) {
      const Plan plan = plan_of(*loop);
      return plan.writes() || lanes_for(plan, loop->source) == 1;
    });
    int strided_in_loops = 0;
    for (Instruction* loop : loops) strided_in_loops += plan_of(*loop).strided_accesses();

    if (!kernel_.axes.empty()) {
      const Plan plan(kernel_, kernel_.body, kernel_.axes.back());
      const int lanes = lanes_for(plan, kernel_.axes.back());
      if (lanes > 1 && (loops.empty() || strided_in_loops > 0)) return along_last_axis(plan, lanes);
    }
    for (Instruction* loop : loops) {
      const Plan plan = plan_of(*loop);
      loop->lanes = lanes_for(plan, loop->source);
      plan.apply(loop->lanes);
      if (has_tail(loop->source, loop->lanes)) mask(loop->body);
    }
  }

 private:
  Plan plan_of(Instruction& loop) const { return {kernel_, loop.body, loop.source}; }

  int lanes_for(const Plan& plan, int variable) const {
    if (!plan.is_legal() || !plan.pays() || (is_small_ && !plan.is_plain())) return 1;
    return plan.lanes(signature_.hint(kernel_.extents[variable]), vector_bytes_);
  }

  bool has_tail(int variable, int lanes) const {
    return mod(kernel_.extents[variable], lanes) != 0;
  }

  static void mask(Block& block) {
    for (Instruction& instruction : block) {
      if (instruction.access == Access::Vector) instruction.access = Access::Masked;
      mask(instruction.body);
    }
  }

  void along_last_axis(const Plan& plan, int lanes) {
    plan.apply(lanes);
    kernel_.lanes = lanes;
    if (!has_tail(kernel_.axes.back(), lanes)) return;
    kernel_.tail = kernel_.body;
    mask(kernel_.tail);
  }

  Kernel& kernel_;
  const Signature& signature_;
  int vector_bytes_;
  /// Elaborate vector code would then take longer to compile than it could ever save.
  bool is_small_ = false;
};

}  // namespace

void vectorize(LoopProgram& program, int vector_bytes, int64_t least_points) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step))
      Vectorizer(*kernel, program.signature, vector_bytes, least_points).run();
  }
}

}  // namespace strain::compiler
