// What this process is busy with, so that a slow command can say so.
#pragma once

#include <list>
#include <string>

namespace strain {

/// One step of the work, for as long as it lives.
class Activity {
 public:
  explicit Activity(std::string description);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  /// Those of the thread that began its work first, the outermost first; empty if there are none.
  static std::string current();

 private:
  struct Entry;
  static std::list<Entry>& entries();

  std::list<Entry>::iterator entry_;
};

}  // namespace strain
