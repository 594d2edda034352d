"""Runs a Triton kernel in Triton's interpreter, one block after another.

TRITON_INTERPRET is not set, so the same kernel can be built by the real Triton too.
"""

import ast
import contextlib
import functools
import itertools
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from ...errors import Failed, Unsupported
from .builder import Builder
from .memory import Memory

_SEMANTIC = interpreter.interpreter_semantic


def interpret(
    kernel: Any, arguments: dict[str, Any], types: dict[str, str], grid: Any, is_rehearsal: bool
) -> Memory:
    """`types` are those of Triton's signatures. Raises Failed for a fault of the kernel's own."""
    builder = interpreter.interpreter_builder
    memory = builder.memory = Memory(is_rehearsal)
    try:
        with _interpreting(), np.errstate(all="ignore"), torch._C._DisableTorchDispatch():
            values = {n: _value_of(n, a, types.get(n), memory) for n, a in arguments.items()}
            sizes = (*grid, 1, 1)[:3]
            builder.set_grid_dim(*sizes)
            for z, y, x in itertools.product(*map(range, reversed(sizes))):
                builder.set_grid_idx(x, y, z)
                memory.block += 1
                kernel(**values)
    except Failed as failure:
        frames = traceback.extract_tb(failure.__traceback__)
        frame = next(frame for frame in frames if frame.name == kernel.__name__)
        failure.notes["line"] = f"{kernel.__name__}: {frame.line}"
        failure.log += f"\nin {failure.notes['line']}\nwith the grid {sizes}\n\n{kernel.src}"
        raise
    except Unsupported:
        raise
    except Exception as error:
        raise Unsupported(f"Triton's interpreter raises {type(error).__name__}") from error
    return memory


def _value_of(name: str, argument: Any, kind: str | None, memory: Memory) -> Any:
    if kind in (None, "constexpr"):
        return argument
    dtype = tl.str_to_ty(kind, None)
    if isinstance(argument, torch.Tensor):
        argument = memory.pointer_to(name, argument) if dtype.is_ptr() else argument.item()
    if dtype.is_floating():
        return _SEMANTIC.scalar_constant(float(argument), dtype)
    data = np.array([argument]).astype(interpreter._get_np_dtype(dtype))
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)


@contextlib.contextmanager
def _interpreting() -> Iterator[None]:
    missing = object()
    before = [(owner, name, vars(owner).get(name, missing)) for owner, name, _ in _patches()]
    for owner, name, value in _patches():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for owner, name, value in before:
            delattr(owner, name) if value is missing else setattr(owner, name, value)


@functools.cache
def _patches() -> list[tuple[Any, str, Any]]:
    """Triton's own are slow to work out, and it would do so at each call of a helper."""
    builder = interpreter.interpreter_builder
    builder.__class__ = Builder
    builder.options = interpreter.InterpreterOptions(debug=True, sanitize_overflow=False)
    interpreter.FunctionRewriter.ast_transformer = _Elementwise()
    vars(interpreter).update(strain_not=_not, strain_and=_and, strain_or=_or)
    scope = interpreter._patch_lang(eval("lambda: 0", {"tl": tl, "core": tl.core}))
    found = {(owner, name): getattr(owner, name) for owner, name, _ in scope._changes}
    scope.restore()
    found[tl.tensor, "__index__"] = lambda self: int(self.handle.data.item())
    for module in (tl, tl.core):
        found[module, "reduce"], found[module, "associative_scan"] = _reduce, _scan
    found[JITFunction, "__call__"] = lambda self, *a, **k: _rewritten(self.fn)(*a, **k)
    # Outside the compiler, these are empty stubs.
    for name, function in vars(cuda_libdevice).items():
        if tl.core.is_builtin(function) and hasattr(libdevice, name):
            found[libdevice, name] = functools.partial(function, _semantic=_SEMANTIC)
    return [(owner, name, value) for (owner, name), value in found.items()]


@functools.cache
def _rewritten(function: Any) -> Any:
    return interpreter.FunctionRewriter(function).rewrite_ast()


class _Elementwise(interpreter.ASTTransformer):  # type: ignore[misc]
    """In a kernel, `not`, `and` and `or` work on each element."""

    def visit_Assign(self, node: ast.Assign) -> Any:
        return super().visit_Assign(self.generic_visit(node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        self.generic_visit(node)
        return _call("strain_not", [node.operand]) if isinstance(node.op, ast.Not) else node

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        self.generic_visit(node)
        name = "strain_and" if isinstance(node.op, ast.And) else "strain_or"
        nothing = ast.arguments([], [], None, [], [], None, [])
        return functools.reduce(lambda a, b: _call(name, [a, ast.Lambda(nothing, b)]), node.values)


def _call(name: str, arguments: list[ast.expr]) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), arguments, [])


def _not(value: Any) -> Any:
    return _SEMANTIC.not_(value) if isinstance(value, tl.tensor) else not value


def _and(left: Any, right: Any) -> Any:
    if isinstance(left, tl.tensor):
        return _SEMANTIC.logical_and(left, _SEMANTIC.to_tensor(right()))
    return left and right()


def _or(left: Any, right: Any) -> Any:
    if isinstance(left, tl.tensor):
        return _SEMANTIC.logical_or(left, _SEMANTIC.to_tensor(right()))
    return left or right()


def _block(data: Any, like: Any) -> Any:
    dtype = like.dtype
    kind = tl.block_type(dtype, list(data.shape)) if data.shape else dtype
    return tl.tensor(interpreter.TensorHandle(data if data.shape else data.reshape(1), dtype), kind)


def _combine(combine: Any, inputs: Any, left: Any, right: Any) -> list[Any]:
    result = combine(*map(_block, left, inputs), *map(_block, right, inputs))
    parts = result if isinstance(result, tuple | tl.tuple) else [result]
    return [np.broadcast_to(part.handle.data, left[0].shape) for part in parts]


def _reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False, **_: Any) -> Any:
    """Half against half, where Triton's interpreter would call `combine_fn` for each element."""
    if isinstance(input, tl.tensor):
        return _reduce((input,), axis, combine_fn, keep_dims)[0]
    axis, keep_dims = tl.core._unwrap_if_constexpr(axis), tl.core._unwrap_if_constexpr(keep_dims)
    arrays = [x.handle.data for x in input]
    data = [a.ravel() if axis is None else np.moveaxis(a, axis, 0) for a in arrays]
    if combine_fn is tl.standard._sum_combine and data[0].dtype.kind in "if":
        data = [data[0].sum(0, data[0].dtype, keepdims=True)]
    while (half := len(data[0]) // 2) > 0:
        data = _combine(combine_fn, input, [d[:half] for d in data], [d[half:] for d in data])
    if keep_dims:
        data = [
            d.reshape([1] * arrays[0].ndim) if axis is None else np.moveaxis(d, 0, axis)
            for d in data
        ]
    return tuple(_block(d if keep_dims else d[0, ...], x) for d, x in zip(data, input, strict=True))


def _scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False, **_: Any) -> Any:
    if isinstance(input, tl.tensor):
        return _scan((input,), axis, combine_fn, reverse)[0]
    axis, order = tl.core._unwrap_if_constexpr(axis), slice(None, None, -1 if reverse else 1)
    data = [np.moveaxis(x.handle.data, axis, 0)[order] for x in input]
    distance = 1
    while distance < len(data[0]):
        # A block's length must stay a power of two, so the first lanes compute what is not used.
        sums = _combine(combine_fn, input, [np.roll(d, distance, 0) for d in data], data)
        data = [
            np.concatenate([d[:distance], s[distance:]]) for d, s in zip(data, sums, strict=True)
        ]
        distance *= 2
    return tuple(
        _block(np.moveaxis(d[order], 0, axis), x) for d, x in zip(data, input, strict=True)
    )
