#include "compiler/faults/faults.h"

namespace strain::compiler {

const std::vector<ExtraPass>& faults() {
  static const std::vector<ExtraPass> all = {
      {"decompose", {"lost-offset", drop_unaligned_offsets}},
      {"functionalize", {"wrong-stride", make_results_contiguous}},
      {"vectorize", {"tail-store", store_whole_tails}},
  };
  return all;
}

}  // namespace strain::compiler
