// Hands large matrix products and convolutions to the library.
//
//   %3: [64, 64, 32] = mul %1 %2  # fused        %3: [64, 64, 32] = mul %1 %2  # fused
//   %4 = reduce add %3 over [2]   # fused   =>   %4 = reduce add %3 over [2]   # by the library
//
// A small one stays a kernel, which costs no call and takes its neighbours in.
#include "compiler/passes/lower_convolution.h"
#include "compiler/passes/lower_product.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// A view and a selection for each of three dimensions.
constexpr int deepest_padding = 6;

/// A convolution's input is copied once, so its padding needs no buffer of its own.
void fuse_padding(Program& program, const std::vector<int>& uses, int id, int depth) {
  Node& node = program.nodes[id];
  if (depth > deepest_padding || uses[id] != 1) return;
  if (node.primitive == Primitive::Elementwise && node.op == ScalarOp::Select) {
    node.fused = true;
    fuse_padding(program, uses, node.operands.back(), depth + 1);
  } else if (node.primitive == Primitive::Reindex && node.fused) {
    fuse_padding(program, uses, node.operands[0], depth + 1);
  }
}

}  // namespace

void use_library(Program& program, int64_t least_work, bool convolves) {
  std::vector<int> uses(program.nodes.size());
  for_each_root(program, [&](int& root) { ++uses[root]; });
  for (const Node& node : program.nodes) {
    for (const int operand : node.operands) ++uses[operand];
  }
  for (Node& node : program.nodes) {
    const std::optional<Contraction> dims = contraction_of(program, node);
    if (!dims) continue;
    Indices sizes = program.nodes[node.operands[0]].shape;
    for (const int d : dims->shared) sizes[d] = 1;
    if (program.signature.hint(product(sizes)) < least_work) continue;
    node.by_library = true;
    node.fused = false;
    const std::optional<Convolution> convolution = convolution_of(program, node);
    if (!convolves || !convolution) continue;
    if (uses[node.operands[0]] == 1) fuse_padding(program, uses, convolution->input, 0);
  }
}

}  // namespace strain::compiler
