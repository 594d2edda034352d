// Runs statements on an ensemble, and holds their variables.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/builtins.h"
#include "oracle/aten/draws.h"
#include "oracle/aten/ensemble.h"

namespace strain::aten {

/// Where a backward pass starts. The cotangents need not be tracked.
struct Roots {
  std::vector<at::Tensor> outputs;
  std::vector<at::Tensor> cotangents;
};

/// A `function` whose backward block has yet to run. To autograd, its results are leaves.
struct CustomGradient {
  Block* backward = nullptr;
  /// Its operands, then its results.
  Stack saved;
  size_t operands = 0;
  /// One for each result; undefined where it has no gradient.
  std::vector<at::Tensor> leaves;
  /// The saved tensors that the block reads, and their versions then.
  std::vector<std::pair<at::Tensor, int64_t>> versions;
};

/// Every method that runs something throws InputError when eager refuses it.
class Interpreter {
 public:
  explicit Interpreter(Ensemble runs) : ensemble(std::move(runs)) {}

  /// Runs it in its contexts, and fills in the overloads that it lacks. Defines no variable.
  Stack run(Statement& statement);
  /// Throws InputError unless the statement names all of its results or none.
  static void check_result_count(const Statement& statement, const Stack& results);

  Stack run_block(Block& block, const Stack& arguments);
  /// Runs it on copies and forgets it: for the overloads of a block that this call does not reach.
  void rehearse(Block& block, const Stack& arguments) const;

  /// One ATen operator, on values.
  at::Tensor apply(const std::string& op, const Stack& arguments,
                   const std::vector<Keyword>& keywords = {});

  c10::IValue value_of(const Argument& argument) const;
  Stack values_of(const std::vector<Argument>& arguments) const;

  Ensemble ensemble;
  Variables variables;
  Draws draws;
  /// Whether shadows need gradients.
  bool differentiates = true;
  std::optional<DType> callers_autocast;
  /// In the order in which they ran.
  std::vector<CustomGradient> custom_gradients;

 private:
  Stack run_operator(Statement& statement);
  /// Nothing when an operand is not a number, and so the statement is ATen's.
  std::optional<Stack> run_builtin(const BuiltinRow& row, Statement& statement);

  int depth_ = 0;
};

/// Those of blocks.cpp: a built-in that has blocks.
Stack run_with_blocks(Builtin builtin, Statement& statement, Interpreter& interpreter);

/// Runs the backward blocks of the custom gradients from number `first` on, and forgets those. What
/// they give joins the roots, from which autograd can then do the rest.
void add_custom_gradients(Interpreter& interpreter, size_t first, Roots& roots);

}  // namespace strain::aten
