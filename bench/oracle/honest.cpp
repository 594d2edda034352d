#include "bench/oracle/honest.h"

#include <algorithm>
#include <map>

#include "bench/oracle/formulas.h"
#include "graph/builtins.h"
#include "graph/operators.h"

namespace strain::bench {
namespace {

bool is_plain_sum(const Statement& statement) {
  return statement.op == "add" && statement.keywords.empty();
}

class Rewriter {
 public:
  Rewriter(const Graph& graph, const Inputs& inputs, uint64_t seed)
      : trace_(graph, inputs), random_(seed), mistake_choices_(~seed) {}

  /// Whether the mistake went in.
  bool rewrite(const Statement& statement, std::optional<Mistake> mistake) {
    const Operator* row = find_operator(statement);
    if (row == nullptr || row->family == Family::View || row->family == Family::Factory ||
        statement_writes(statement)) {
      keep(statement, row);
      return false;
    }
    const Random choices(random_.next());
    if (mistake && trace_.attempt([&] { recompute(statement, choices, mistake); })) return true;
    if (!trace_.attempt([&] { recompute(statement, choices, {}); })) keep(statement, row);
    return false;
  }

  Graph finish() && { return std::move(trace_).finish(); }

 private:
  void keep(const Statement& statement, const Operator* row) {
    trace_.add(statement);
    if (row == nullptr) return;
    if (statement_writes(statement)) {
      unrounded_.clear();
      sums_.clear();
    } else if (row->family == Family::View) {
      trace_.attempt([&] { view_unrounded(statement); });
    }
  }

  void view_unrounded(Statement view) {
    const auto source = unrounded_.find(view.arguments[0].get_if<Name>()->text);
    if (source == unrounded_.end() || view.op == "as_strided" || view.overload == "dtype") return;
    view.arguments[0] = source->second;
    if (view.op == "view") view.op = "reshape";
    const std::vector<Argument> results = trace_.add_renamed(view);
    for (size_t i = 0; i < view.results.size(); ++i) unrounded_[view.results[i]] = results[i];
  }

  /// Eager's own results lend their storages, so that layouts stay as they were.
  void recompute(const Statement& statement, Random choices, std::optional<Mistake> mistake) {
    const std::vector<Argument> eager = trace_.add_renamed(statement);
    require_fresh(statement, eager);
    const DType first_dtype = dtype_of(eager[0]);
    const Statement wide = widened(statement, first_dtype);
    std::vector<Argument> values = {};
    if (const std::optional<Argument> sum = reassociated(statement, wide, first_dtype)) {
      values = {*sum};
    } else {
      values = trace_differently(trace_, wide, choices);
    }
    if (mistake)
      values[0] = trace_mistake(trace_, values[0], first_dtype, *mistake, mistake_choices_);

    std::map<std::string, Argument> unrounded;
    for (size_t i = 0; i < statement.results.size(); ++i) {
      const std::string& name = statement.results[i];
      if (name == unused_result) continue;
      const Argument value = trace_("reshape_as", {values.at(i), eager[i]});
      trace_.add({.results = {name}, .op = "detach", .arguments = {eager[i]}});
      trace_("copy_", {variable(name), value});
      const DType dtype = dtype_of(eager[i]);
      if (is_half(dtype) && dtype_of(value) == DType::F32) unrounded[name] = value;
      if (dtype == DType::F32 && statement.op == "mul" && !mistake)
        unrounded[name] = exact_product(wide);
    }
    unrounded_.merge(unrounded);
    if (is_plain_sum(statement) && is_floating(first_dtype) && !mistake)
      sums_[statement.results[0]] = wide;
  }

  /// `contiguous` and its kin may return their operand, in this call or in another.
  void require_fresh(const Statement& statement, const std::vector<Argument>& results) {
    const auto is_tensor = [&](const Argument& result) { return trace_.facts(result).has_value(); };
    if (results.empty() || !std::ranges::all_of(results, is_tensor))
      throw InputError("it gives no tensors");
    if (find_operator(statement.op)->family == Family::Cast && statement.op != "clone" &&
        dtype_of(statement.arguments[0]) == dtype_of(results[0]))
      throw InputError("it may give back its operand");
    // So does the diff of an empty tensor.
    const std::optional<TensorFacts> operand = trace_.facts(statement.arguments[0]);
    if (operand && operand->storage_identity == trace_.facts(results[0])->storage_identity)
      throw InputError("it gives back its operand");
  }

  Statement widened(Statement statement, DType result) {
    const bool fuses = (statement.op == "add" || statement.op == "sub") && result == DType::F32;
    map_arguments(statement, [&](const Argument& argument) -> Argument {
      if (const auto* dtype = argument.get_if<DType>())
        return {is_half(*dtype) ? DType::F32 : *dtype};
      const std::optional<TensorFacts> facts = trace_.facts(argument);
      if (!facts) return argument;
      const auto kept = unrounded_.find(argument.get_if<Name>()->text);
      const bool is_narrow = is_half(facts->view.dtype);
      if (kept != unrounded_.end() && (is_narrow || fuses)) return kept->second;
      return is_narrow ? copy_as(argument, DType::F32) : argument;
    });
    // A cast to f32 would now give back its operand, which a later write could reach.
    if (statement.op == "to") set_keyword(statement.keywords, "copy", {true});
    if (statement.op == "type_as" && dtype_of(statement.arguments[0]) == DType::F32)
      statement.arguments[0] = trace_("clone", {statement.arguments[0]});
    return statement;
  }

  std::optional<Argument> reassociated(const Statement& declared, const Statement& wide,
                                       DType result) {
    for (size_t side = 0; side < 2 && is_plain_sum(declared); ++side) {
      const auto* name = declared.arguments[side].get_if<Name>();
      const auto inner = name != nullptr ? sums_.find(name->text) : sums_.end();
      if (inner == sums_.end() || dtype_of(declared.arguments[side]) != result) continue;
      const Argument& first = inner->second.arguments[0];
      const std::optional<TensorFacts> facts = trace_.facts(first);
      // Otherwise the two could meet in an integer dtype, or in a narrower one.
      if (!facts || facts->view.dtype != std::max(result, DType::F32) || facts->view.shape.empty())
        continue;
      const Argument rest = trace_("add", {first, wide.arguments[1 - side]});
      return trace_("add", {rest, inner->second.arguments[1]});
    }
    return std::nullopt;
  }

  Argument exact_product(Statement product) {
    map_arguments(product, [&](const Argument& factor) {
      return trace_.facts(factor) ? copy_as(factor, DType::F64) : factor;
    });
    return trace_.add_renamed(std::move(product))[0];
  }

  Argument copy_as(const Argument& tensor, DType dtype) {
    return trace_("_to_copy", {tensor}, {{"dtype", {dtype}}});
  }

  DType dtype_of(const Argument& tensor) const { return trace_.facts(tensor)->view.dtype; }

  Tracer trace_;
  Random random_;
  Random mistake_choices_;
  /// By variable: its value in a wider dtype, and the sum that made it. A write outdates both.
  std::map<std::string, Argument> unrounded_;
  std::map<std::string, Statement> sums_;
};

}  // namespace

Graph rewrite_honestly(const Graph& graph, const Inputs& inputs, uint64_t seed,
                       std::optional<Mistake> mistake) {
  Rewriter rewriter(graph, inputs, seed);
  const int64_t first_place = Random(seed + 1).between(0, std::ssize(graph.statements) - 1);
  for (int64_t place = 0; place < std::ssize(graph.statements); ++place) {
    if (rewriter.rewrite(graph.statements[place], place >= first_place ? mistake : std::nullopt))
      mistake.reset();
  }
  return std::move(rewriter).finish();
}

}  // namespace strain::bench
