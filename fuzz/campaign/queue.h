// The failures that wait for triage, and whose turn it is. Resembling a finding only puts one at
// the back.
#pragma once

#include <list>
#include <span>

#include "fuzz/campaign/suspect.h"

namespace strain {

class Queue {
 public:
  /// What is kept in mind of a suspect; the rest is on disk.
  struct Entry {
    std::string id;
    std::string run;
    int64_t time = 0;
    Kind kind = Kind::WrongValue;
    size_t statements = 0;
    std::string graph;
    Signature features;
    /// As Suspect::finding.
    std::string shown_as;
    /// The finding that it resembles, if any.
    std::string like;
    /// A lane has it, or this run cannot look into it.
    bool is_taken = false;

    bool is_unexplained() const { return like.empty() && shown_as.empty(); }
  };

  /// Replaces the entry with its id, if there is one.
  void add(const Suspect& suspect, std::span<const Finding> findings);
  void remove(const std::string& id);
  Entry* find(const std::string& id);

  /// After that finding has changed, or gone.
  void compare_anew(const std::string& finding, std::span<const Finding> findings);

  /// Which failures may have a turn. Each includes the one before.
  enum class Turn : uint8_t {
    /// Serious ones that resemble no finding.
    Urgent,
    Unexplained,
    Any,
  };

  /// The next to look into, or null. They come in the order of Turn, and within that each way of
  /// failing gets its turn, the gravest first.
  const Entry* take(Turn turn);

  std::list<Entry>& entries() { return entries_; }
  const std::list<Entry>& entries() const { return entries_; }

 private:
  std::list<Entry> entries_;
  std::map<std::string, std::list<Entry>::iterator> by_id_;
  std::map<std::string, int> turns_;
};

/// Whether a failure that has not been reduced might be that finding. One that came after the fix
/// is not like a fixed finding, since that would be news.
bool is_like(const Signature& features, int64_t time, const Finding& finding);

}  // namespace strain
