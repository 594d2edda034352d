// Hands large matrix products and convolutions to BLAS.
//
//   %3: [64, 64, 32] = mul %1 %2  # fused        %3: [64, 64, 32] = mul %1 %2  # fused
//   %4 = reduce add %3 over [2]   # fused   =>   %4 = reduce add %3 over [2]   # by the library
//
// A small one stays a kernel, which costs no call and takes its neighbours in.
#include "compiler/passes/lower_product.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {

void use_library(Program& program, int64_t least_work) {
  for (Node& node : program.nodes) {
    const std::optional<Contraction> dims = contraction_of(program, node);
    if (!dims) continue;
    Indices sizes = program.nodes[node.operands[0]].shape;
    for (const int d : dims->shared) sizes[d] = 1;
    if (program.signature.hint(product(sizes)) < least_work) continue;
    node.by_library = true;
    node.fused = false;
  }
}

}  // namespace strain::compiler
