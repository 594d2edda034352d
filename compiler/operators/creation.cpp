// Copies, conversions, fills and new tensors.
#include <cmath>

#include "compiler/errors.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

Tensor copy_as(const Operation& op, DType dtype, MemoryFormat format) {
  return op.trace.define(cast(op.read("self"), dtype),
                         strides_like(op.assume, op.self().layout, format));
}

Results clone(const Operation& op) {
  return copy_as(op, op.dtype(op.self().dtype), op.memory_format());
}

Results to(const Operation& op) {
  const Tensor& self = op.self();
  const DType dtype = op.has("other") ? op.tensor("other").dtype : op.dtype(self.dtype);
  const MemoryFormat format = op.memory_format();
  const bool is_already_so =
      dtype == self.dtype && !op.flag("copy") &&
      (format == MemoryFormat::Preserve || format == suggested_format(op.assume, self.layout));
  return is_already_so ? self : copy_as(op, dtype, format);
}

Results contiguous(const Operation& op) {
  const MemoryFormat format = op.memory_format(MemoryFormat::Contiguous);
  if (is_contiguous(op.assume, op.self().layout, format)) return op.self();
  return copy_as(op, op.self().dtype, format);
}

/// `argument` names the value; without it, the value is zero.
Decomposition overwrite_with(std::string_view argument) {
  return [argument](const Operation& op) -> Results {
    op.trace.write(op.self(), op.scalar(argument, op.self().dtype, 0));
    return op.self();
  };
}

Decomposition filled(double otherwise) {
  return [otherwise](const Operation& op) -> Results {
    const DType natural = op.has("fill_value") ? result_type({op["fill_value"]}) : DType::F32;
    const Expr value = op.scalar("fill_value", op.dtype(natural), otherwise);
    return op.trace.define(broadcast(value, op.shape("size")));
  };
}

Decomposition filled_like(std::string_view argument, double otherwise) {
  return [=](const Operation& op) -> Results {
    const Tensor& self = op.self();
    const Expr value = op.scalar(argument, op.dtype(self.dtype), otherwise);
    return op.trace.define(broadcast(value, self.shape()),
                           strides_like(op.assume, self.layout, op.memory_format()));
  };
}

/// A new tensor that takes its dtype, by default, from "self".
Decomposition filled_after_self(double otherwise) {
  return [otherwise](const Operation& op) -> Results {
    return filled(otherwise)(op.with("dtype", op.dtype(op.self().dtype)));
  };
}

Results scalar_tensor(const Operation& op) {
  return op.trace.define(op.scalar("s", op.dtype(DType::F32), 0));
}

Results empty(const Operation& op) {
  const Indices shape = op.shape("size");
  return op.trace.define(constant(op.trace.program, op.dtype(DType::F32), false, shape),
                         strides_in(op.memory_format(MemoryFormat::Contiguous), shape));
}

Results empty_strided(const Operation& op) {
  const Layout layout{op.shape("size"), op.indices("stride"), 0};
  require(layout.strides.size() == layout.shape.size(), "lists differ in length");
  const DType dtype = op.dtype(op.has("self") ? op.self().dtype : DType::F32);
  const Index elements = op.assume.settle(layout.extent());
  return op.trace.define(constant(op.trace.program, dtype, false, {elements})).with(layout);
}

Results eye(const Operation& op) {
  const Indices shape = {op.assume.settle(op.index("n")),
                         op.assume.settle(op.index("m", op.index("n")))};
  const Expr distance = position(op.trace.program, shape, Index::variable(0) - Index::variable(1));
  return op.trace.define(cast(equal(distance, 0), op.dtype(DType::F32)));
}

Results linspace(const Operation& op) {
  const DType dtype = op.has("out") ? op.tensor("out").dtype : op.dtype(DType::F32);
  const Index steps = op.assume.settle(op.index("steps"));
  const Expr start = cast(op.scalar("start", dtype, 0), DType::F64);
  if (steps == 1) return op.trace.define(broadcast(cast(start, dtype), {1}));
  const Expr end = cast(op.scalar("end", dtype, 0), DType::F64);
  const Expr done = cast(position(op.trace.program, {steps}, Index::variable(0)), DType::F64);
  const Expr last = cast(op.trace.read(steps - 1), DType::F64);
  const Expr step = (end - start) / last;
  // Each half counts from its own end, so that both ends are exact.
  const Expr value = select(done * 2 < last, start + step * done, end - step * (last - done));
  return op.trace.define(cast(value, dtype));
}

Index integer_range_length(const Operation& op) {
  const int64_t step = op.integer("step", 1);
  require(step != 0, "a range has a step of zero");
  const Index span = (op.index("end") - op.index("start")) * (step < 0 ? -1 : 1);
  return floor_div(span + std::abs(step) - 1, std::abs(step));
}

Index real_range_length(const Operation& op) {
  const double length = std::ceil((op.real("end", 0) - op.real("start", 0)) / op.real("step", 1));
  require(length >= 0 && length < 0x1p62, "a range has no valid length");
  return static_cast<int64_t>(length);
}

Results arange(const Operation& op) {
  const auto is_integral = [&](std::string_view name) {
    return !op.has(name) || op[name].is<Index>();
  };
  if (op["start"].is<bool>() || op["end"].is<bool>() || op["step"].is<bool>()) {
    throw Unsupported("arange between bools");
  }
  const bool integral = is_integral("start") && is_integral("end") && is_integral("step");
  const DType natural = integral ? DType::I64 : DType::F32;
  const DType dtype = op.has("out") ? op.tensor("out").dtype : op.dtype(natural);
  if (!integral && !is_floating(dtype)) throw Unsupported("arange of integers between floats");
  const Index length = integral ? integer_range_length(op) : real_range_length(op);
  const DType wide = is_floating(dtype) ? DType::F64 : DType::I64;
  const Expr count = position(op.trace.program, {op.assume.settle(length)}, Index::variable(0));
  const Expr value = op.scalar("start", wide, 0) + op.scalar("step", wide, 1) * cast(count, wide);
  return op.trace.define(cast(value, dtype));
}

}  // namespace

std::vector<Operator> creation_operators() {
  constexpr std::string_view sized = "size dtype layout device pin_memory";
  constexpr std::string_view after_self = "self size dtype layout device pin_memory";
  constexpr std::string_view like = "self dtype layout device pin_memory memory_format";
  return {
      {"clone", "default", "self memory_format", clone},
      {"_to_copy", "default", "self dtype layout device pin_memory non_blocking memory_format",
       clone},
      {"to", "dtype", "self dtype non_blocking copy memory_format", to},
      {"to", "other", "self other non_blocking copy memory_format", to},
      {"to", "device", "self device dtype non_blocking copy memory_format", to},
      {"to", "dtype_layout", "self dtype layout device pin_memory non_blocking copy memory_format",
       to},
      {"type_as", "default", "self other", to},
      {"contiguous", "default", "self memory_format", contiguous},
      {"copy_", "default", "self src non_blocking", overwrite_with("src")},
      {"fill_", "Scalar Tensor", "self value", overwrite_with("value")},
      {"zero_", "default", "self", overwrite_with("")},
      {"fill", "Scalar Tensor", "self value", filled_like("value", 0)},
      {"full", "default", "size fill_value dtype layout device pin_memory", filled(0)},
      {"zeros", "default", sized, filled(0)},
      {"ones", "default", sized, filled(1)},
      {"full_like", "default", "self fill_value dtype layout device pin_memory memory_format",
       filled_like("fill_value", 0)},
      {"zeros_like", "default", like, filled_like("", 0)},
      {"ones_like", "default", like, filled_like("", 1)},
      {"new_full", "default", "self size fill_value dtype layout device pin_memory",
       filled_after_self(0)},
      {"new_zeros", "default", after_self, filled_after_self(0)},
      {"new_ones", "default", after_self, filled_after_self(1)},
      {"scalar_tensor", "default", "s dtype layout device pin_memory", scalar_tensor},
      {"empty", "memory_format", "size dtype layout device pin_memory memory_format", empty},
      {"empty_like", "default", like, filled_like("", 0)},
      {"empty_strided", "default", "size stride dtype layout device pin_memory", empty_strided},
      {"new_empty", "default", after_self, filled_after_self(0)},
      {"new_empty_strided", "default", "self size stride dtype layout device pin_memory",
       empty_strided},
      {"eye", "default", "n dtype layout device pin_memory", eye},
      {"eye", "m", "n m dtype layout device pin_memory", eye},
      {"linspace", "default Tensor_Tensor Tensor_Scalar Scalar_Tensor",
       "start end steps dtype layout device pin_memory", linspace},
      {"arange", "default out", "end dtype layout device pin_memory", arange},
      {"arange", "start start_step", "start end step dtype layout device pin_memory", arange},
  };
}

}  // namespace strain::compiler
