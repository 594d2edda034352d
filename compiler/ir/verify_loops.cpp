#include <algorithm>
#include <utility>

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
    require(is_in_vector_ || access.access == Access::Scalar,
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
        require(!is_in_vector_ || instruction.lanes == 1, "vector loops are nested");
        const bool was_in_vector =
            std::exchange(is_in_vector_, is_in_vector_ || instruction.lanes > 1);
        check_block(instruction.body);
        is_in_vector_ = was_in_vector;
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
  bool is_in_vector_ = kernel_.lanes > 1;
};

void verify_product(const LoopProgram& program, const ProductCall& call) {
  require(call.row() >= 0 && slope(call.result.index, call.column()) == Index(1),
          "a product's result is not a row-major matrix");
  const DType dtype = program.buffers[call.result.buffer].dtype;
  for (const Place* factor : {&call.left, &call.right}) {
    require(program.buffers[factor->buffer].dtype == dtype && factor->buffer != call.result.buffer,
            "a product has the wrong buffers");
  }
}

void verify_convolution(const LoopProgram& program, const ConvolutionCall& call) {
  Index input = call.extents[0] * call.groups * call.channels;
  Index weight = call.groups * call.filters * call.channels;
  Index result = call.extents[0] * call.groups * call.filters;
  for (const Window& window : call.windows) {
    input = input * window.length();
    weight = weight * window.taps;
    result = result * window.placements;
  }
  // The sanitizer does not see inside the library.
  const auto holds = [&](const Place& place, const Index& elements) {
    const Buffer& buffer = program.buffers[place.buffer];
    return buffer.dtype == DType::F32 && buffer.elements == elements;
  };
  require(holds(call.input, input) && holds(call.weight, weight) && holds(call.result, result) &&
              call.result.buffer != call.input.buffer && call.result.buffer != call.weight.buffer,
          "a convolution has the wrong buffers");
}

void verify_slicing(const LoopProgram& program) {
  require(program.slicing.empty() || program.slicing.size() == program.steps.size(),
          "not every step has its slicing");
  for (size_t step = 0; step < program.slicing.size(); ++step) {
    require(
        program.slicing[step] == Slicing::Whole || outer_loop_of(program.steps[step]).has_value(),
        "a step without a loop is sliced");
    require(program.slicing[step] != Slicing::Joined ||
                (step > 0 && program.slicing[step - 1] != Slicing::Whole),
            "a step is joined to one that is not sliced");
  }
}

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
    } else if (const auto* product = std::get_if<ProductCall>(&step)) {
      verify_product(program, *product);
    } else if (const auto* call = std::get_if<ConvolutionCall>(&step)) {
      verify_convolution(program, *call);
    } else {
      const auto& sort = std::get<SortCall>(step);
      require(std::max(sort.keys, sort.order) < std::ssize(program.buffers) &&
                  program.buffers[sort.order].dtype == DType::I64,
              "a sort has the wrong buffers");
    }
  }
  verify_slicing(program);
  verify_slots(program);
}

}  // namespace strain::compiler
