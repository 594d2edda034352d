// One use of an ATen operator, with its arguments by name.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/frontend/strides.h"
#include "compiler/frontend/trace.h"

namespace strain::compiler {

/// An argument that was left out is None, and accessors then give `otherwise`. They throw Error
/// for an argument of the wrong kind. Those that return plain numbers guard on their value.
class Operation {
 public:
  using Arguments = std::vector<std::pair<std::string_view, Operand>>;

  Operation(Trace& trace, Arguments arguments)
      : trace(trace), assume(trace.assume), arguments_(std::move(arguments)) {}

  const Operand& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is<None>(); }

  /// The same operation with one argument added or replaced.
  Operation with(std::string_view name, Operand operand) const;

  const Tensor& tensor(std::string_view name) const;
  const Tensor& self() const { return tensor("self"); }
  std::vector<Tensor> tensors(std::string_view name) const;
  /// The value of a tensor or a number.
  Expr read(std::string_view name) const { return trace.read((*this)[name]); }
  /// A number that may vary from call to call, converted to `dtype`.
  Expr scalar(std::string_view name, DType dtype, double otherwise) const;

  Index index(std::string_view name, const Index& otherwise = 0) const;
  /// A single integer counts as a list of one.
  Indices indices(std::string_view name) const;
  /// A list of `count` integers. One alone is repeated, and none at all gives `otherwise`.
  std::vector<int64_t> integers(std::string_view name, int count, int64_t otherwise) const;
  /// A list of sizes, settled.
  Indices shape(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t otherwise = 0) const;
  double real(std::string_view name, double otherwise) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  std::string_view text(std::string_view name, std::string_view otherwise = "") const;
  DType dtype(DType otherwise) const;
  MemoryFormat memory_format(MemoryFormat otherwise = MemoryFormat::Preserve) const;

  /// Counted from the front. As in ATen, a tensor without dimensions takes 0 and -1.
  int dimension(std::string_view name, int rank, int otherwise = 0) const;
  std::vector<int> dimensions(std::string_view name, int rank) const;

  Trace& trace;
  Assumptions& assume;

 private:
  Arguments arguments_;
};

}  // namespace strain::compiler
