// What each kind of graph has lately given for its time.
#pragma once

#include <map>
#include <set>
#include <string>

namespace strain {

/// Whatever graphs may have in common: an operator, a family, an extension, a seed or a source.
using Tags = std::set<std::string>;

class Yield {
 public:
  /// Older graphs count for a little less from then on.
  void note_graph(const Tags& tags, double gain, double seconds);
  /// For a gain that shows only later.
  void credit(const Tags& tags, double gain);

  /// How much more often than usual that tag deserves to be drawn. It is above 1 for one that is
  /// untried, and never near 0.
  double factor(const std::string& tag) const;

 private:
  struct Account {
    double gain = 0;
    double seconds = 0;
  };

  std::map<std::string, Account> accounts_;
  Account all_;
  double graphs_ = 0;
  /// Of the next entry. Growing it ages all earlier ones.
  double weight_ = 1;
};

}  // namespace strain
