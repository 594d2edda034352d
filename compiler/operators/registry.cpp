#include "compiler/operators/registry.h"

#include <algorithm>
#include <map>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

/// One row of a family's table, under one of its names.
struct Entry {
  Decomposition decompose;
  std::vector<std::string_view> overloads;
  std::vector<std::string_view> parameters;
  InPlace in_place = InPlace::Absent;
};

constexpr std::array families = {
    activation_operators, arithmetic_operators,   attention_operators,     convolution_operators,
    creation_operators,   derived_view_operators, foreach_operators,       function_operators,
    indexing_operators,   integer_operators,      interpolation_operators, logic_operators,
    loss_operators,       matrix_operators,       movement_operators,      norm_operators,
    padding_operators,    pool_operators,         rearrangement_operators, reduction_operators,
    scan_operators,       softmax_operators,      sorting_operators,       special_operators,
    statistics_operators, subscript_operators,    view_operators};

/// ATen's other names for operators, as "other=usual". They take the same parameters.
constexpr std::string_view synonyms =
    "absolute=abs arccos=acos arccosh=acosh arcsin=asin arcsinh=asinh arctan=atan arctan2=atan2 "
    "arctanh=atanh broadcast_to=expand clip=clamp concat=cat concatenate=cat divide=div fix=trunc "
    "ger=outer greater=gt greater_equal=ge less=lt less_equal=le moveaxis=movedim multiply=mul "
    "negative=neg not_equal=ne sgn=sign subtract=sub swapdims=transpose true_divide=div "
    "_unsafe_index=index _unsafe_index_put=index_put __and__=bitwise_and __or__=bitwise_or "
    "__xor__=bitwise_xor __iand__=bitwise_and_ __ior__=bitwise_or_ __ixor__=bitwise_xor_";

using Table = std::map<std::string, std::vector<Entry>, std::less<>>;

const Table& entries() {
  static const Table by_name = [] {
    Table table;
    for (const auto family : families) {
      for (const Operator& row : family()) {
        Entry entry{row.decompose, words_of(row.overloads), words_of(row.parameters)};
        table[std::string(row.name)].push_back(entry);
        entry.in_place = row.in_place;
        if (row.in_place != InPlace::Absent) table[std::string(row.name) + "_"].push_back(entry);
      }
    }
    for (const std::string_view pair : words_of(synonyms)) {
      const std::string other(pair.substr(0, pair.find('=')));
      const std::string usual(pair.substr(other.size() + 1));
      table[other] = table.at(usual);
      if (!other.starts_with('_') && table.contains(usual + "_")) {
        table[other + "_"] = table.at(usual + "_");
      }
    }
    return table;
  }();
  return by_name;
}

/// Without an overload, the first of that name.
const Entry& entry_for(std::string_view name, std::string_view overload) {
  const auto found = entries().find(name);
  if (found == entries().end()) throw Unsupported("operator " + std::string(name));
  const std::string_view plain = overload.substr(0, overload.rfind("_out"));
  for (const Entry& entry : found->second) {
    if (std::ranges::count(entry.overloads, plain) > 0) return entry;
  }
  // A bare "out" belongs to the first row, unless another has claimed it.
  if (overload.empty() || overload == "out") return found->second.front();
  throw Unsupported("overload " + std::string(name) + "." + std::string(overload));
}

Operation::Arguments name_arguments(const Statement& statement, const Entry& entry,
                                    const std::function<Operand(const Argument&)>& evaluate) {
  require(statement.arguments.size() <= entry.parameters.size(), "too many arguments");
  Operation::Arguments arguments;
  arguments.reserve(statement.arguments.size() + statement.keywords.size());
  for (size_t i = 0; i < statement.arguments.size(); ++i) {
    arguments.emplace_back(entry.parameters[i], evaluate(statement.arguments[i]));
  }
  for (const Keyword& keyword : statement.keywords) {
    if (keyword.name != "out" && std::ranges::count(entry.parameters, keyword.name) == 0) {
      throw Unsupported("argument " + keyword.name + " of " + statement.op);
    }
    arguments.emplace_back(keyword.name, evaluate(keyword.value));
  }
  return arguments;
}

Tensor deliver_to_out(const Operation& op, const Tensor& result) {
  const Tensor& out = op.tensor("out");
  // Some operators would then compute in the destination's dtype, and others convert at the end.
  if (out.dtype != result.dtype) throw Unsupported("out= of another dtype");
  if (!op.assume.equal(out.shape(), result.shape())) throw Unsupported("out= of another shape");
  op.trace.write(out, op.trace.read(result));
  return out;
}

std::vector<Tensor> run(const Entry& entry, const Operation& op) {
  std::vector<Tensor> results = entry.decompose(op).tensors;
  if (op.has("out")) {
    if (results.size() != 1) throw Unsupported("out= of several results");
    return {deliver_to_out(op, results.front())};
  }
  if (entry.in_place == InPlace::Absent) return results;

  Tensor self = op.self();
  if (entry.in_place == InPlace::TakesLayout) {
    self.layout = results.at(0).layout;
  } else {
    op.trace.write(self, op.trace.read(results.at(0)));
  }
  return {self};
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

Tensor call(const Operation& op, std::string_view name, const Operand::List& arguments) {
  const size_t dot = name.find('.');
  const Entry& entry =
      entry_for(name.substr(0, dot), dot == std::string_view::npos ? "" : name.substr(dot + 1));
  Operation::Arguments named;
  named.reserve(arguments.size());
  for (const Operand& argument : arguments) {
    named.emplace_back(entry.parameters.at(named.size()), argument);
  }
  return run(entry, Operation(op.trace, std::move(named))).at(0);
}

std::set<std::string, std::less<>> operator_names() {
  std::set<std::string, std::less<>> names;
  for (const auto& [name, candidates] : entries()) names.insert(name);
  return names;
}

std::vector<Tensor> run_operator(Trace& trace, const Statement& statement,
                                 const std::function<Operand(const Argument&)>& evaluate,
                                 const std::function<void(OperatorCall&)>& intercept) {
  const Entry& entry = entry_for(statement.op, statement.overload);
  OperatorCall named{statement, trace, name_arguments(statement, entry, evaluate)};
  intercept(named);
  if (named.results) return std::move(*named.results);
  const Operation op(trace, std::move(named.arguments));
  if (op.text("layout", "strided") != "strided" || op.text("device", "cpu") != "cpu") {
    throw Unsupported("a tensor that is sparse or on another device");
  }
  return run(entry, op);
}

}  // namespace strain::compiler
