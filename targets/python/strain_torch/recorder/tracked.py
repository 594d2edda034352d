"""Numbers that remember how they came from sizes and scalar arguments.

They are real `int`s and `float`s, so any code takes them. Arithmetic that the graph language lacks
gives a plain number.
"""

import operator
from collections.abc import Callable
from typing import Any

from .trace import Formula, Variable


class Tracked:
    origin: Variable | Formula

    def __neg__(self) -> Any:
        return track(-plain(self), Formula("neg", (self.origin,)))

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


def sym_int(value: Any) -> int:
    """`torch.sym_int`, which keeps the origin of an integer, or of a size times a whole float."""
    match getattr(value, "origin", None):
        case Formula("mul", (Formula("size") as size, float(factor))) if factor.is_integer():
            value = track(int(value), Formula("mul", (size, int(factor))))
    return value if isinstance(value, TrackedInt) else int(value)


def _arithmetic(op: str, reflected: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        origins = tuple(getattr(operand, "origin", plain(operand)) for operand in operands)
        return track(getattr(operator, op)(*map(plain, operands)), Formula(op, origins))

    return method


for _op in ("add", "sub", "mul", "floordiv"):
    setattr(Tracked, f"__{_op}__", _arithmetic(_op, reflected=False))
    setattr(Tracked, f"__r{_op}__", _arithmetic(_op, reflected=True))
