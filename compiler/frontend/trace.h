// The program under construction, as the operators' decompositions see it.
#pragma once

#include "compiler/frontend/assumptions.h"
#include "compiler/frontend/operand.h"

namespace strain::compiler {

class Trace {
 public:
  /// Starts with an Input for each of the caller's storages.
  explicit Trace(Signature signature);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// A tensor's elements as they are now, or a number as a value without dimensions.
  Expr read(const Operand& operand);
  Expr read(const Tensor& tensor);

  /// Converts and broadcasts `value`, and puts it into the tensor's storage.
  void write(const Tensor& tensor, Expr value);

  /// A tensor with a storage of its own. `strides` must be dense; by default they are contiguous.
  Tensor define(Expr value, Indices strides);
  Tensor define(Expr value);

  /// How many bytes the tensor's storage is known to hold.
  Index storage_bytes(const Tensor& tensor) const;

  /// The same view on a copy of the tensor's whole storage.
  Tensor copy_storage(const Tensor& tensor);

  /// A number's value in this call. The program then serves no call that would change it.
  Number fix(const Operand& number);

  Program program;
  Assumptions assume{program.signature};
  /// The value of each float argument in this call, by position.
  std::vector<double> reals;

 private:
  /// It differs from that of a tensor that came from `view(x, dtype)`.
  DType dtype_of_storage(int storage) const;
  /// `at` counts elements of the storage's own dtype.
  Expr read_at(const Tensor& tensor, const Index& at);
  void write_at(const Tensor& tensor, const Index& at, Expr value);
  /// For elements narrower than the storage's own, which is rewritten from a copy of its bytes.
  void write_parts(const Tensor& tensor, Expr value);
};

}  // namespace strain::compiler
