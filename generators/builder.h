// A graph under construction. Each statement is run in the reference, in every call, before it is
// kept: shapes and values are then known, and the graph is valid and can be judged.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "generators/extent.h"
#include "generators/palette.h"
#include "graph/graph.h"
#include "oracle/evaluation.h"
#include "oracle/oracle.h"

namespace strain {

/// A tensor variable that later statements may use, summed up over all calls.
struct Tensor {
  std::string name;
  DType dtype = DType::F32;
  Extents shape;
  double lowest = 0;
  double highest = 0;
  double smallest_magnitude = 0;
  bool is_finite = true;
  bool requires_grad = false;
  /// No two of its elements share memory, and autograd allows a write.
  bool is_writable = false;
  /// Fresh from an operator or a call, dense and row-major.
  bool is_contiguous = false;
  /// A dimension of several elements whose stride is 1 in some call.
  std::optional<int> dense_dim;
  bool is_input = false;
  /// A floating input of a graph with the feature `landmarks`. It counts as lying in any domain.
  bool ignores_domains = false;
  /// From a random operator. The oracle reads it off the results, so it is returned and never
  /// written.
  bool is_drawn = false;
  /// Nothing has read it since it was last written.
  bool is_unread = true;
  const void* storage = nullptr;

  int rank() const { return static_cast<int>(shape.size()); }
};

class Builder {
 public:
  Builder(const Palette& palette, Random& random, size_t calls, StatementHook hook);

  const Palette& palette() const { return palette_; }
  /// No tensor of the graph has more elements.
  int64_t element_limit() const;
  Random& random() { return random_; }
  size_t calls() const { return evaluations_.size(); }
  const Graph& graph() const { return graph_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }

  /// Adds an input, given its argument in each call. Returns its name.
  std::string add_input(const std::function<CallArgument(size_t call)>& argument_in_call);

  /// The usable tensor of that name, or null. The pointer lasts until the builder next changes.
  const Tensor* find(const std::string& name) const;

  /// In each call; empty unless it is a number.
  std::vector<Number> numbers_of(const std::string& name) const;

  /// A literal, or else the `size` of a tensor that has such a dimension, if there is one.
  std::optional<Argument> length_of(const Extent& extent);

  /// Keeps the statement if eager accepts it and one of its results is worth having, and returns
  /// the names of its results. Otherwise the caller must roll back.
  std::optional<std::vector<std::string>> try_add(Statement statement);

  struct Mark {
    size_t inputs = 0;
    size_t statements = 0;
    int names = 0;
    int writes = 0;
    std::vector<Tensor> tensors;
    std::vector<Evaluation::Checkpoint> checkpoints;
  };
  Mark mark() const;
  void roll_back(const Mark& mark);

  /// Returns those outputs, and ends the graph. Throws InputError when eager cannot differentiate
  /// it.
  std::pair<Graph, Expectations> finish(const std::vector<std::string>& outputs) &&;

 private:
  void bind_input(size_t position);
  void replay_all();
  /// Nothing when it is no tensor, or is not worth having.
  std::optional<Tensor> describe(const std::string& name) const;
  bool is_dull(const Statement& statement, const Tensor& result);
  bool refresh_after_write(const Statement& statement);

  const Palette& palette_;
  Random& random_;
  StatementHook hook_;
  Graph graph_;
  std::vector<Evaluation> evaluations_;
  std::vector<Tensor> tensors_;
  int names_ = 0;
  /// Writing statements that were tried, kept or not; a write can only be undone by starting over.
  int writes_ = 0;
};

}  // namespace strain
