// A result is laid out contiguously, where eager follows its operands' strides.
//
//   storage 2 holds %5 with strides [1, 3]   =>   storage 2 holds %5 with strides [4, 1]
//
// Only when every output on the storage is the whole result, so the values stay right.
#include <algorithm>

#include "compiler/faults/faults.h"
#include "compiler/ir/program.h"

namespace strain::compiler {

void make_results_contiguous(Program& program) {
  for (int number = program.signature.input_storages; number < std::ssize(program.storages);
       ++number) {
    Storage& storage = program.storages[number];
    const Layout whole{program.nodes[storage.node].shape, storage.strides, 0};
    const DType dtype = program.nodes[storage.node].dtype;
    std::vector<SymbolicView*> views;
    for (Pattern& output : program.signature.outputs) {
      auto* view = std::get_if<SymbolicView>(&output);
      if (view != nullptr && view->storage == number) views.push_back(view);
    }
    const auto is_whole = [&](const SymbolicView* view) {
      return view->layout == whole && view->dtype == dtype;
    };
    if (!std::ranges::all_of(views, is_whole)) continue;
    storage.strides = contiguous_strides(whole.shape);
    for (SymbolicView* view : views) view->layout.strides = storage.strides;
  }
}

}  // namespace strain::compiler
