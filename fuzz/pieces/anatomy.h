// Where a graph's values are made, read and written, and so where it can be cut.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/survey.h"

namespace strain {

/// Cut number `n` lies before statement `n`.
using Cuts = std::vector<size_t>;

class Anatomy {
 public:
  /// `graph` must be resolved, and must outlive it. There is a survey for each call.
  Anatomy(const Graph& graph, std::vector<Survey> surveys);

  const Graph& graph() const { return graph_; }
  const Value& value(size_t call, const std::string& name) const;
  bool is_tensor(const std::string& name) const;
  /// Whether a backward pass gives it a gradient.
  bool has_gradient(const std::string& name) const;

  bool is_input(const std::string& name) const { return lives_.at(name).born == 0; }
  /// Whether a statement from `begin` to `end` makes it.
  bool is_made_in(const std::string& name, size_t begin, size_t end) const;
  bool is_written_in(const std::string& name, size_t begin, size_t end) const;
  /// Whether it is read after that cut, is returned, or is an input that has been written to.
  bool is_live_at(const std::string& name, size_t cut) const;

  /// The variables that those statements read and do not make, in the order of their first use.
  std::vector<std::string> operands_of(size_t begin, size_t end) const;
  /// The tensors that they make or change, and that are live afterwards.
  std::vector<std::string> results_of(size_t begin, size_t end) const;

  /// These start at 0, and end after the last statement. The first are about a layer apart, where
  /// the graph is narrowest; the second follow each product, convolution and softmax.
  Cuts coarse_cuts() const;
  Cuts fine_cuts() const;
  /// Every cut from `begin` to `end` that is possible, and 0.
  Cuts cuts_within(size_t begin, size_t end) const;

 private:
  /// In cuts: after the statement that makes it, and before the last that reads it.
  struct Life {
    size_t born = 0;
    size_t last_read = 0;
    bool is_result = false;
  };

  void find_lives();
  void rate_cuts();
  int storage_of(size_t call, const std::string& name) const;

  const Graph& graph_;
  std::vector<Survey> surveys_;
  bool differentiates_ = false;
  std::map<std::string, Life> lives_;
  /// For each call, by storage, the statements that write to it.
  std::vector<std::map<int, std::vector<size_t>>> writers_;
  /// For each cut, the computed elements that are read across it; negative if it is impossible.
  std::vector<int64_t> widths_;
};

/// Its products, convolutions and softmaxes, after each of which errors are larger.
int depth_of(const Graph& graph);

}  // namespace strain
