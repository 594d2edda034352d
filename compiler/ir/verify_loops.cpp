#include <algorithm>

#include "compiler/errors.h"
#include "compiler/ir/loops.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

class KernelVerifier {
 public:
  KernelVerifier(const LoopProgram& program, const Kernel& kernel)
      : program_(program),
        kernel_(kernel),
        defined_(kernel.registers.size()),
        bound_(kernel.extents.size()) {}

  void run() {
    require(kernel_.lanes == 1 ? kernel_.tail.empty() : !kernel_.axes.empty(),
            "a kernel's lanes do not fit its axes");
    for (int axis : kernel_.axes) bind(axis);
    check_block(kernel_.body);
    check_block(kernel_.tail);
  }

 private:
  void bind(int variable) {
    require(variable >= 0 && variable < std::ssize(bound_) && !bound_[variable],
            "a loop variable is bound twice");
    require(kernel_.extents[variable] != 0, "a loop is empty");
    bound_[variable] = true;
  }

  DType dtype_of(int reg) const {
    require(reg >= 0 && reg < std::ssize(defined_) && defined_[reg],
            "a register is used outside its scope");
    return kernel_.registers[reg];
  }

  void check_index(const Index& index) const {
    const bool is_stray = any_leaf(index, [this](const Atom& leaf) {
      if (leaf.kind == Atom::Kind::Register) return dtype_of(leaf.id) != DType::I64;
      if (leaf.kind == Atom::Kind::Symbol) return leaf.id >= std::ssize(program_.signature.symbols);
      return leaf.id >= std::ssize(bound_) || !bound_[leaf.id];
    });
    require(!is_stray, "an index uses something outside its scope");
  }

  void check_access(const Instruction& access) const {
    require(access.source >= 0 && access.source < std::ssize(program_.buffers),
            "a buffer does not exist");
    require(program_.buffers[access.source].dtype == access.dtype, "a buffer has another dtype");
    require(!access.writes_memory() || dtype_of(access.operands[0]) == access.dtype,
            "a stored value has another dtype");
    require(kernel_.lanes > 1 || access.access == Access::Scalar,
            "a scalar kernel has a vector access");
  }

  void check_computation(const Instruction& instruction) const {
    std::array<DType, 3> dtypes{};
    for (int i = 0; i < info_of(instruction.op).arity; ++i) {
      dtypes[i] = dtype_of(instruction.operands[i]);
    }
    require(is_well_typed(instruction.op, instruction.dtype, dtypes),
            "an instruction has the wrong dtypes");
  }

  void check_block(const Block& block) {
    for (const Instruction& instruction : block) {
      check_index(instruction.index);
      if (instruction.touches_memory()) {
        check_access(instruction);
      } else if (instruction.kind == Kind::Compute || instruction.kind == Kind::Accumulate) {
        check_computation(instruction);
      } else if (instruction.kind == Kind::Check) {
        require(dtype_of(instruction.operands[0]) == DType::I64, "a checked index is not an i64");
      } else if (instruction.kind == Kind::Loop) {
        bind(instruction.source);
        check_block(instruction.body);
        bound_[instruction.source] = false;
      }
      if (instruction.result < 0) continue;
      require(instruction.result < std::ssize(defined_) && !defined_[instruction.result] &&
                  kernel_.registers[instruction.result] == instruction.dtype,
              "a register is defined twice or with another dtype");
      defined_[instruction.result] = true;
    }
    for (const Instruction& instruction : block) {
      if (instruction.result >= 0) defined_[instruction.result] = false;
    }
  }

  const LoopProgram& program_;
  const Kernel& kernel_;
  std::vector<bool> defined_;
  std::vector<bool> bound_;
};

void verify_slots(const LoopProgram& program) {
  const Lifetimes lifetimes = lifetimes_of(program);
  std::vector<bool> taken(program.slots);
  for (size_t step = 0; step < program.steps.size(); ++step) {
    for (int buffer : lifetimes.born[step]) {
      const int slot = program.buffers[buffer].slot;
      require(slot >= 0 && slot < program.slots && !taken[slot], "two live buffers share a slot");
      taken[slot] = true;
    }
    for (int buffer : lifetimes.dying[step]) taken[program.buffers[buffer].slot] = false;
  }
}

}  // namespace

void verify(const LoopProgram& program) {
  for (const Step& step : program.steps) {
    if (const auto* kernel = std::get_if<Kernel>(&step)) {
      KernelVerifier(program, *kernel).run();
    } else {
      const auto& sort = std::get<SortCall>(step);
      require(std::max(sort.keys, sort.order) < std::ssize(program.buffers) &&
                  program.buffers[sort.order].dtype == DType::I64,
              "a sort has the wrong buffers");
    }
  }
  verify_slots(program);
}

}  // namespace strain::compiler
