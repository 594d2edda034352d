// The two ways in which a command fails: exit status 2 and exit status 3.
#pragma once

#include <stdexcept>
#include <string>

namespace strain {

/// A place in a graph file, counted from 1; line 0 means nowhere.
struct Location {
  int line = 0;
  int column = 0;
  /// Where a thing was written is no part of what it is, so all locations are equal.
  bool operator==(const Location&) const { return true; }
};

/// The user's file or flags are wrong.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& cause, Location location = {})
      : std::runtime_error(cause), location_(location) {}

  Location location() const { return location_; }

  /// The same error, worded as "file:line:column: cause".
  InputError in_file(const std::string& file) const;

 private:
  Location location_;
};

/// Something that Strain needs is missing or broken.
class EnvironmentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace strain
