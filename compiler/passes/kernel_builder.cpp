#include "compiler/passes/kernel_builder.h"

#include <algorithm>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

using Kind = Instruction::Kind;

/// A larger coordinate goes into a register, so that chains of views cannot blow up.
constexpr int max_inline_complexity = 24;

}  // namespace

int add_temporary(LoopProgram& loops, DType dtype, const Indices& shape) {
  loops.buffers.push_back({Buffer::Role::Temporary, dtype, product(shape), loops.slots++});
  return static_cast<int>(loops.buffers.size()) - 1;
}

Indices strides_in_order(const Indices& shape, const std::vector<int>& order) {
  Indices strides(shape.size());
  Index next = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = next;
    next = next * shape[order[i]];
  }
  return strides;
}

KernelBuilder::Site KernelBuilder::open_axes(const Indices& shape, const Indices& strides) {
  std::vector<std::pair<int64_t, int>> order;
  for (int d = 0; d < std::ssize(shape); ++d) {
    if (shape[d] != 1) order.emplace_back(-program_.signature.hint(strides[d]), d);
  }
  std::sort(order.begin(), order.end());
  Site site{Indices(shape.size())};
  for (const auto& [stride, d] : order) {
    kernel_.axes.push_back(new_variable(shape[d]));
    site.coordinates[d] = Index::variable(kernel_.axes.back());
  }
  return site;
}

int KernelBuilder::value_of(int id, Site& site) {
  for (const auto& [node, reg] : site.registers) {
    if (node == id) return reg;
  }
  const Node& node = program_.nodes[id];
  const std::optional<Home>& home = homes_[id];
  const int reg = home ? define({.kind = Kind::Load,
                                 .dtype = node.dtype,
                                 .source = home->buffer,
                                 .index = dot(site.coordinates, home->strides)})
                       : compute(node, site);
  site.registers.emplace_back(id, reg);
  return reg;
}

int KernelBuilder::compute(const Node& node, Site& site) {
  switch (node.primitive) {
    case Primitive::Constant: return define({.dtype = node.dtype, .constant = node.constant});
    case Primitive::Real:
      return define({.kind = Kind::Real, .dtype = node.dtype, .source = node.source});
    case Primitive::Position:
      return define({.kind = Kind::Position,
                     .dtype = node.dtype,
                     .index = substitute(node.coordinates[0], site.coordinates)});
    case Primitive::Elementwise: {
      Instruction instruction{.kind = Kind::Compute, .dtype = node.dtype, .op = node.op};
      for (size_t i = 0; i < node.operands.size(); ++i) {
        instruction.operands[i] = value_of(node.operands[i], site);
      }
      return define(std::move(instruction));
    }
    case Primitive::Reindex: {
      Site source{addressed_by(node, 1, site)};
      return value_of(node.operands[0], source);
    }
    case Primitive::Reduce: {
      const int accumulator = start_fold(node);
      // A node without dimensions shares the site of a user that has some.
      const auto first = site.coordinates.begin();
      fold(node, accumulator, Indices(first, first + node.rank()), [](const Indices&) {});
      return accumulator;
    }
    default: throw Error("a node that needs a buffer has none");
  }
}

Indices KernelBuilder::addressed_by(const Node& node, size_t index_operand, Site& site) {
  Indices coordinates;
  coordinates.reserve(node.coordinates.size());
  for (const Index& relative : node.coordinates) {
    Index coordinate = substitute(relative, site.coordinates);
    if (complexity(coordinate) > max_inline_complexity) {
      coordinate = Index::in_register(
          define({.kind = Kind::Position, .dtype = DType::I64, .index = coordinate}));
    }
    coordinates.push_back(std::move(coordinate));
  }
  if (node.operands.size() > index_operand) {
    const int axis = node.axes[0];
    const int unchecked = value_of(node.operands[index_operand], site);
    coordinates[axis] =
        Index::in_register(define({.kind = Kind::Check,
                                   .dtype = DType::I64,
                                   .operands = {unchecked, -1, -1},
                                   .index = program_.nodes[node.operands[0]].shape[axis]}));
  }
  return coordinates;
}

int KernelBuilder::start_fold(const Node& node) {
  return define({.kind = Kind::Accumulator,
                 .dtype = node.dtype,
                 .constant = identity_of(node.op, node.dtype)});
}

void KernelBuilder::fold(const Node& node, int accumulator, Indices coordinates,
                         const std::function<void(const Indices&)>& emit) {
  const Node& folded = program_.nodes[node.operands[0]];
  if (folded.is_empty()) return;
  std::vector<int> counters;
  for (int axis : node.axes) {
    coordinates[axis] = 0;
    if (folded.shape[axis] == 1) continue;
    counters.push_back(new_variable(folded.shape[axis]));
    coordinates[axis] = Index::variable(counters.back());
  }

  Block outer = std::exchange(block_, {});
  Site site{std::move(coordinates)};
  const int element = value_of(node.operands[0], site);
  block_.push_back({.kind = Kind::Accumulate,
                    .dtype = node.dtype,
                    .operands = {accumulator, element, -1},
                    .op = node.op});
  emit(site.coordinates);
  for (size_t i = counters.size(); i-- > 0;) {
    Block body = std::exchange(block_, {});
    block_.push_back({.kind = Kind::Loop, .source = counters[i], .body = std::move(body)});
  }
  for (Instruction& instruction : block_) outer.push_back(std::move(instruction));
  block_ = std::move(outer);
}

void KernelBuilder::store(int buffer, Index position, int value, std::optional<ScalarOp> op) {
  block_.push_back({.kind = op ? Kind::Update : Kind::Store,
                    .dtype = kernel_.registers[value],
                    .operands = {value, -1, -1},
                    .op = op.value_or(ScalarOp::Cast),
                    .source = buffer,
                    .index = std::move(position)});
}

Kernel KernelBuilder::finish() {
  kernel_.body = std::move(block_);
  return std::move(kernel_);
}

int KernelBuilder::define(Instruction instruction) {
  instruction.result = static_cast<int>(kernel_.registers.size());
  kernel_.registers.push_back(instruction.dtype);
  block_.push_back(std::move(instruction));
  return block_.back().result;
}

int KernelBuilder::new_variable(const Index& extent) {
  kernel_.extents.push_back(extent);
  return static_cast<int>(kernel_.extents.size()) - 1;
}

}  // namespace strain::compiler
