#include "bench/oracle/formulas.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/operators.h"

namespace strain::bench {
namespace {

Argument every_dim(const Tracer& trace, const Argument& tensor) {
  Shape dims(trace.facts(tensor)->view.shape.size());
  std::iota(dims.begin(), dims.end(), 0);
  return integer_list(dims);
}

/// Whether mirroring all its tensors only mirrors the results, and so reverses each sum.
bool is_symmetric(const Statement& statement, const Operator& row) {
  if (row.rounding < Rounding::Sum || statement.op == "trace") return false;
  if (statement.op == "scaled_dot_product_attention")
    return find_keyword(statement.keywords, "is_causal") == nullptr;
  if (row.family == Family::Loss)
    return statement.op != "nll_loss_nd" && statement.op != "cross_entropy_loss";
  return row.family == Family::Reduction || row.family == Family::Softmax ||
         row.family == Family::Matmul || (row.family == Family::Norm && statement.op != "glu");
}

std::vector<Argument> mirrored(Tracer& trace, Statement statement) {
  // Going through one dimension keeps tensors and their gradients contiguous: eager's batch norm
  // has a wrong gradient for some of the layouts that a plain flip gives.
  const auto mirror = [&](const Argument& argument) {
    if (!trace.facts(argument)) return argument;
    const Argument backwards = trace("flip", {trace("flatten", {argument}), integer_list({0})});
    return trace("reshape_as", {backwards, argument});
  };
  map_arguments(statement, mirror);
  std::vector<Argument> results = trace.add_renamed(std::move(statement));
  std::ranges::transform(results, results.begin(), mirror);
  return results;
}

/// One term after the other in a single accumulator, where eager sums in a cascade.
Argument serial_sum(Tracer& trace, Argument terms, const Argument& dims) {
  for (const Argument& dim : std::get<Argument::List>(dims.value)) {
    const Argument zeros = trace("zeros_like", {trace("narrow", {terms, dim, whole(0), whole(1)})});
    const Argument index = trace("zeros_like", {terms}, {{"dtype", {DType::I64}}});
    terms = trace("scatter_add", {zeros, dim, index, terms});
  }
  return terms;
}

Argument serial_mean(Tracer& trace, const Argument& terms, const Argument& dims) {
  const Argument count = trace("sum", {trace("ones_like", {terms}), dims, {true}});
  return trace("mul", {serial_sum(trace, terms, dims), trace("reciprocal", {count})});
}

Argument softmax(Tracer& trace, const Argument& x, const Argument& dim, bool is_log) {
  const Argument dims{Argument::List{dim}};
  const Argument shifted = trace("sub", {x, trace("amax", {x, dims, {true}})});
  const Argument powers = trace("exp", {shifted});
  const Argument total = serial_sum(trace, powers, dims);
  return is_log ? trace("sub", {shifted, trace("log", {total})})
                : trace("mul", {powers, trace("reciprocal", {total})});
}

Argument sigmoid(Tracer& trace, const Argument& x) {
  return trace("reciprocal", {trace("add", {trace("exp", {trace("neg", {x})}), whole(1)})});
}

Argument gelu(Tracer& trace, const Argument& x) {
  const Argument erf = trace("erf", {trace("mul", {x, {std::sqrt(0.5)}})});
  return trace("mul", {trace("mul", {x, {0.5}}), trace("add", {erf, whole(1)})});
}

std::optional<Argument> formula_for(Tracer& trace, const Statement& statement) {
  const std::string& op = statement.op;
  const std::vector<Argument>& arguments = statement.arguments;
  const auto self = arguments.empty() ? std::nullopt : trace.facts(arguments[0]);
  // Differentiating a formula is not what a compiler does: it has one for the derivative too.
  if (!self || !is_floating(self->view.dtype) || self->requires_grad) return std::nullopt;
  if (find_keyword(statement.keywords, "dtype") != nullptr) return std::nullopt;

  const Argument& x = arguments[0];
  if (op == "sum" || op == "mean") {
    const Argument dims = arguments.size() > 1 ? arguments[1] : every_dim(trace, x);
    if (dims == integer_list({})) return std::nullopt;
    return op == "sum" ? serial_sum(trace, x, dims) : serial_mean(trace, x, dims);
  }
  if (op == "softmax" || op == "_softmax") return softmax(trace, x, arguments[1], false);
  if (op == "log_softmax" || op == "_log_softmax") return softmax(trace, x, arguments[1], true);
  if (!statement.keywords.empty()) return std::nullopt;
  if (op == "sigmoid") return sigmoid(trace, x);
  if (op == "silu") return trace("mul", {x, sigmoid(trace, x)});
  if (op == "gelu") return gelu(trace, x);
  if (op == "rsqrt") return trace("reciprocal", {trace("sqrt", {x})});
  const auto divisor = op == "div" ? trace.facts(arguments[1]) : std::nullopt;
  if (divisor && divisor->view.dtype == self->view.dtype)
    return trace("mul", {x, trace("reciprocal", {arguments[1]})});
  return std::nullopt;
}

void map_argument(Argument& argument, const std::function<Argument(const Argument&)>& replace) {
  if (auto* list = std::get_if<Argument::List>(&argument.value)) {
    for (Argument& item : *list) map_argument(item, replace);
  } else {
    argument = replace(argument);
  }
}

}  // namespace

std::vector<Argument> trace_differently(Tracer& trace, const Statement& statement, Random& random) {
  const bool can_mirror = is_symmetric(statement, *find_operator(statement.op));
  if (!can_mirror || random.chance(0.6)) {
    if (const std::optional<Argument> result = formula_for(trace, statement)) return {*result};
  }
  return can_mirror ? mirrored(trace, statement) : trace.add_renamed(statement);
}

void map_arguments(Statement& statement, const std::function<Argument(const Argument&)>& replace) {
  for (Argument& argument : statement.arguments) map_argument(argument, replace);
  for (Keyword& keyword : statement.keywords) map_argument(keyword.value, replace);
}

}  // namespace strain::bench
