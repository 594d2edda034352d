// Computes a kernel's indices in 32 bits, in which a GPU divides several times as fast.
//
//   kernel 0 over i0 < s0:      =>     kernel 0 over i0 < s0, in 32 bits:
//
// Legal when no step in computing an index can overflow. Each later call is checked again, and one
// that is too large is compiled anew.
#include <cmath>
#include <limits>

#include "compiler/cuda/nest.h"
#include "compiler/cuda/passes/passes.h"

namespace strain::compiler::cuda {
namespace {

/// Leaves room for the threads and lanes that overshoot an extent before they are masked.
constexpr double narrow_limit = 0x1p31 - 0x1p16;

/// Bounds on magnitudes, in floating point so that they cannot overflow themselves.
class Magnitudes {
 public:
  Magnitudes(const Kernel& kernel, std::span<const int64_t> symbols)
      : symbols_(symbols),
        registers_(kernel.registers.size(), std::numeric_limits<double>::infinity()) {
    for (const Index& extent : kernel.extents) extents_.push_back(of(extent));
    of(product_of(kernel, kernel.axes) * kernel.group);
    for_each_instruction(kernel, [&](const Instruction& instruction) {
      if (is_loop(instruction)) of(product_of(kernel, Nest(instruction).counters));
      const double magnitude = of(instruction.index);
      if (instruction.kind == Instruction::Kind::Position ||
          instruction.kind == Instruction::Kind::Check)
        registers_[instruction.result] = magnitude;
    });
  }

  double peak() const { return peak_; }

 private:
  double of(const Index& index) {
    double sum = std::fabs(static_cast<double>(index.constant()));
    for (const Term& term : index.terms()) {
      double product = std::fabs(static_cast<double>(term.coefficient));
      for (const Atom& atom : *term.factors) product *= std::max(of(atom), 1.0);
      sum += product;
    }
    peak_ = std::max(peak_, sum);
    return sum;
  }

  double of(const Atom& atom) {
    if (atom.kind == Atom::Kind::Symbol) return static_cast<double>(symbols_[atom.id]);
    if (atom.kind == Atom::Kind::Variable) return extents_[atom.id];
    if (atom.kind == Atom::Kind::Register) return registers_[atom.id];
    const double left = of(atom.left);
    const double right = of(atom.right);
    if (atom.kind == Atom::Kind::FloorDiv)
      return left / static_cast<double>(evaluate(atom.right, symbols_)) + 1;
    return atom.kind == Atom::Kind::Mod ? right : std::max(left, right);
  }

  std::span<const int64_t> symbols_;
  std::vector<double> extents_;
  std::vector<double> registers_;
  double peak_ = 0;
};

}  // namespace

bool fits_32_bits(const Kernel& kernel, std::span<const int64_t> symbols) {
  return Magnitudes(kernel, symbols).peak() < narrow_limit;
}

void narrow_indices(LoopProgram& program) {
  for (Step& step : program.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step))
      kernel->is_narrow = fits_32_bits(*kernel, program.signature.hints);
  }
}

}  // namespace strain::compiler::cuda
