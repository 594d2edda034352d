// Passes that remove many outputs or statements at a time: halves, then quarters, and so on. They
// leave small graphs, and single items, to the other passes.
#include <numeric>
#include <utility>

#include "fuzz/reduce/cleanup.h"
#include "fuzz/reduce/passes.h"

namespace strain::reduce {
namespace {

constexpr size_t least_stretch = 6;

/// Visits stretches of ever smaller length, the last ones first.
template <typename Visit>
void for_each_stretch(size_t count, const Visit& visit) {
  for (size_t length = (count + 1) / 2; length >= least_stretch; length = (length + 1) / 2) {
    for (size_t end = count; end > 0; end -= std::min(end, length))
      visit(end - std::min(end, length), end);
  }
}

}  // namespace

Edits drop_many_outputs(const Graph& graph, const Context&) {
  Edits edits;
  const auto half = std::ssize(graph.outputs) / 2;
  if (std::cmp_less(half, least_stretch)) return edits;
  for (const bool keeps_first : {true, false}) {
    edits.emplace_back([=](Graph& g) {
      const auto middle = g.outputs.begin() + half;
      g.outputs = keeps_first ? std::vector(g.outputs.begin(), middle)
                              : std::vector(middle, g.outputs.end());
      return true;
    });
  }
  return edits;
}

Edits cut_stretches(const Graph& graph, const Context& context) {
  Edits edits;
  for_each_stretch(graph.statements.size(), [&](size_t begin, size_t end) {
    edits.emplace_back([=, &context](Graph& g) {
      std::vector<size_t> statements(end - begin);
      std::iota(statements.begin(), statements.end(), begin);
      if (!cut_out(g, statements, context.evaluate)) return false;
      // What fed the stretch is still under suspicion.
      return_unread_values(g);
      return true;
    });
  });
  return edits;
}

}  // namespace strain::reduce
