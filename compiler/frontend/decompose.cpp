// Runs the graph on symbolic tensors. Views only compute layouts; all else becomes primitives.
//
//   t = transpose(x, 0, 1)        %1: f32[3, 2] = read storage 0 at i0 + 3*i1
//   y = relu_(t)             =>   %2: f32[] = 0
//                                 %3: f32[3, 2] = max %1 %2
//                                 write %3 to storage 0 at i0 + 3*i1
#include "compiler/frontend/decompose.h"

#include <algorithm>
#include <map>

#include "compiler/errors.h"
#include "compiler/frontend/builtins.h"
#include "compiler/frontend/numbers.h"
#include "compiler/operators/registry.h"
#include "compiler/options.h"
#include "graph/builtins.h"

namespace strain::compiler {
namespace {

class Decomposer {
 public:
  Decomposer(const Graph& graph, Signature signature, const Interceptor& intercept)
      : graph_(graph), intercept_(intercept), trace_(std::move(signature)) {}

  Program run(std::span<const Value> arguments) {
    for (const Extension extension : extensions_of(graph_)) {
      if (std::ranges::count(supported_extensions, extension) == 0)
        throw Unsupported("a graph with " + std::string(name_of(extension)));
    }
    bind_arguments(arguments);
    for (const Statement& statement : graph_.statements) execute(statement);
    Signature& signature = trace_.program.signature;
    for (size_t i = 0; i < arguments.size(); ++i) {
      // The caller has the other arguments already, and naming a float here would fix it.
      const Operand& argument = objects_[variables_.at(argument_name(i))];
      signature.final_arguments.push_back(argument.is<Tensor>() ? pattern_of(argument) : None{});
    }
    for (const Argument& output : graph_.outputs) {
      signature.outputs.push_back(pattern_of(operand_of(output)));
    }
    return std::move(trace_.program);
  }

 private:
  const std::string& argument_name(size_t position) const {
    const size_t parameters = graph_.parameters.size();
    return position < parameters ? graph_.parameters[position].name
                                 : graph_.inputs.at(position - parameters);
  }

  void bind_arguments(std::span<const Value> arguments) {
    require(arguments.size() == graph_.parameters.size() + graph_.inputs.size(),
            "a call has the wrong number of arguments");
    trace_.reals.resize(arguments.size());
    for (int i = 0; i < std::ssize(arguments); ++i) {
      if (const auto* real = std::get_if<double>(&arguments[i])) trace_.reals[i] = *real;
      variables_[argument_name(i)] = keep(argument_at(i));
    }
  }

  Operand argument_at(int position) {
    const Pattern& pattern = trace_.program.signature.arguments[position];
    if (const auto* flag = std::get_if<bool>(&pattern)) return *flag;
    if (const auto* integer = std::get_if<Index>(&pattern)) return *integer;
    if (const auto* real = std::get_if<double>(&pattern)) return Real{*real};
    if (const auto* view = std::get_if<SymbolicView>(&pattern)) return Tensor{*view};
    if (const auto* same = std::get_if<SameAs>(&pattern)) {
      return objects_[variables_.at(argument_name(same->position))];
    }
    if (std::holds_alternative<None>(pattern)) return {};
    const Expr node(trace_.program,
                    {.primitive = Primitive::Real, .dtype = DType::F64, .source = position});
    return Real{trace_.reals[position], node, {position}};
  }

  /// Returns the object's number. A tensor that has an identity replaces its former self.
  int keep(Operand operand) {
    auto* tensor = std::get_if<Tensor>(&operand.value);
    if (tensor != nullptr && tensor->identity >= 0) {
      const int identity = tensor->identity;
      objects_[identity] = std::move(operand);
      return identity;
    }
    const auto number = static_cast<int>(objects_.size());
    if (tensor != nullptr) tensor->identity = number;
    objects_.push_back(std::move(operand));
    return number;
  }

  Operand operand_of(const Argument& argument) const {
    if (const auto* name = argument.get_if<Name>()) {
      const auto found = variables_.find(name->text);
      require(found != variables_.end(), "a variable is not defined");
      return objects_[found->second];
    }
    if (const auto* list = argument.get_if<Argument::List>()) {
      Operand::List items;
      for (const Argument& item : *list) items.push_back(operand_of(item));
      return items;
    }
    if (const auto* flag = argument.get_if<bool>()) return *flag;
    if (const auto* integer = argument.get_if<int64_t>()) return Index(*integer);
    if (const auto* real = argument.get_if<double>()) return Real{*real};
    if (const auto* text = argument.get_if<std::string>()) return *text;
    if (const auto* dtype = argument.get_if<DType>()) return *dtype;
    return {};
  }

  Pattern pattern_of(const Operand& operand) {
    if (const auto* tensor = operand.get_if<Tensor>()) return SymbolicView(*tensor);
    if (const auto* flag = operand.get_if<bool>()) return *flag;
    if (const auto* integer = operand.get_if<Index>()) return *integer;
    if (operand.is<Real>()) return as_double(trace_.fix(operand));
    return None{};
  }

  /// Without gradients, a checkpoint, a function and a custom operator are their first blocks.
  Operand::List inlined(const Statement& statement) {
    const Block& block = statement.blocks.front();
    require(block.parameters.size() == statement.arguments.size(), "a block has other parameters");
    for (size_t i = 0; i < block.parameters.size(); ++i)
      variables_[block.parameters[i]] = keep(operand_of(statement.arguments[i]));
    for (const Statement& inner : block.statements) execute(inner);
    Operand::List results;
    for (const Argument& name : block.results) {
      Operand& result = results.emplace_back(operand_of(name));
      if (builtin_of(statement) == Builtin::CustomOp) result = trace_.define(trace_.read(result));
    }
    return results;
  }

  Operand::List results_of(const Statement& statement) {
    const auto evaluate = [this](const Argument& argument) { return operand_of(argument); };
    if (!statement.blocks.empty()) return inlined(statement);
    if (statement.op == "item" || statement.op == "_local_scalar_dense") {
      const Argument* self = statement.find(0, "self");
      require(self != nullptr, "item needs a tensor");
      return {read_number(trace_, operand_of(*self))};
    }
    if (statement.overload.empty()) return run_builtin(trace_, statement, evaluate);
    const std::vector<Tensor> tensors = run_operator(trace_, statement, evaluate, intercept_);
    return {tensors.begin(), tensors.end()};
  }

  void execute(const Statement& statement) {
    Operand::List results = results_of(statement);
    const std::vector<std::string>& names = statement.results;
    require(names.empty() || names.size() == results.size(),
            "a statement names the wrong number of results");
    for (size_t i = 0; i < results.size(); ++i) {
      const int object = keep(std::move(results[i]));
      if (!names.empty()) variables_[names[i]] = object;
    }
  }

  const Graph& graph_;
  const Interceptor& intercept_;
  Trace trace_;
  std::vector<Operand> objects_;
  std::map<std::string_view, int> variables_;
};

}  // namespace

Program decompose(const Graph& graph, Signature signature, std::span<const Value> arguments,
                  const Interceptor& intercept) {
  return Decomposer(graph, std::move(signature), intercept).run(arguments);
}

}  // namespace strain::compiler
