// The ATen operators that the compiler knows. Each family has a file, which ends in its table.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/operation.h"
#include "graph/graph.h"

namespace strain::compiler {

struct Results {
  Results(Tensor tensor) { tensors.push_back(std::move(tensor)); }
  Results(std::vector<Tensor> all) : tensors(std::move(all)) {}

  std::vector<Tensor> tensors;
};

using Decomposition = std::function<Results(const Operation&)>;

/// What the operator whose name ends in "_" does with the result of the one whose name does not.
enum class InPlace : uint8_t { Absent, WritesElements, TakesLayout };

struct Operator {
  /// A name that ends in "_" has no other form.
  std::string_view name;
  /// Those that share these parameters, between spaces. Their `out=` forms are implied.
  std::string_view overloads;
  /// In the schema's order, between spaces.
  std::string_view parameters;
  Decomposition decompose;
  InPlace in_place = InPlace::Absent;
};

std::vector<Operator> activation_operators();
std::vector<Operator> arithmetic_operators();
std::vector<Operator> attention_operators();
std::vector<Operator> convolution_operators();
std::vector<Operator> creation_operators();
std::vector<Operator> derived_view_operators();
std::vector<Operator> foreach_operators();
std::vector<Operator> function_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> integer_operators();
std::vector<Operator> interpolation_operators();
std::vector<Operator> logic_operators();
std::vector<Operator> loss_operators();
std::vector<Operator> matrix_operators();
std::vector<Operator> movement_operators();
std::vector<Operator> norm_operators();
std::vector<Operator> padding_operators();
std::vector<Operator> pool_operators();
std::vector<Operator> rearrangement_operators();
std::vector<Operator> reduction_operators();
std::vector<Operator> scan_operators();
std::vector<Operator> softmax_operators();
std::vector<Operator> sorting_operators();
std::vector<Operator> special_operators();
std::vector<Operator> statistics_operators();
std::vector<Operator> subscript_operators();
std::vector<Operator> view_operators();

/// The parts of `text` between spaces.
std::vector<std::string_view> words_of(std::string_view text);

/// The first result of another operator, for a decomposition that is built from it. `name` may end
/// in ".overload", and otherwise means the first row of that name. Arguments go by position.
Tensor call(const Operation& op, std::string_view name, const Operand::List& arguments);

/// Sorted, in-place forms included.
std::set<std::string, std::less<>> operator_names();

/// An ATen statement on its way to being decomposed, as an extra pass sees it.
struct OperatorCall {
  const Statement& statement;
  Trace& trace;
  Operation::Arguments arguments;
  /// Once set, these stand in for the decomposition.
  std::optional<std::vector<Tensor>> results;
};

/// Decomposes an ATen statement. `evaluate` looks up its arguments, and `intercept` may then change
/// the call. Throws Unsupported and Error.
std::vector<Tensor> run_operator(Trace& trace, const Statement& statement,
                                 const std::function<Operand(const Argument&)>& evaluate,
                                 const std::function<void(OperatorCall&)>& intercept);

}  // namespace strain::compiler
