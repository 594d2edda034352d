#include "fuzz/pieces/piecewise.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "fuzz/pieces/tapped_graph.h"
#include "graph/extensions.h"
#include "graph/operators.h"
#include "process/activity.h"

namespace strain {
namespace {

/// From this depth on, a whole graph's envelope hides errors that a layer's shows.
constexpr int least_depth = 5;
/// A longer stretch is not searched statement by statement.
constexpr size_t most_single_statements = 100;

struct Inspection {
  /// The first piece that is wrong going forward, or else the first going backward.
  std::optional<Verdict> failure;
  size_t begin = 0;
  size_t end = 0;
  std::shared_ptr<const Graph> piece;
  /// Of the elements that it defines, those judged: in the worst piece, and in all together.
  double least_share = 1;
  Coverage coverage;
  std::vector<PieceResult> profile;
};

std::string name_of_piece(const Statement& last) {
  if (!last.source.module.empty()) return last.source.module;
  return last.results.empty() ? last.op : last.results.front();
}

std::optional<Statement> culprit_for(const Graph& graph, const std::string& name) {
  const std::optional<Statement> writer = last_writer(graph, name);
  return writer || graph.statements.empty() ? writer : graph.statements.back();
}

double share_of(const Coverage& coverage) {
  return static_cast<double>(coverage.judged) /
         static_cast<double>(std::max<int64_t>(coverage.defined(), 1));
}

class Inspector {
 public:
  Inspector(Reference& reference, const RunTest& run, const Test& test, std::vector<Survey> surveys)
      : reference_(reference), run_(run), anatomy_(test.graph, std::move(surveys)) {
    for (size_t call = 0; call < test.graph.calls.size(); ++call)
      differentiates_ |= runs_backward(test.graph, call);
  }

  /// In the fine pieces, and unless those show a failure in the coarse ones.
  Verdict judge(Verdict whole, Overlap overlap) {
    std::optional<Inspection> found = inspect(anatomy_.fine_cuts(), differentiates_, "fine");
    if (found) {
      whole.profile = found->profile;
      if (!whole.is_finding()) credit(*found, whole);
    }
    if ((!found || !found->failure) && overlap == Overlap::Yes &&
        depth_of(anatomy_.graph()) >= least_depth) {
      found = inspect(anatomy_.coarse_cuts(), differentiates_, "coarse");
      if (found && found->failure) whole.profile = found->profile;
    }
    if (!obstacle_.empty()) whole.notes["pieces"] = obstacle_;
    if (!found || !found->failure) return whole;
    if (!whole.is_finding()) {
      whole.status = Verdict::Status::Finding;
      whole.kind = found->failure->kind;
      whole.reason.clear();
      whole.detail = "when values between its layers are returned too, " + found->failure->detail;
    }
    whole.culprit = culprit_for(*found->piece, found->failure->variable);
    whole.failing_pieces = {found->piece};
    narrow_down(found->begin, found->end, found->failure->kind, whole);
    return whole;
  }

  /// Names the first of those statements that is wrong by itself, if one is.
  void narrow_down(size_t begin, size_t end, Kind kind, Verdict& verdict) {
    if (end - begin < 2 || end - begin > most_single_statements) return;
    const bool with_gradients = kind == Kind::Gradient;
    Cuts cuts = anatomy_.cuts_within(begin, end);
    const size_t count = anatomy_.graph().statements.size();
    if (with_gradients && cuts.back() != count) cuts.push_back(count);
    const std::optional<Inspection> found = inspect(cuts, with_gradients, "single", begin, end);
    if (!found || !found->failure) return;
    verdict.culprit = culprit_for(*found->piece, found->failure->variable);
    verdict.failing_pieces.insert(verdict.failing_pieces.begin(), found->piece);
  }

 private:
  /// An element is as well judged as the worst piece before it. Gradients are results of the pieces
  /// themselves, so they count by number.
  void credit(const Inspection& found, Verdict& whole) const {
    Coverage& coverage = whole.coverage;
    const double share = differentiates_ ? share_of(found.coverage) : found.least_share;
    const auto judged = static_cast<int64_t>(share * static_cast<double>(coverage.defined()));
    if (judged <= coverage.judged) return;
    coverage = {coverage.elements, judged, coverage.undefined, coverage.defined() - judged};
    whole.weigh_coverage();
  }

  /// Of the pieces from `begin` to `end`. Nothing if the target cannot show them.
  std::optional<Inspection> inspect(const Cuts& cuts, bool with_gradients, std::string_view sort,
                                    size_t begin = 0, size_t end = SIZE_MAX) {
    if (cuts.size() < 3) return std::nullopt;
    const TappedGraph tapped(anatomy_, cuts, with_gradients);
    const Test test{tapped.graph(), make_inputs(tapped.graph())};
    const Outcome outcome = [&] {
      const Activity activity(fmt::format("cut into {} {} pieces", cuts.size() - 1, sort));
      return run_(test);
    }();
    if (!tapped.fits(outcome)) {
      obstacle_ = "it was not judged in all its pieces, since the target cannot return them: " +
                  (outcome.message.empty() ? "their shapes or dtypes are wrong" : outcome.message);
      return std::nullopt;
    }
    Inspection found;
    for (size_t index = 0; index + 1 < cuts.size(); ++index) {
      if (cuts[index] < begin || cuts[index + 1] > end) continue;
      const Activity activity(
          fmt::format("judging {} piece {} of {}", sort, index + 1, cuts.size() - 1));
      found.profile.push_back({name_of_piece(anatomy_.graph().statements[cuts[index + 1] - 1])});
      for (size_t call = 0; call < outcome.calls.size(); ++call)
        add_piece(tapped.piece(index, call, test.inputs, outcome), cuts[index], cuts[index + 1],
                  found);
    }
    return found;
  }

  void add_piece(Piece piece, size_t begin, size_t end, Inspection& found) {
    if (piece.test.graph.outputs.empty()) return;
    const bool is_settled = found.failure && found.failure->kind != Kind::Gradient;
    Verdict verdict = reference_.judge({piece.test}, piece.outcome, !is_settled);
    const Coverage& coverage = verdict.coverage;
    const bool has_no_verdict =
        coverage.elements == 0 && verdict.status == Verdict::Status::Undecided;
    if (coverage.defined() > 0 || has_no_verdict)
      found.least_share = std::min(found.least_share, share_of(coverage));
    found.coverage += coverage;
    found.profile.back().strain = std::max(found.profile.back().strain, verdict.strain);
    if (!verdict.is_finding() || is_settled) return;
    found.failure = std::move(verdict);
    found.begin = begin;
    found.end = end;
    found.piece = std::make_shared<const Graph>(std::move(piece.test.graph));
  }

  Reference& reference_;
  const RunTest& run_;
  Anatomy anatomy_;
  bool differentiates_ = false;
  /// Why some pieces could not be seen.
  std::string obstacle_;
};

}  // namespace

std::optional<Statement> last_writer(const Graph& graph, const std::string& name) {
  std::optional<Statement> without_source;
  for (const Statement& one : graph.statements | std::views::reverse) {
    const Argument* out = find_keyword(one.keywords, "out");
    const Argument* written = out != nullptr ? out : one.find(0, "self");
    const Name* first = written != nullptr ? written->get_if<Name>() : nullptr;
    const bool makes_it = std::ranges::count(one.results, name) != 0;
    const bool writes_it = first != nullptr && first->text == name && statement_writes(one);
    if (!makes_it && !writes_it) continue;
    if (one.source.is_known()) return one;
    if (!without_source) without_source = one;
    // An output that stands for two of a program's tensors has a second name.
    if (makes_it && one.op == "alias" && first != nullptr) {
      std::optional<Statement> earlier = last_writer(graph, first->text);
      if (earlier && earlier->source.is_known()) return earlier;
    }
  }
  return without_source;
}

Verdict judge_in_pieces(Reference& reference, const RunTest& run, const Test& test, Verdict whole,
                        Overlap overlap) {
  const Graph& graph = test.graph;
  const bool has_sources =
      std::ranges::any_of(graph.statements, &Source::is_known, &Statement::source);
  const bool is_wrong_value = whole.is_finding() && may_be_rounding(whole.kind);
  if (whole.is_finding() && !is_wrong_value && has_sources && !whole.variable.empty())
    whole.culprit = culprit_for(graph, whole.variable);
  // A piece would draw other numbers.
  if (random_seed(graph)) return whole;
  const bool is_deep = depth_of(graph) >= least_depth;
  const bool was_compared = whole.coverage.defined() > 0 && (!whole.is_finding() || is_wrong_value);
  const bool is_too_wide = whole.status == Verdict::Status::Undecided && whole.coverage.wide > 0;
  if (!was_compared || !(is_deep || is_too_wide || (is_wrong_value && has_sources))) return whole;

  std::optional<std::vector<Survey>> surveys = reference.survey(test);
  if (!surveys) return whole;
  Inspector inspector(reference, run, test, std::move(*surveys));
  if (is_deep || !is_wrong_value || graph.statements.size() > most_single_statements)
    return inspector.judge(std::move(whole), overlap);
  whole.culprit = culprit_for(graph, whole.variable);
  inspector.narrow_down(0, graph.statements.size(), whole.kind, whole);
  return whole;
}

}  // namespace strain
