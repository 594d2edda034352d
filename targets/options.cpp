#include "targets/options.h"

#include <fmt/format.h>

#include <iterator>
#include <sstream>

#include "graph/spelling.h"

namespace strain {
namespace {

constexpr const char* own_names =
    "attention autocast backward dynamic fullgraph iree_opt_level mode no_grad refused seed "
    "spelling "
    "as_if_large opt_level thread_seed threads "
    // Our compiler's optional passes. tests/compiler/worker_test.cpp checks that none is missing.
    "choose_layouts fold_constants fuse join_steps merge_axes narrow_indices order_loops "
    "pack_accesses parallelize remove_dead_code reuse_buffers reuse_versions share_loops "
    "share_subexpressions simplify_addresses simplify_algebra simplify_views split_reductions "
    "tile_loops use_library vectorize write_in_place ";

/// Of several releases, since a graph for one is replayed on the others.
constexpr const char* pytorch_names =
#include "pytorch_options.txt.inc"
    ;

std::set<std::string> built_in_names() {
  std::istringstream words(std::string(own_names) + pytorch_names);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

void check_option_names(const Graph& graph, const TargetInfo& target) {
  if (!target.option_names) return;
  static const std::set<std::string> built_in = built_in_names();
  for (const Keyword& option : graph.options) {
    if (built_in.contains(option.name) || target.option_names->contains(option.name)) continue;
    std::vector<std::string> known(built_in.begin(), built_in.end());
    known.insert(known.end(), target.option_names->begin(), target.option_names->end());
    throw InputError(fmt::format("no target has the option '{}'{}", option.name,
                                 suggestion_for(option.name, known)),
                     option.value.location);
  }
}

}  // namespace strain
