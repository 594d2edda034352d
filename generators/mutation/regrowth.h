// Grows a graph from the statements of others. An edit rarely leaves every later statement valid,
// so one that eager now refuses is drawn anew with the same operator, or else left out.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "generators/builder.h"

namespace strain {

class Regrowth {
 public:
  explicit Regrowth(Builder& builder) : builder_(builder) {}

  /// Later statements come from this graph, which must have no parameters and outlive them. Its
  /// inputs are added when they are first read.
  void take_from(const Graph& source);

  /// Adds a statement of the source as it is, if possible.
  void adopt(const Statement& statement);
  /// Adds that operator in the statement's place, on the statement's first tensor.
  void substitute(const Statement& statement, const Operator* row);
  /// The statement's readers read its first tensor instead.
  void bypass(const Statement& statement);
  /// Adds an operator on the statement's first tensor, which from now on stands for the result.
  void insert_before(const Statement& statement, const Operator& row);
  /// From now on, one of the source's variables stands for some tensor that is there already.
  void rewire(const std::string& name);

  /// Empty unless that input of the source has been added.
  std::string input_for(const std::string& name) const;

 private:
  /// The builder's name for a variable of the source; empty if it has none.
  std::string lookup(const std::string& name);
  /// The source's name for the first tensor that the statement reads; empty if there is none.
  std::string first_tensor(const Statement& statement);
  void bind_results(const Statement& statement, const std::string& name);

  Builder& builder_;
  const Graph* source_ = nullptr;
  std::map<std::string, std::string> names_;
  std::map<std::string, std::string> inputs_;
};

}  // namespace strain
