"""Numbers that remember how they came from sizes and scalar arguments.

They are real `int`s and `float`s, so any code takes them. Arithmetic that the graph language lacks
gives a plain number.
"""

import builtins
import contextlib
import functools
import math
import operator
from collections.abc import Callable
from typing import Any
from unittest import mock

from .trace import Formula, Variable

_MATH = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "atan", "tanh")


class Tracked:
    origin: Variable | Formula

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class TrackedInt(Tracked, int):
    def __trunc__(self) -> int:
        return self

    __floor__ = __ceil__ = __trunc__


class TrackedFloat(Tracked, float):
    pass


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def track(value: Any, origin: Variable | Formula) -> Any:
    if not is_number(value):
        return value
    tracked = TrackedInt(value) if isinstance(value, int) else TrackedFloat(value)
    tracked.origin = origin
    return tracked


def plain(value: Any) -> Any:
    if not is_number(value):
        return value
    return int.__int__(value) if isinstance(value, int) else float.__float__(value)


def sym_int(value: Any) -> Any:
    """`torch.sym_int`, which keeps the origin of an integer, or of a size times a whole float."""
    match getattr(value, "origin", None):
        case Formula("mul", (Formula("size") as size, float(factor))) if factor.is_integer():
            value = track(int(value), Formula("mul", (size, int(factor))))
    if isinstance(value, TrackedFloat):
        return track(int(value), Formula("python.int", (value.origin,)))
    return value if isinstance(value, TrackedInt) else int(value)


def _tracking(op: str, function: Callable[..., Any], counts: tuple[int, ...]) -> Callable[..., Any]:
    """`function`, whose result has an origin if it gets that many numbers and one of them has."""

    def call(*operands: Any, **keywords: Any) -> Any:
        are_numbers = len(operands) in counts and all(isinstance(x, int | float) for x in operands)
        if keywords or not are_numbers or not any(isinstance(x, Tracked) for x in operands):
            return function(*operands, **keywords)
        origins = tuple(getattr(operand, "origin", plain(operand)) for operand in operands)
        return track(function(*map(plain, operands)), Formula(op, origins))

    return call


def _operator(op: str, is_reflected: bool) -> Callable[[Any, Any], Any]:
    function = _tracking(op, getattr(operator, op.removeprefix("python.")), (2,))

    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        return function(other, self) if is_reflected else function(self, other)

    return method


def track_functions(stack: contextlib.ExitStack) -> None:
    """Those that ask their operands nothing."""
    patches = [(builtins, "python", name, 2) for name in ("min", "max")]
    patches += [(math, "math", "pow", 2), *((math, "math", name, 1) for name in _MATH)]
    for module, space, name, count in patches:
        original = getattr(module, name)
        tracking = functools.wraps(original)(_tracking(f"{space}.{name}", original, (count,)))
        stack.enter_context(mock.patch.object(module, name, tracking))


for _op in ("add", "sub", "mul", "floordiv", "python.truediv", "python.mod", "python.pow"):
    for _prefix in ("", "r"):
        setattr(
            Tracked, f"__{_prefix}{_op.removeprefix('python.')}__", _operator(_op, bool(_prefix))
        )
for _op, _function in {
    "neg": operator.neg,
    "python.abs": abs,
    "python.round": round,
    "math.floor": math.floor,
    "math.ceil": math.ceil,
    "math.trunc": math.trunc,
}.items():
    setattr(Tracked, f"__{_op.rpartition('.')[2]}__", _tracking(_op, _function, (1, 2)))  # type: ignore[arg-type]
