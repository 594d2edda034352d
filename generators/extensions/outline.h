// A stretch of a graph's statements, as the body of a block.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "generators/extensions/edits.h"

namespace strain {

class Outline {
 public:
  /// A random stretch. Nothing if it gives a number to what follows, or has no effect at all.
  static std::optional<Outline> draw(Editing& editing, bool may_write);

  /// A copy of the stretch under new names, which returns `results`. It takes those of `operands`,
  /// in that order, and reads the others from around it.
  Block block(const std::vector<std::string>& taken);

  /// Adds `op(arguments)` to some statements, and returns its result.
  Argument append(std::vector<Statement>& statements, const std::string& op,
                  std::vector<Argument> arguments, std::vector<Keyword> keywords = {});
  std::string fresh_name();

  /// These two put statements in the stretch's place, and after it.
  void replace_with(const std::vector<Statement>& statements);
  void follow_with(const std::vector<Statement>& statements);

  /// In the first call; null for a number.
  const TensorView* view_of(const std::string& name) const;
  bool is_floating(const std::string& name) const;
  /// Whether the two have one dtype and shape, in every call.
  bool are_alike(const std::string& one, const std::string& other) const;
  bool has_fixed_shape(const std::string& name) const;
  bool is_written(const std::string& name) const;
  bool has_aliased_operands() const;
  std::vector<std::string> operands_where(
      const std::function<bool(const std::string&)>& fits) const;

  /// What it reads, and what of it is read later.
  std::vector<std::string> operands;
  std::vector<std::string> results;

 private:
  Outline(Editing& editing, size_t begin, size_t end);

  Editing& editing_;
  size_t begin_;
  size_t end_;
  /// Where fresh names start, past those of earlier blocks.
  size_t names_;
};

std::vector<Argument> variables(const std::vector<std::string>& names);

}  // namespace strain
