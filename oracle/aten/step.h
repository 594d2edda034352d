// One operator as it ran in the declared dtypes: what the shadow runs and the hazard rules go by.
#pragma once

#include <optional>
#include <vector>

#include "graph/outcome.h"
#include "oracle/aten/binding.h"

namespace strain::aten {

/// A tensor that an operator returned or wrote.
struct Product {
  enum class Kind : uint8_t {
    Fresh,    ///< On a new storage.
    Written,  ///< An operand whose elements were changed.
    View,     ///< A new tensor on an operand's storage.
    Same,     ///< An operand returned as it was, or a product that is listed earlier.
  };
  at::Tensor tensor;
  Kind kind;

  bool has_new_elements() const { return kind == Kind::Fresh || kind == Kind::Written; }
};

struct Step {
  const Overload& overload;
  Stack arguments;
  /// These two are the overload's, corrected for the arguments given.
  std::vector<Role> roles;
  Rounding rounding;
  Stack returns;
  /// In the order of products_in.
  std::vector<Product> products;
  /// The dtype that the arithmetic is done in, where it is floating.
  std::optional<DType> precision;
  /// Whether an `out` that had elements got another shape, strides or storage, which is deprecated.
  bool reshaped_out = false;
  Promises promises;
  /// A large constant factor of a product. It is left undisturbed, and the others make up for it.
  at::Tensor weight;

  /// What its intermediates are held in. It must have a `precision`.
  DType working_dtype() const {
    return promises.accuracy && is_half(*precision) ? DType::F32 : *precision;
  }

  /// The tensors in the arguments of those roles, wrapped numbers aside.
  std::vector<at::Tensor> tensors(std::initializer_list<Role> wanted) const;
  std::vector<at::Tensor> operands() const { return tensors({Role::Data, Role::Updated}); }

  /// The returned tensors, then the written ones, of any run of this step.
  std::vector<at::Tensor> products_in(const Stack& run_arguments, const Stack& run_returns) const;

  bool makes_elements() const;
  bool is_given_dtype() const;
  /// It has an empty operand, for which eager gives a wrong shape or dtype.
  bool may_misshape_result() const;
};

/// Runs the call. Throws InputError when LibTorch refuses it, or when it draws random numbers
/// and may not.
Step run_declared(BoundCall call, bool may_draw = false);

/// The first line of LibTorch's complaint, without the backtrace that what() would build.
std::string complaint_of(const std::exception& error);

}  // namespace strain::aten
