// Removes operations that give back an operand.
//
//   %1: f32[4] = cast %0      # from f16
//   %2: f32[4] = mul %1 1     =>   %0
//   %3: f16[4] = cast %2
//
// Every rule holds for NaN, infinities and both zeros: x + 0.0 stays, since it turns -0.0 into 0.0.
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// Whether `wide` holds every value of `narrow`.
bool holds_all_of(DType wide, DType narrow) {
  if (narrow == DType::Bool) return true;
  if (is_floating(narrow)) return is_floating(wide) && size_of(wide) > size_of(narrow);
  return wide != DType::Bool && !is_half(wide) && size_of(wide) > size_of(narrow);
}

/// The constant that makes `x op constant` equal to x.
std::optional<Lane> right_identity(ScalarOp op, DType dtype) {
  switch (op) {
    case ScalarOp::Add: return make_lane(dtype, -0.0);
    case ScalarOp::Sub:
    case ScalarOp::Xor: return 0;
    case ScalarOp::Div: return make_lane(dtype, 1.0);
    case ScalarOp::Mul:
    case ScalarOp::Min:
    case ScalarOp::Max:
    case ScalarOp::And:
    case ScalarOp::Or: return identity_of(op, dtype);
    default: return std::nullopt;
  }
}

std::optional<int> simplify_unary(const Program& program, const Node& node) {
  const Node& inner = program.nodes[node.operands[0]];
  if (inner.primitive != Primitive::Elementwise || inner.op != node.op) return std::nullopt;
  const int original = inner.operands[0];
  switch (node.op) {
    case ScalarOp::Neg: return original;
    case ScalarOp::Abs:
    case ScalarOp::Floor:
    case ScalarOp::Ceil:
    case ScalarOp::Round:
    case ScalarOp::Trunc: return node.operands[0];
    case ScalarOp::Cast:
      if (program.nodes[original].dtype == node.dtype && holds_all_of(inner.dtype, node.dtype)) {
        return original;
      }
      return std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<int> simplify_binary(const Program& program, const Node& node) {
  const auto is_identity = [&](int id) {
    const Node& operand = program.nodes[id];
    return operand.primitive == Primitive::Constant &&
           operand.constant == right_identity(node.op, node.dtype);
  };
  const int left = node.operands[0];
  const int right = node.operands[1];
  if (is_identity(right)) return left;
  if (is_identity(left) && node.op != ScalarOp::Sub && node.op != ScalarOp::Div) return right;
  const bool is_idempotent = node.op == ScalarOp::Min || node.op == ScalarOp::Max ||
                             node.op == ScalarOp::And || node.op == ScalarOp::Or;
  if (is_idempotent && left == right) return left;
  return std::nullopt;
}

std::optional<int> simplify_select(const Program& program, const Node& node) {
  const Node& condition = program.nodes[node.operands[0]];
  if (condition.primitive == Primitive::Constant) {
    return node.operands[condition.constant != 0 ? 1 : 2];
  }
  if (node.operands[1] == node.operands[2]) return node.operands[1];
  return std::nullopt;
}

std::optional<int> equivalent_of(const Program& program, const Node& node) {
  if (node.primitive == Primitive::Scatter && program.nodes[node.operands[1]].is_empty()) {
    return node.operands[0];
  }
  if (node.primitive != Primitive::Elementwise) return std::nullopt;
  if (node.op == ScalarOp::Select) return simplify_select(program, node);
  return node.operands.size() == 1 ? simplify_unary(program, node) : simplify_binary(program, node);
}

}  // namespace

void simplify_algebra(Program& program) {
  replace_nodes(program, [&](int id) -> std::optional<int> {
    const Node& node = program.nodes[id];
    const std::optional<int> equivalent = equivalent_of(program, node);
    // An operand without dimensions cannot stand in for a node that has some.
    if (equivalent && program.nodes[*equivalent].rank() == node.rank()) return equivalent;
    return std::nullopt;
  });
}

}  // namespace strain::compiler
