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

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

const std::map<std::string, std::vector<Entry>>& entries() {
  static const auto by_name = [] {
    std::map<std::string, std::vector<Entry>> table;
    for (const auto family : {arithmetic_operators, function_operators, logic_operators,
                              creation_operators, reduction_operators, view_operators,
                              movement_operators, matrix_operators, indexing_operators}) {
      for (const Operator& row : family()) {
        Entry entry{row.decompose, words_of(row.overloads), words_of(row.parameters)};
        table[std::string(row.name)].push_back(entry);
        entry.in_place = row.in_place;
        if (row.in_place != InPlace::Absent) table[std::string(row.name) + "_"].push_back(entry);
      }
    }
    return table;
  }();
  return by_name;
}

const Entry& entry_for(const Statement& statement) {
  const auto found = entries().find(statement.op);
  if (found == entries().end()) throw Unsupported("operator " + statement.op);
  const std::vector<Entry>& candidates = found->second;
  std::string_view overload = statement.overload;
  // A bare "out" does not say which overload it belongs to.
  if (overload == "out" && candidates.size() == 1) return candidates.front();
  if (overload.ends_with("_out")) overload.remove_suffix(4);
  for (const Entry& entry : candidates) {
    if (std::ranges::count(entry.overloads, overload) > 0) return entry;
  }
  throw Unsupported("overload " + statement.op + "." + statement.overload);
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

}  // namespace

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const auto& [name, candidates] : entries()) names.push_back(name);
  return names;
}

std::vector<Tensor> run_operator(Trace& trace, const Statement& statement,
                                 const std::function<Operand(const Argument&)>& evaluate) {
  const Entry& entry = entry_for(statement);
  const Operation op(trace, name_arguments(statement, entry, evaluate));
  if (op.text("layout", "strided") != "strided" || op.text("device", "cpu") != "cpu") {
    throw Unsupported("a tensor that is sparse or on another device");
  }
  std::vector<Tensor> results = entry.decompose(op).tensors;
  if (op.has("out")) return {deliver_to_out(op, results.at(0))};
  if (entry.in_place == InPlace::Absent) return results;

  Tensor self = op.self();
  if (entry.in_place == InPlace::TakesLayout) {
    self.layout = results.at(0).layout;
  } else {
    trace.write(self, trace.read(results.at(0)));
  }
  return {self};
}

}  // namespace strain::compiler
