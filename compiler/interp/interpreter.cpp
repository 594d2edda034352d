// A kernel's points are independent, so each instruction runs on a batch of them at once, one to a
// lane. That spreads the cost of decoding it. Serial loops advance in step in all lanes.
#include "compiler/interp/interpreter.h"

#include <algorithm>
#include <cstring>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

constexpr int64_t max_batch = 256;

/// Calls `visit` with a value of the type that `dtype` has in memory.
template <typename Visit>
void with_stored_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8: return visit(uint8_t{});
    case DType::I8: return visit(int8_t{});
    case DType::I16: return visit(int16_t{});
    case DType::I32: return visit(int32_t{});
    case DType::F16:
    case DType::BF16: return visit(uint16_t{});
    case DType::F32: return visit(float{});
    case DType::I64:
    case DType::F64: return visit(int64_t{});
    default: throw Error("a buffer has a dtype that kernels lack");
  }
}

template <typename Stored>
Lane to_lane(Stored value) {
  if constexpr (std::is_floating_point_v<Stored>) {
    return lane_of_f32_bits(std::bit_cast<uint32_t>(value));
  }
  return static_cast<Lane>(value);
}

template <typename Stored>
Stored from_lane(Lane lane) {
  if constexpr (std::is_floating_point_v<Stored>) return std::bit_cast<Stored>(f32_bits_of(lane));
  return static_cast<Stored>(lane);
}

class Machine {
 public:
  Machine(const Kernel& kernel, const Bindings& bindings)
      : kernel_(kernel),
        bindings_(bindings),
        extents_(evaluate(kernel.extents, bindings.symbols)),
        counters_(extents_.size()),
        is_axis_(extents_.size()) {
    int64_t points = 1;
    for (int axis : kernel.axes) {
      is_axis_[axis] = 1;
      points *= extents_[axis];
    }
    width_ = std::clamp<int64_t>(points, kernel.lanes, max_batch);
    memory_.resize((kernel.registers.size() + extents_.size() + 1) * width_);
  }

  bool run() {
    const int64_t length = kernel_.axes.empty() ? 1 : extents_[kernel_.axes.back()];
    const int64_t whole = length - length % kernel_.lanes;
    sweep(kernel_.body, 0, whole);
    if (whole < length) sweep(kernel_.tail, whole, whole + kernel_.lanes);
    return !has_failed_;
  }

 private:
  Lane* reg(int number) { return memory_.data() + number * width_; }
  Lane* coordinate(int axis) { return reg(static_cast<int>(kernel_.registers.size()) + axis); }
  Lane* addresses() { return coordinate(static_cast<int>(extents_.size())); }

  /// Runs `block` at every point whose last coordinate is in [first, end).
  void sweep(const Block& block, int64_t first, int64_t end) {
    if (kernel_.axes.empty()) {
      count_ = 1;
      return run_block(block);
    }
    const int last = kernel_.axes.back();
    const std::span outer(kernel_.axes.data(), kernel_.axes.size() - 1);
    count_ = 0;
    do {
      for (int64_t at = first; at < end;) {
        const auto run = static_cast<int>(std::min(end - at, width_ - count_));
        for (int axis : outer) std::fill_n(coordinate(axis) + count_, run, counters_[axis]);
        Lane* lanes = coordinate(last) + count_;
        for (int i = 0; i < run; ++i) lanes[i] = at + i;
        at += run;
        count_ += run;
        if (count_ < width_) continue;
        run_block(block);
        count_ = 0;
      }
    } while (advance(outer));
    if (count_ > 0) run_block(block);
  }

  /// Counts on like an odometer; false when it has wrapped around to zero.
  bool advance(std::span<const int> axes) {
    for (size_t i = axes.size(); i-- > 0;) {
      if (++counters_[axes[i]] < extents_[axes[i]]) return true;
      counters_[axes[i]] = 0;
    }
    return false;
  }

  /// Null for an atom that differs from lane to lane.
  const int64_t* uniform_value(const Atom& atom) const {
    if (atom.kind == Atom::Kind::Symbol) return &bindings_.symbols[atom.id];
    const bool is_counter = atom.kind == Atom::Kind::Variable && is_axis_[atom.id] == 0;
    return is_counter ? &counters_[atom.id] : nullptr;
  }

  /// The lanes of an atom that is not uniform. They may be put into `scratch`.
  const Lane* lanes_of(const Atom& atom, std::vector<Lane>& scratch) {
    if (atom.kind == Atom::Kind::Variable) return coordinate(atom.id);
    if (atom.kind == Atom::Kind::Register) return reg(atom.id);
    scratch.resize(2 * count_);
    Lane* left = scratch.data();
    Lane* right = left + count_;
    compute_index(atom.left, left);
    compute_index(atom.right, right);
    for (int i = 0; i < count_; ++i) left[i] = combine(atom.kind, left[i], right[i]);
    return left;
  }

  /// Unsigned, because a Position may wrap.
  void compute_index(const Index& index, Lane* result) {
    const int count = count_;
    auto uniform = static_cast<uint64_t>(index.constant());
    std::fill_n(result, count, 0);
    for (const Term& term : index.terms()) {
      auto scale = static_cast<uint64_t>(term.coefficient);
      const Lane* varying = nullptr;
      std::vector<Lane> product;
      for (const Atom& atom : *term.factors) {
        if (const int64_t* value = uniform_value(atom)) {
          scale *= *value;
        } else if (varying == nullptr) {
          varying = lanes_of(atom, product);
        } else {
          std::vector<Lane> scratch;
          const Lane* factor = lanes_of(atom, scratch);
          product.resize(2 * count);
          compute_lanes(ScalarOp::Mul, DType::I64, DType::I64, {varying, factor}, product.data(),
                        count);
          varying = product.data();
        }
      }
      if (varying == nullptr) {
        uniform += scale;
      } else {
        for (int i = 0; i < count; ++i)
          result[i] = static_cast<Lane>(result[i] + scale * varying[i]);
      }
    }
    if (uniform == 0) return;
    for (int i = 0; i < count; ++i) result[i] = static_cast<Lane>(result[i] + uniform);
  }

  /// Calls `visit` with each lane that is not masked off, and the element that it addresses.
  template <typename Stored, typename Visit>
  void for_each_element(const Instruction& access, const Visit& visit) {
    Lane* const positions = addresses();
    compute_index(access.index, positions);
    auto* const elements = reinterpret_cast<Stored*>(bindings_.buffers[access.source]);
    const uint64_t size = bindings_.buffer_bytes[access.source] / sizeof(Stored);
    const bool is_masked =
        kernel_.lanes > 1 && (access.access == Access::Masked || access.access == Access::Strided);
    const Lane* const along = is_masked ? coordinate(kernel_.axes.back()) : nullptr;
    const int64_t length = is_masked ? extents_[kernel_.axes.back()] : 0;
    for (int i = 0, count = count_; i < count; ++i) {
      if (is_masked && along[i] >= length) continue;
      if (static_cast<uint64_t>(positions[i]) >= size) {
        throw BoundsError(access.writes_memory() ? "out-of-bounds write" : "out-of-bounds read");
      }
      visit(i, elements[positions[i]]);
    }
  }

  template <typename Stored>
  void access_memory(const Instruction& access) {
    if (access.kind == Kind::Load) {
      Lane* const result = reg(access.result);
      for_each_element<Stored>(access,
                               [=](int i, Stored element) { result[i] = to_lane(element); });
      return;
    }
    const Lane* const values = reg(access.operands[0]);
    if (access.kind == Kind::Store) {
      for_each_element<Stored>(
          access, [=](int i, Stored& element) { element = from_lane<Stored>(values[i]); });
      return;
    }
    for_each_element<Stored>(access, [&](int i, Stored& element) {
      Lane total = to_lane(element);
      compute_lanes(access.op, access.dtype, access.dtype, {&total, &values[i]}, &total, 1);
      element = from_lane<Stored>(total);
    });
  }

  void check(const Instruction& instruction) {
    const auto limit = static_cast<uint64_t>(evaluate(instruction.index, bindings_.symbols));
    const Lane* values = reg(instruction.operands[0]);
    Lane* result = reg(instruction.result);
    for (int i = 0; i < count_; ++i) {
      const bool is_inside = static_cast<uint64_t>(values[i]) < limit;
      result[i] = is_inside ? values[i] : 0;
      has_failed_ |= !is_inside;
    }
  }

  void compute(const Instruction& instruction, int result) {
    const auto [first, second, third] = instruction.operands;
    compute_lanes(instruction.op, kernel_.registers[first], instruction.dtype,
                  {reg(first), reg(std::max(second, 0)), reg(std::max(third, 0))}, reg(result),
                  count_);
  }

  void run_block(const Block& block) {
    for (const Instruction& instruction : block) {
      switch (instruction.kind) {
        case Kind::Constant:
        case Kind::Accumulator:
          std::fill_n(reg(instruction.result), count_, instruction.constant);
          break;
        case Kind::Real:
          std::fill_n(reg(instruction.result), count_,
                      lane_of(bindings_.reals[instruction.source]));
          break;
        case Kind::Position: compute_index(instruction.index, reg(instruction.result)); break;
        case Kind::Check: check(instruction); break;
        case Kind::Compute: compute(instruction, instruction.result); break;
        case Kind::Accumulate: compute(instruction, instruction.operands[0]); break;
        case Kind::Load:
        case Kind::Store:
        case Kind::Update:
          with_stored_type(instruction.dtype,
                           [&]<typename Stored>(Stored) { access_memory<Stored>(instruction); });
          break;
        case Kind::Loop: {
          int64_t& counter = counters_[instruction.source];
          for (counter = 0; counter < extents_[instruction.source]; ++counter) {
            run_block(instruction.body);
          }
          break;
        }
      }
    }
  }

  const Kernel& kernel_;
  const Bindings& bindings_;
  std::vector<int64_t> extents_;
  std::vector<int64_t> counters_;
  std::vector<uint8_t> is_axis_;
  /// Rows of `width_` lanes: one for each register, one for each variable, and one for addresses.
  std::vector<Lane> memory_;
  int64_t width_ = 1;
  /// The lanes in use in this batch.
  int count_ = 0;
  bool has_failed_ = false;
};

class Interpreter : public Kernels {
 public:
  bool takes_slices() const override { return false; }

  bool run(size_t, const Kernel& kernel, const Bindings& bindings, Slice) const override {
    return Machine(kernel, bindings).run();
  }
};

}  // namespace

std::unique_ptr<Kernels> make_interpreter() { return std::make_unique<Interpreter>(); }

}  // namespace strain::compiler
