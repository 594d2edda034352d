// Runs a graph in eager LibTorch one statement at a time, with the shadow runs that measure what
// rounding can do. The oracle judges by it, and the generator grows graphs on it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/inputs.h"
#include "graph/survey.h"
#include "oracle/expectation.h"

namespace strain {

/// What the generator needs to know about a tensor as it is now.
struct TensorFacts {
  /// `storage` means nothing here; compare `storage_identity` instead.
  TensorView view;
  const void* storage_identity = nullptr;
  /// Of the finite elements; both 0 when there are none.
  double lowest = 0;
  double highest = 0;
  double smallest_magnitude = 0;
  double finite_share = 1;
  double judged_share = 1;
  bool requires_grad = false;
};

class Evaluation {
 public:
  Evaluation(int disturbed_runs, uint64_t seed, Promises promises = {});
  Evaluation(Evaluation&&) noexcept;
  Evaluation& operator=(Evaluation&&) noexcept;
  ~Evaluation();

  /// Before anything is bound, where the whole graph is known: it then spares the shadows of large
  /// constants, and their gradients if there is no backward pass. `inputs` must outlive it.
  void foresee(const Graph& graph, const Inputs& inputs);

  /// Before each call's statements: seeds the random operators, if the graph allows them.
  void begin_call(const Graph& graph, size_t call);

  /// Adds inputs: first the graph's parameters, if any, then a call's arguments, at once or in
  /// parts.
  void bind_parameters(const Graph& graph, const Frame& frame);
  void bind_arguments(const std::vector<std::string>& names,
                      const std::vector<CallArgument>& arguments, const Frame& frame);

  /// Runs a statement, and fills in its overload if it has none. With `name_results`, the statement
  /// gets a name from it for each result. Throws InputError when eager refuses the statement; the
  /// state is then unchanged, unless the statement was one that writes.
  void execute(Statement& statement, const std::function<std::string()>& name_results = {});

  /// Frees a variable that nothing will read again.
  void release(const std::string& name);

  /// These add a variable, and the statement that has just run, to the survey.
  void note(const std::string& name, Survey& survey);
  void note(const Statement& statement, Survey& survey);

  /// From now on, `execute` refuses a statement that makes a larger tensor. That spares the shadow
  /// runs, which take many times the tensor's memory.
  void limit_new_elements(int64_t count);

  /// Nothing for a variable that is not a tensor, or is a view beyond that limit.
  std::optional<TensorFacts> facts(const std::string& name) const;

  /// Nothing for a variable that is not a number.
  std::optional<Number> number(const std::string& name) const;

  /// Whether the oracle has lost track of the call, or of its gradients.
  bool is_unpredictable() const;
  bool gradients_are_undecided() const;
  /// As in Effort.
  bool is_steered_by_draws() const;

  /// Undoes the bindings and statements since a checkpoint. Writes are not undone.
  struct Checkpoint {
    size_t variables = 0;
    size_t inputs = 0;
    size_t storages = 0;
    bool unpredictable = false;
    bool gradients_undecided = false;
    Effort effort;
  };
  Checkpoint checkpoint() const;
  void roll_back(const Checkpoint& checkpoint);

  /// Ends call number `call` of `graph`, with its backward pass if it has one. Only the parameters
  /// stay bound. Throws InputError when eager cannot differentiate it.
  CallExpectation finish_call(const Graph& graph, size_t call);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For a statement that may follow a refusal. Throws InputError unless a target can be given it
/// without the reference having run it.
void check_unreached(const Statement& statement);

/// Whether ATen has an operator of that name.
bool is_aten_operator(const std::string& name);

std::string libtorch_release();

}  // namespace strain
