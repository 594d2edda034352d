// The ways in which compiling or calling a graph fails.
#pragma once

#include <stdexcept>

namespace strain::compiler {

/// A declared limitation. The message is short and the same for every graph that meets it.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The graph or its data is invalid, or the compiler broke one of its own invariants.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The interpreter or a GPU met a bad access. The first line names its kind, and more may follow.
class BoundsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An error has poisoned the GPU's context, and only a new process can use the GPU again.
class DeviceLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(otherwise);
}

}  // namespace strain::compiler
