// Reductions, scans and softmax. Their results are contiguous.
#include <algorithm>
#include <numeric>

#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

/// The dimensions that an operation folds: those in "dim", or all if it names none.
class Reduction {
 public:
  explicit Reduction(const Operation& op, bool empty_means_all = true)
      : op_(op), shape_(op.self().shape()) {
    const int rank = op.self().rank();
    if (rank == 0) return;
    axes_ = op.dimensions("dim", rank);
    if (axes_.empty() && (empty_means_all || !op.has("dim"))) {
      axes_.resize(rank);
      std::iota(axes_.begin(), axes_.end(), 0);
    }
    std::sort(axes_.begin(), axes_.end());
  }

  Expr fold(ScalarOp op, Expr x) const { return reduce(op, x, axes_); }
  /// A folded value at each of the elements that went into it.
  Expr spread(Expr folded) const { return broadcast(folded, shape_); }

  /// Floats are summed in f64: one long chain of f32 additions would lose more than eager does.
  Expr sum(Expr x) const {
    return fold(ScalarOp::Add, is_floating(x.dtype()) ? cast(x, DType::F64) : x);
  }

  /// How many elements go into each result, as an f64.
  Expr count() const {
    Index elements = 1;
    for (int axis : axes_) elements = elements * shape_[axis];
    return cast(op_.trace.read(elements), DType::F64);
  }

  /// The row-major number of each element among those that it is folded with.
  Expr places() const {
    Index place = 0;
    for (int axis : axes_) place = place * shape_[axis] + Index::variable(axis);
    return position(op_.trace.program, shape_, place);
  }

  Tensor result(Expr folded, DType dtype) const {
    Indices shape = folded.shape();
    if (!op_.flag("keepdim")) {
      for (size_t i = axes_.size(); i-- > 0;) shape.erase(shape.begin() + axes_[i]);
    }
    return op_.trace.define(reshape(cast(folded, dtype), shape));
  }

 private:
  const Operation& op_;
  Indices shape_;
  std::vector<int> axes_;
};

DType sum_dtype(const Operation& op) {
  return op.dtype(is_floating(op.self().dtype) ? op.self().dtype : DType::I64);
}

Results sum(const Operation& op) {
  const Reduction over(op);
  const DType dtype = sum_dtype(op);
  return over.result(over.sum(cast(op.read("self"), dtype)), dtype);
}

Results prod(const Operation& op) {
  const Reduction over(op);
  const DType dtype = sum_dtype(op);
  return over.result(over.fold(ScalarOp::Mul, widen(cast(op.read("self"), dtype))), dtype);
}

Results mean(const Operation& op) {
  const Reduction over(op);
  const DType dtype = op.dtype(op.self().dtype);
  return over.result(over.sum(cast(op.read("self"), compute_dtype(dtype))) / over.count(), dtype);
}

Decomposition variance(bool takes_root) {
  return [takes_root](const Operation& op) -> Results {
    const Reduction over(op);
    const Expr x = cast(op.read("self"), DType::F64);
    const Expr deviation = x - over.spread(over.sum(x) / over.count());
    const Expr correction = op.scalar("correction", DType::F64, op.flag("unbiased", true) ? 1 : 0);
    const Expr freedom = maximum(over.count() - correction, x.constant(0));
    const Expr value = over.sum(deviation * deviation) / freedom;
    return over.result(takes_root ? apply(ScalarOp::Sqrt, value) : value, op.self().dtype);
  };
}

Decomposition extreme(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Reduction over(op);
    return over.result(over.fold(pick, widen(op.read("self"))), op.self().dtype);
  };
}

/// The first place that holds the extreme, which is a NaN if there is any.
Expr place_of(const Reduction& over, Expr x, Expr extreme) {
  Expr matches = equal(x, over.spread(extreme));
  if (is_floating(x.dtype())) matches = matches | is_nan(x);
  const Expr nowhere = constant(x.program(), DType::I64, highest_integer(DType::I64));
  return over.fold(ScalarOp::Min, select(matches, over.places(), nowhere));
}

Decomposition place_of_extreme(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Reduction over(op);
    const Expr x = widen(op.read("self"));
    return over.result(place_of(over, x, over.fold(pick, x)), DType::I64);
  };
}

Decomposition extreme_and_place(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Reduction over(op);
    const Expr x = widen(op.read("self"));
    const Expr value = over.fold(pick, x);
    return std::vector{over.result(value, op.self().dtype),
                       over.result(place_of(over, x, value), DType::I64)};
  };
}

Decomposition truth(ScalarOp join) {
  return [join](const Operation& op) -> Results {
    const Reduction over(op, /*empty_means_all=*/false);
    const DType dtype = op.self().dtype == DType::U8 ? DType::U8 : DType::Bool;
    return over.result(over.fold(join, cast(op.read("self"), DType::Bool)), dtype);
  };
}

Decomposition cumulative(ScalarOp join) {
  return [join](const Operation& op) -> Results {
    const DType dtype = sum_dtype(op);
    const Expr x = cast(op.read("self"), dtype);
    if (x.rank() == 0) return op.trace.define(x);
    const Expr wide = is_floating(dtype) ? cast(x, DType::F64) : x;
    return op.trace.define(cast(scan(join, wide, op.dimension("dim", x.rank())), dtype));
  };
}

Decomposition softmax(bool takes_log) {
  return [takes_log](const Operation& op) -> Results {
    const Reduction over(op);
    const DType dtype = op.flag("half_to_float") ? DType::F32 : op.dtype(op.self().dtype);
    const Expr x = widen(cast(op.read("self"), dtype));
    // Eager takes any dtype when there is nothing to compute.
    if (x.is_empty()) return op.trace.define(cast(x, dtype));
    const Expr shifted = x - over.spread(over.fold(ScalarOp::Max, x));
    const Expr weights = apply(ScalarOp::Exp, shifted);
    const Expr total = cast(over.sum(weights), x.dtype());
    const Expr value = takes_log ? shifted - over.spread(apply(ScalarOp::Log, total))
                                 : weights / over.spread(total);
    return op.trace.define(cast(value, dtype));
  };
}

}  // namespace

std::vector<Operator> reduction_operators() {
  constexpr std::string_view along = "self dim keepdim";
  constexpr std::string_view typed = "self dim keepdim dtype";
  constexpr std::string_view biased = "self dim unbiased keepdim";
  constexpr std::string_view corrected = "self dim correction keepdim";
  return {
      {"sum", "default dim_IntList IntList", typed, sum},
      {"mean", "default dim dtype", typed, mean},
      {"prod", "default dim_int int", typed, prod},
      {"amax", "default", along, extreme(ScalarOp::Max)},
      {"amin", "default", along, extreme(ScalarOp::Min)},
      {"max", "default unary", "self", extreme(ScalarOp::Max)},
      {"min", "default unary", "self", extreme(ScalarOp::Min)},
      {"max", "dim", along, extreme_and_place(ScalarOp::Max)},
      {"min", "dim", along, extreme_and_place(ScalarOp::Min)},
      {"argmax", "default", along, place_of_extreme(ScalarOp::Max)},
      {"argmin", "default", along, place_of_extreme(ScalarOp::Min)},
      {"any", "default all dim dims", along, truth(ScalarOp::Or)},
      {"all", "default all dim dims", along, truth(ScalarOp::And)},
      {"var", "default", "self unbiased", variance(false)},
      {"var", "dim out", biased, variance(false)},
      {"var", "correction", corrected, variance(false)},
      {"std", "default", "self unbiased", variance(true)},
      {"std", "dim out", biased, variance(true)},
      {"std", "correction", corrected, variance(true)},
      {"cumsum", "default", "self dim dtype", cumulative(ScalarOp::Add), InPlace::WritesElements},
      {"cumprod", "default", "self dim dtype", cumulative(ScalarOp::Mul), InPlace::WritesElements},
      {"softmax", "int", "self dim dtype", softmax(false)},
      {"log_softmax", "int", "self dim dtype", softmax(true)},
      {"_softmax", "default", "self dim half_to_float", softmax(false)},
      {"_log_softmax", "default", "self dim half_to_float", softmax(true)},
  };
}

}  // namespace strain::compiler
