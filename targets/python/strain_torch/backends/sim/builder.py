"""What Triton's interpreter computes wrongly, or not at all, and its accesses to memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle, _get_np_dtype

from ...errors import Unsupported
from .memory import Memory, fault

# NumPy lacks these, so the interpreter holds their bits as integers.
_NARROW = {"bf16": torch.bfloat16, "fp8e5": torch.float8_e5m2, "fp8e4nv": torch.float8_e4m3fn}
_MOST_ACCESSES = 40_000

_LIBDEVICE: dict[str, Callable[..., torch.Tensor]] = {
    **dict.fromkeys(["nearbyint", "rint", "llrint"], torch.round),
    **dict.fromkeys(["finite", "isfinited"], torch.isfinite),
    **dict.fromkeys(["isnand", "isnan"], torch.isnan),
    **dict.fromkeys(["isinfd", "isinf"], torch.isinf),
    **dict.fromkeys(["signbitd", "signbit"], torch.signbit),
    **dict.fromkeys(["fmul_rn", "dmul_rn"], torch.mul),
    **dict.fromkeys(["fadd_rn", "dadd_rn"], torch.add),
    **dict.fromkeys(["fsub_rn", "dsub_rn"], torch.sub),
    **dict.fromkeys(["fdiv_rn", "ddiv_rn", "divide"], torch.div),
    **dict.fromkeys(["fsqrt_rn", "dsqrt_rn"], torch.sqrt),
    **dict.fromkeys(["pow", "powi"], torch.pow),
    **{f"cyl_bessel_{n}": getattr(torch.special, n) for n in ("i0", "i1")},
    **{n: getattr(torch.special, f"bessel_{n}") for n in ("j0", "j1", "y0", "y1")},
    "erfcx": torch.special.erfcx,
    "fabs": torch.abs,
    "fma": lambda a, b, c: a * b + c,
    "ilogb": lambda x: torch.frexp(x)[1] - 1,
    "round": lambda x: (x.abs() + 0.5).floor().copysign(x),
}
for _name in (  # noqa: SIM905
    "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfinv exp exp2 expm1 "
    "floor fmod hypot ldexp lgamma log log10 log1p log2 nextafter rsqrt sin sinh sqrt tan tanh "
    "trunc"
).split():
    _LIBDEVICE[_name] = getattr(torch, _name)
_PTX: dict[str, Callable[..., torch.Tensor]] = {"fma": _LIBDEVICE["fma"], "rcp": torch.reciprocal}
_ATOMICS = {
    "ADD": np.add,
    "FADD": np.add,
    "MIN": np.minimum,
    "UMIN": np.minimum,
    "MAX": np.maximum,
    "UMAX": np.maximum,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "XCHG": lambda old, new: new,
}


def _is_narrow(dtype: Any) -> bool:
    return getattr(dtype.scalar, "name", "") in _NARROW


def _values(handle: Any) -> torch.Tensor:
    tensor = torch.from_numpy(np.array(handle.data))
    return tensor.view(_NARROW[handle.dtype.scalar.name]) if _is_narrow(handle.dtype) else tensor


def _handle(values: torch.Tensor, dtype: Any) -> Any:
    if not _is_narrow(dtype):
        return TensorHandle(values.numpy().astype(_get_np_dtype(dtype.scalar)), dtype.scalar)
    narrow = _NARROW[dtype.scalar.name]
    if narrow.itemsize == 1:
        # The GPU's conversion saturates.
        values = values.float().clamp(-torch.finfo(narrow).max, torch.finfo(narrow).max)
    bits = values.to(narrow).view(torch.uint8 if narrow.itemsize == 1 else torch.uint16)
    return TensorHandle(bits.numpy(), dtype.scalar)


def _widened(handle: Any) -> Any:
    return _handle(_values(handle).float(), tl.float32) if _is_narrow(handle.dtype) else handle


class Builder(InterpreterBuilder):  # type: ignore[misc]
    memory: Memory

    def get_bf16(self, value: float) -> Any:
        return _handle(torch.tensor([value], dtype=torch.float64), tl.bfloat16)

    def get_all_ones_value(self, type: Any) -> Any:
        return TensorHandle(np.array([-1]).astype(_get_np_dtype(type)), type.scalar)

    def cast_impl(self, src: Any, dst_type: Any) -> Any:
        if _is_narrow(dst_type):
            return _handle(_values(src), dst_type)
        return super().cast_impl(_widened(src), dst_type)

    def create_fp_to_fp(self, src: Any, dst_type: Any, rounding_mode: Any) -> Any:
        if rounding_mode == ir.ROUNDING_MODE.RTZ:
            raise Unsupported("the interpreter cannot round towards zero")
        return self.cast_impl(src, dst_type)

    def binary_op(self, lhs: Any, rhs: Any, op: Any) -> Any:
        if lhs.data.dtype == bool and op in (np.add, np.subtract):
            op = np.bitwise_xor
        result = super().binary_op(_widened(lhs), _widened(rhs), op)
        if result.data.dtype == bool:
            return TensorHandle(result.data, tl.int1)
        return self.cast_impl(result, lhs.dtype) if _is_narrow(lhs.dtype) else result

    def unary_op(self, arg: Any, op: Any) -> Any:
        result = super().unary_op(_widened(arg), op)
        return self.cast_impl(result, arg.dtype) if _is_narrow(arg.dtype) else result

    def create_minnumf(self, lhs: Any, rhs: Any) -> Any:
        return self.binary_op(lhs, rhs, np.fmin)

    def create_maxnumf(self, lhs: Any, rhs: Any) -> Any:
        return self.binary_op(lhs, rhs, np.fmax)

    def create_fma(self, x: Any, y: Any, z: Any) -> Any:
        return self._compute(_LIBDEVICE["fma"], [x, y, z], z.dtype)

    def create_erf(self, arg: Any) -> Any:
        return self._compute(torch.erf, [arg], arg.dtype)

    def create_dot(self, a: Any, b: Any, *rest: Any) -> Any:
        return super().create_dot(_widened(a), _widened(b), *rest)

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, operands: Any, result: Any, is_pure: bool
    ) -> Any:
        name = symbol.removeprefix("__nv_").removeprefix("fast_")
        if (function := _LIBDEVICE.get(name) or _LIBDEVICE.get(name.removesuffix("f"))) is None:
            raise Unsupported(f"the interpreter lacks libdevice's {name}")
        if function is torch.nextafter:
            return _handle(function(*map(_values, operands)), result)
        return self._compute(function, operands, result)

    def create_inline_asm(self, text: str, _: str, operands: Any, types: Any, *rest: Any) -> Any:
        function = _PTX.get(text.strip().partition(".")[0])
        if function is None or text.count(";") > 1:
            raise Unsupported("the interpreter cannot run inline PTX")
        result = self._compute(function, operands, types[0])
        return type("Results", (), {"get_result": staticmethod(lambda position: result)})

    def create_assert(self, condition: Any, message: str) -> None:
        if not condition:
            raise fault("an assertion fails on the device", message)

    def create_masked_load(self, pointers: Any, mask: Any, other: Any, *_: Any) -> Any:
        dtype = pointers.get_element_ty()
        # Triton's PTX clears a register before it loads into it.
        unloaded = np.zeros(1, _get_np_dtype(dtype)) if other is None else other.data
        return TensorHandle(self._memory().load(pointers.data, mask.data, unloaded), dtype)

    def create_masked_store(self, pointers: Any, value: Any, mask: Any, *_: Any) -> None:
        values = value.data.astype(_get_np_dtype(pointers.get_element_ty()), copy=False)
        self._memory().store(pointers.data, mask.data, values)

    def create_atomic_rmw(
        self, op: Any, pointers: Any, value: Any, mask: Any, sem: Any, _: Any
    ) -> Any:
        operands = np.broadcast_to(value.data, pointers.data.shape).ravel()

        def change(old: Any, lanes: Any) -> Any:
            left, right = (TensorHandle(d, value.dtype.scalar) for d in (old, operands[lanes]))
            return self.binary_op(left, right, _ATOMICS[op.name]).data

        is_signal = op.name == "XCHG" or (
            sem != ir.MEM_SEMANTIC.RELAXED and pointers.data.size == 1 and value.dtype.is_int()
        )
        old = self._memory().update(pointers.data, mask.data, value.data, change, is_signal)
        return TensorHandle(old, value.dtype.scalar)

    def create_atomic_cas(self, pointers: Any, expected: Any, value: Any, *_: Any) -> Any:
        def change(old: Any, lanes: Any) -> Any:
            return np.where(old == expected.data.ravel()[lanes], value.data.ravel()[lanes], old)

        old = self._memory().update(pointers.data, np.True_, value.data, change, True)
        return TensorHandle(old, value.dtype.scalar)

    def _memory(self) -> Memory:
        if self.memory.accesses > _MOST_ACCESSES:
            raise Unsupported("a kernel is too long to interpret, or waits for a later block")
        return self.memory

    def _compute(self, function: Any, operands: Any, result: Any) -> Any:
        """In f64, and so rounded once."""
        return _handle(function(*(_values(operand).double() for operand in operands)), result)
