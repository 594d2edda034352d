// Chooses the nodes that are computed inside their users' kernels, with no buffer of their own.
//
//   %1 = mul %0 %0                    %1 = mul %0 %0               # fused
//   %2 = reduce add %1 over [1]  =>   %2 = reduce add %1 over [1]  # fused
//   %3 = sqrt %2                      %3 = sqrt %2                 # one kernel for all three
//
// Nodes are pure, so any choice is legal. The choice weighs a buffer against repeated work.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// Bounds the copies of a node's code, and so keeps compile time linear.
constexpr size_t max_copies = 3;
/// A cheap node is computed anew along a broadcast only in kernels as small as this.
constexpr double max_repeated_evaluations = 4096;
/// Bounds the size of a kernel and the recursion of lowering.
constexpr int max_depth = 96;

/// What a node's users ask of it.
struct Demand {
  /// A site is one way to index the node in one kernel. Each gets a copy of a fused node's code.
  std::vector<int> sites;
  int depth = 0;
  bool needs_buffer = false;
};

class Fuser {
 public:
  explicit Fuser(Program& program) : program_(program), demands_(program.nodes.size()) {}

  void run() {
    for_each_root(program_, [&](int& root) { demands_[root].needs_buffer = true; });
    for (size_t id = program_.nodes.size(); id-- > 0;) {
      Node& node = program_.nodes[id];
      Demand& demand = demands_[id];
      node.fused = should_fuse(node, demand);
      if (node.operands.empty()) continue;
      if (!node.fused) demand = {{new_site(elements_of(node))}};
      for (int site : demand.sites) ask_operands(node, site, demand.depth + 1);
    }
  }

 private:
  double elements_of(const Node& node) const {
    double elements = 1;
    for (const Index& size : node.shape) {
      elements *= static_cast<double>(program_.signature.hint(size));
    }
    return elements;
  }

  int new_site(double evaluations) {
    evaluations_.push_back(evaluations);
    return static_cast<int>(evaluations_.size()) - 1;
  }

  bool should_fuse(const Node& node, const Demand& demand) const {
    if (demand.needs_buffer || demand.depth > max_depth) return false;
    const bool is_elementwise = node.primitive == Primitive::Elementwise;
    const bool is_reindex = node.primitive == Primitive::Reindex;
    if (is_reindex && node.operands.size() == 1) return true;
    if (!is_elementwise && !is_reindex && node.primitive != Primitive::Reduce) return false;

    double evaluations = 0;
    for (int site : demand.sites) evaluations += evaluations_[site];
    if (demand.sites.size() == 1 && evaluations <= elements_of(node)) return true;
    const double once_at_each_site = elements_of(node) * static_cast<double>(demand.sites.size());
    return is_elementwise && !is_costly(node.op, node.dtype) && demand.sites.size() <= max_copies &&
           evaluations <= std::max(once_at_each_site, max_repeated_evaluations);
  }

  int site_of_operand(const Node& node, size_t position, int site) {
    const double evaluations = evaluations_[site];
    const double operand_elements = elements_of(program_.nodes[node.operands[position]]);
    switch (node.primitive) {
      case Primitive::Elementwise: return site;
      case Primitive::Reindex: return position == 0 ? new_site(evaluations) : site;
      case Primitive::Reduce:
        return new_site(evaluations * operand_elements / std::max(elements_of(node), 1.0));
      default: return new_site(operand_elements);
    }
  }

  void ask_operands(const Node& node, int site, int depth) {
    for (size_t position = 0; position < node.operands.size(); ++position) {
      Demand& demand = demands_[node.operands[position]];
      demand.depth = std::max(demand.depth, depth);
      const int asked = site_of_operand(node, position, site);
      // A repeat that this short search misses only makes the node look more costly to fuse.
      const auto recent = demand.sites.end() - std::min<ptrdiff_t>(std::ssize(demand.sites), 8);
      if (std::find(recent, demand.sites.end(), asked) == demand.sites.end()) {
        demand.sites.push_back(asked);
      }
    }
  }

  Program& program_;
  std::vector<Demand> demands_;
  /// How many times each site runs.
  std::vector<double> evaluations_;
};

}  // namespace

void fuse(Program& program) { Fuser(program).run(); }

}  // namespace strain::compiler
