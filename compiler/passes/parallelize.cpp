// Marks the steps whose outermost loop may be shared among threads. Each call then decides, by its
// own sizes, whether that pays.
//
//   kernel 0 over i0 < 4096:      =>     # in slices
//                                        kernel 0 over i0 < 4096:
//
// Legal unless two points may write one element.
#include "compiler/passes/passes.h"

namespace strain::compiler {

void parallelize(LoopProgram& program, int64_t matrix_rows) {
  for (const Step& step : program.steps) {
    bool is_free = outer_loop_of(step).has_value();
    if (const auto* kernel = std::get_if<Kernel>(&step)) is_free &= !kernel->may_collide;
    // The library's own threads do better on a product of few rows.
    if (const auto* product = std::get_if<ProductCall>(&step);
        product != nullptr && product->row() == 0)
      is_free = program.signature.hint(product->extents[0]) >= matrix_rows;
    program.slicing.push_back(is_free ? Slicing::Free : Slicing::Whole);
  }
}

}  // namespace strain::compiler
