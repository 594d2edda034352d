#include "fuzz/reduce/reducer.h"

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "fuzz/reduce/cleanup.h"
#include "graph/edits.h"
#include "graph/printer.h"

namespace strain {
namespace {

using namespace reduce;

/// Each operator that goes makes every later candidate cheaper, so each list runs to a standstill
/// before the next has a turn.
constexpr std::array<Pass, 6> bulk_passes = {drop_calls,        keep_suspect, return_earlier,
                                             drop_many_outputs, cut_prefixes, cut_stretches};
constexpr std::array<Pass, 7> removing_passes = {drop_outputs,      inline_blocks, leave_contexts,
                                                 bypass_statements, narrow_blocks, cut_statements,
                                                 cut_views_early};
constexpr std::array<Pass, 11> simplifying_passes = {
    drop_options,       equalize_calls,     inline_numbers, simplify_inputs,
    simplify_arguments, simplify_operators, add_to_results, simplify_dtypes,
    shrink_lengths,     drop_dimensions,    simplify_values};

/// For the reader only: short names, and no seeds where the default ones fail as well.
Edits tidy(const Graph&, const Context&) {
  const auto rename = [](Graph& graph) {
    rename_variables(graph);
    return true;
  };
  const auto unpin = [=](Graph& graph) {
    for_each_tensor(graph, [](TensorSpec& tensor) { tensor.seed.reset(); });
    return rename(graph);
  };
  return {unpin, rename};
}

class Reducer {
 public:
  Reducer(Failure failure, const ReducerSetup& setup)
      : setup_(setup), original_(failure.verdict), best_(std::move(failure)) {
    // They were about the larger graph.
    best_.graph.comments.clear();
    best_.graph.expectations.clear();
    // Arguments that move would otherwise be drawn anew.
    pin_seeds(best_.graph);
    is_new(best_.graph);
  }

  Failure run() && {
    do {
      while (run_passes(bulk_passes) || run_passes(removing_passes)) {
      }
    } while (run_passes(simplifying_passes));
    run_pass(tidy);
    return std::move(best_);
  }

 private:
  bool run_passes(std::span<const Pass> passes) {
    bool improved = false;
    for (const Pass pass : passes) {
      const auto spent = spent_on_.find(pass);
      if (spent != spent_on_.end() && spent->second == operator_names(best_.graph)) continue;
      const bool has_found = run_pass(pass);
      if (!has_found && setup_.is_thrifty) spent_on_[pass] = operator_names(best_.graph);
      improved |= has_found;
    }
    return improved;
  }

  /// After a success the edits are listed anew, and the pass goes on from the same place.
  bool run_pass(Pass pass) {
    bool improved = false;
    for (size_t next = 0; std::chrono::steady_clock::now() < setup_.deadline;) {
      const Context context{best_.verdict.variable, setup_.evaluate};
      const Edits edits = pass(best_.graph, context);
      std::vector<Graph> candidates;
      std::vector<size_t> positions;
      for (; next < edits.size() && candidates.size() < setup_.batch; ++next) {
        if (std::optional<Graph> candidate = apply(edits[next])) {
          candidates.push_back(std::move(*candidate));
          positions.push_back(next);
        }
      }
      if (candidates.empty()) break;
      if (const std::optional<size_t> accepted = accept_first(candidates)) {
        next = positions[*accepted];
        improved = true;
      }
    }
    return improved;
  }

  std::optional<Graph> apply(const Edit& edit) {
    Graph candidate = best_.graph;
    if (!edit(candidate)) return std::nullopt;
    remove_dead_code(candidate);
    return is_new(candidate) ? std::optional(std::move(candidate)) : std::nullopt;
  }

  bool is_new(const Graph& graph) {
    return seen_.insert(std::hash<std::string>()(print_graph(graph))).second;
  }

  /// The one gate.
  std::optional<size_t> accept_first(std::vector<Graph>& candidates) {
    std::vector<Verdict> verdicts = setup_.screen(candidates);
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (verdicts[i].is_finding() && !is_same_failure(original_, verdicts[i]) && setup_.on_other)
        setup_.on_other({candidates[i], verdicts[i]});
    }
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (!is_same_failure(original_, verdicts[i])) continue;
      if (setup_.has_same_cause && !setup_.has_same_cause(candidates[i])) continue;
      best_ = {std::move(candidates[i]), std::move(verdicts[i])};
      is_new(best_.graph);
      if (setup_.on_progress) setup_.on_progress(best_);
      return i;
    }
    return std::nullopt;
  }

  const ReducerSetup& setup_;
  Verdict original_;
  Failure best_;
  std::unordered_set<size_t> seen_;
  /// The operators that each pass last found nothing in.
  std::unordered_map<Pass, std::vector<std::string>> spent_on_;
};

}  // namespace

Failure reduce_failure(Failure failure, const ReducerSetup& setup) {
  return Reducer(std::move(failure), setup).run();
}

bool is_same_failure(const Verdict& failure, const Verdict& other) {
  if (!other.is_finding() || other.kind != failure.kind) return false;
  // Which check notices corrupted memory first depends on what lies next to it.
  return failure.kind == Kind::Memory || other.reason == failure.reason;
}

}  // namespace strain
