// Decides which numbers of a call are compiled in, and which are left to run time.
#pragma once

#include <map>
#include <span>

#include "compiler/ir/signature.h"

namespace strain::compiler {

/// A number is compiled in until it has been seen to change. Sizes, strides and integers of 0, 1
/// and -1 always are, since they change what operators do.
class Specializer {
 public:
  /// Arguments from position `first_dynamic` on are left to run time from the start.
  explicit Specializer(int first_dynamic) : first_dynamic_(first_dynamic) {}

  /// A signature that `arguments` match, so far without outputs.
  Signature describe(std::span<const Value> arguments, size_t storages);

 private:
  struct History {
    int64_t first = 0;
    bool has_changed = false;
  };

  /// Notes that the source has this value now.
  bool is_dynamic(Source source, int64_t value);
  Index describe_integer(Source source, int64_t value, Signature& signature);
  Indices describe_strides(int argument, const TensorView& view, const Indices& shape,
                           Signature& signature);
  Index describe_offset(int argument, const TensorView& view, Signature& signature);
  Pattern describe_argument(int argument, const Value& value, Signature& signature);

  int first_dynamic_;
  std::map<Source, History> history_;
};

}  // namespace strain::compiler
