#include "graph/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "graph/builtins.h"
#include "graph/extensions.h"
#include "graph/walk.h"

namespace strain {
namespace {

using Parts = std::vector<std::string>;

std::string with_commas(const Parts& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

std::string in_quotes(const std::string& text) {
  constexpr std::string_view meant = "\\\"\n\t\r";
  constexpr std::string_view written = "\\\"ntr";
  std::string result = "\"";
  for (char c : text) {
    const size_t which = meant.find(c);
    if (which != std::string_view::npos) result += '\\';
    result += which == std::string_view::npos ? c : written[which];
  }
  return result + '"';
}

Parts print_each(const std::vector<Argument>& arguments,
                 const std::vector<Keyword>& keywords = {}) {
  Parts parts;
  parts.reserve(arguments.size() + keywords.size());
  for (const Argument& argument : arguments) parts.push_back(print_argument(argument));
  for (const auto& [name, value] : keywords) parts.push_back(name + "=" + print_argument(value));
  return parts;
}

std::string print_list(const Argument::List& list) {
  return "[" + with_commas(print_each(list)) + "]";
}

std::string print_parameter(const Parameter& parameter) {
  return fmt::format("{} = {}({}{})\n", parameter.name,
                     parameter.kind == Parameter::Kind::Buffer ? "buffer" : "parameter",
                     print_tensor(parameter.tensor),
                     parameter.kind == Parameter::Kind::Subclass ? ", subclass=True" : "");
}

std::string print_call(const Call& call) {
  Parts parts;
  for (const CallArgument& argument : call.arguments) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    parts.push_back(tensor != nullptr ? print_tensor(*tensor)
                                      : print_argument(std::get<Argument>(argument)));
  }
  return "call(" + with_commas(parts) + ")\n";
}

std::string print_expectation(const Expectation& expectation) {
  Parts parts;
  for (const std::string& verdict : expectation.verdicts) parts.push_back(in_quotes(verdict));
  if (parts.size() != 1) parts = {"[" + with_commas(parts) + "]"};
  if (!expectation.target.empty()) parts.push_back("target=" + in_quotes(expectation.target));
  if (!expectation.release.empty()) parts.push_back("release=" + in_quotes(expectation.release));
  if (!expectation.isa.empty()) parts.push_back("isa=" + in_quotes(expectation.isa));
  if (!expectation.fault.empty()) parts.push_back("fault=" + in_quotes(expectation.fault));
  return "expect(" + with_commas(parts) + ")\n";
}

/// A line break inside a comment must not turn the rest of it into code.
std::string print_comment(std::string comment) {
  for (char& c : comment) {
    if (c == '\n' || c == '\r' || c == '\0') c = ' ';
  }
  return comment.empty() ? "#\n" : "# " + comment + "\n";
}

int earliest_format(const Graph& graph) {
  const auto is_opaque = [](const Statement* one) { return builtin_of(*one) == Builtin::Opaque; };
  const bool has_opaque = std::ranges::any_of(all_statements(graph.statements), is_opaque);
  return graph.rate.runs > 0 || has_opaque || !extensions_of(graph).empty() ? 2 : 1;
}

std::string name_of_block(const Statement& statement, size_t position) {
  const BuiltinRow* row = find_builtin(statement);
  if (row != nullptr && position < row->blocks.size()) return std::string(row->blocks[position]);
  return fmt::format("block{}", position);
}

void print_function(std::string_view name, const std::vector<std::string>& parameters,
                    const std::vector<Statement>& statements, const std::vector<Argument>& results,
                    size_t depth, std::string& text) {
  const auto indent = [&](size_t more) -> std::string& {
    return text.append(4 * (depth + more), ' ');
  };
  indent(0) += fmt::format("def {}({}):\n", name, with_commas(parameters));
  std::span<const Statement> open;
  for (const Statement& statement : statements) {
    const std::vector<Statement>& contexts = statement.contexts;
    size_t level = std::ranges::mismatch(contexts, open).in1 - contexts.begin();
    for (; level < contexts.size(); ++level)
      indent(1 + level) += "with " + print_statement(contexts[level]) + ":\n";
    open = contexts;
    for (size_t i = 0; i < statement.blocks.size(); ++i) {
      const Block& block = statement.blocks[i];
      print_function(name_of_block(statement, i), block.parameters, block.statements, block.results,
                     depth + 1 + level, text);
    }
    indent(1 + level) += print_statement(statement);
    if (statement.source.is_known()) text += "  # from " + print_source(statement.source);
    text += '\n';
  }
  indent(1) += results.empty() ? "return\n" : "return " + with_commas(print_each(results)) + '\n';
}

}  // namespace

std::string print_number(Number number) {
  if (const auto* flag = std::get_if<bool>(&number)) return *flag ? "True" : "False";
  if (const auto* integer = std::get_if<int64_t>(&number)) return std::to_string(*integer);
  if (std::isnan(std::get<double>(number))) return "nan";
  const std::string text = fmt::format("{}", std::get<double>(number));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string print_shape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string print_argument(const Argument& argument) {
  if (const auto* name = argument.get_if<Name>()) return name->text;
  if (const std::optional<Number> number = number_of(argument)) return print_number(*number);
  if (const auto* text = argument.get_if<std::string>()) return in_quotes(*text);
  if (const auto* dtype = argument.get_if<DType>())
    return fmt::format("{}{}", is_basic(*dtype) ? "" : "torch.", name_of(*dtype));
  if (const auto* list = argument.get_if<Argument::List>()) return print_list(*list);
  return "None";
}

std::string print_statement(const Statement& statement) {
  std::string text = statement.results.empty() ? "" : with_commas(statement.results) + " = ";
  if (!statement.space.empty()) text += statement.space + ".";
  text += statement.op;
  if (!statement.overload.empty()) text += "." + statement.overload;
  Parts parts = print_each(statement.arguments, statement.keywords);
  for (size_t i = statement.blocks.size(); i-- > 0;)
    parts.insert(parts.begin(), name_of_block(statement, i));
  return text + "(" + with_commas(parts) + ")";
}

std::string print_source(const Source& source) {
  std::string text = fmt::format("{}:{}{}{}", source.file, source.line,
                                 source.module.empty() ? "" : " in ", source.module);
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }, ' ');
  return text;
}

std::string print_tensor(const TensorSpec& tensor) {
  Parts parts = {print_shape(tensor.shape)};
  if (tensor.strides) parts.push_back("strides=" + print_shape(*tensor.strides));
  if (tensor.offset != 0) parts.push_back("offset=" + std::to_string(tensor.offset));
  if (!tensor.storage.empty()) parts.push_back("storage=" + in_quotes(tensor.storage));
  if (!tensor.values.empty()) parts.push_back("values=" + print_list(tensor.values));
  if (!tensor.recording.empty()) parts.push_back("values=" + in_quotes(tensor.recording));
  if (!tensor.range.empty()) parts.push_back("range=" + print_list(tensor.range));
  if (tensor.step) parts.push_back("step=" + print_number(*tensor.step));
  if (tensor.edges) parts.emplace_back("edges=True");
  if (tensor.seed) parts.push_back("seed=" + std::to_string(*tensor.seed));
  if (tensor.grad) parts.emplace_back("grad=True");
  return fmt::format("{}({})", name_of(tensor.dtype), with_commas(parts));
}

std::string print_graph(const Graph& graph) {
  std::string text = fmt::format("# strain {}\n", earliest_format(graph));
  for (const std::string& comment : graph.comments) text += print_comment(comment);
  if (!graph.options.empty())
    text += "options(" + with_commas(print_each({}, graph.options)) + ")\n";
  if (!graph.recordings_file.empty())
    text += "recordings(" + in_quotes(graph.recordings_file) + ")\n";

  if (!graph.parameters.empty()) text += '\n';
  for (const Parameter& parameter : graph.parameters) text += print_parameter(parameter);

  text += '\n';
  print_function("graph", graph.inputs, graph.statements, graph.outputs, 0, text);
  text += '\n';

  for (const Call& call : graph.calls) text += print_call(call);
  if (!graph.expectations.empty() || graph.rate.runs > 0) text += '\n';
  if (graph.rate.runs > 0)
    text += fmt::format("reproduces({}, {})\n", graph.rate.failed, graph.rate.runs);
  for (const Expectation& expectation : graph.expectations) text += print_expectation(expectation);
  return text;
}

}  // namespace strain
