"""Autocast and the gradient modes, as the `with` blocks of the graph language."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from ..language.dtypes import DTYPE_NAMES


@dataclass(frozen=True)
class Modes:
    autocast: torch.dtype | None
    """On the CPU. A GPU's has other rules, so its casts are recorded as operators."""
    grad: bool
    inference: bool

    @classmethod
    def now(cls) -> "Modes":
        autocast = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
        return cls(autocast, torch.is_grad_enabled(), torch.is_inference_mode_enabled())

    def contexts_within(self, outer: "Modes") -> tuple[str, ...]:
        contexts = []
        if self.inference and not outer.inference:
            contexts.append("inference_mode()")
        elif outer.grad and not self.grad:
            contexts.append("no_grad()")
        if self.autocast != outer.autocast:
            contexts.append(f"autocast({self.autocast and DTYPE_NAMES[self.autocast]})")
        return tuple(contexts)


@contextlib.contextmanager
def autocast_switched(is_on: bool) -> Iterator[None]:
    """Unlike `torch.autocast`, it keeps the dtype and the cache of casts."""
    was_on = torch.is_autocast_enabled("cpu")
    torch.set_autocast_enabled("cpu", is_on)
    try:
        yield
    finally:
        torch.set_autocast_enabled("cpu", was_on)
