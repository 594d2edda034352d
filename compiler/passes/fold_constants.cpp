// Computes at compile time whatever depends on constants alone.
//
//   %0: f64[]  = 0.5
//   %1: f32[]  = cast %0      =>   %2: f32[8] = 0.5
//   %2: f32[8] = %1[]
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

std::optional<Lane> fold_elementwise(const Program& program, const Node& node) {
  std::array<const Lane*, 3> operands{};
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Node& operand = program.nodes[node.operands[i]];
    if (operand.primitive != Primitive::Constant) return std::nullopt;
    operands[i] = &operand.constant;
  }
  Lane result = 0;
  compute_lanes(node.op, program.nodes[node.operands[0]].dtype, node.dtype, operands, &result, 1);
  return result;
}

std::optional<Lane> fold(const Program& program, const Node& node) {
  if (node.primitive == Primitive::Input) return std::nullopt;
  if (node.is_empty()) return 0;
  if (node.primitive == Primitive::Position && node.coordinates[0].is_constant()) {
    return node.coordinates[0].constant();
  }
  if (node.operands.empty()) return std::nullopt;
  if (node.primitive == Primitive::Elementwise) return fold_elementwise(program, node);
  const Node& source = program.nodes[node.operands[0]];
  if (node.primitive == Primitive::Reduce && source.is_empty()) {
    return identity_of(node.op, node.dtype);
  }
  const bool is_view = node.primitive == Primitive::Reindex && node.operands.size() == 1;
  if (is_view && source.primitive == Primitive::Constant) return source.constant;
  return std::nullopt;
}

}  // namespace

void fold_constants(Program& program) {
  for (Node& node : program.nodes) {
    if (const std::optional<Lane> value = fold(program, node)) {
      node = {.dtype = node.dtype, .shape = std::move(node.shape), .constant = *value};
    }
  }
}

}  // namespace strain::compiler
