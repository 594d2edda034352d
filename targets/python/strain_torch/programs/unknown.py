"""How much an operator that the reference lacks magnifies the errors of its operands."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .sight import as_plain

USUAL_SLOPE = 4.0
"""For what cannot be measured."""

Slope = Callable[[], float]


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


class Trial:
    """The same call on slightly moved operands.

    It is made before the real call, and run after the whole trace, so that it changes nothing.
    """

    def __init__(self, operator: Any, call: Any, written: list[torch.Tensor]) -> None:
        self._operator = operator
        self._nudge = 0.0
        self._noise = torch.Generator().manual_seed(1)
        self._random_state = torch.get_rng_state()
        self._written: list[torch.Tensor] = []
        self._results: list[torch.Tensor] | None = None

        def moved(tensor: torch.Tensor) -> torch.Tensor:
            copy = self._moved(tensor)
            self._written += [copy for other in written if other is tensor][:1]
            return copy

        self._call = pytree.tree_map_only(torch.Tensor, moved, call)

    def slope(self, position: int, real: torch.Tensor) -> Slope:
        """`real` is at that position among the real call's results, and then what it wrote."""
        real = as_plain(real).clone()

        def measure() -> float:
            try:
                if self._results is None:
                    torch.set_rng_state(self._random_state)
                    results = self._operator(*self._call[0], **self._call[1])
                    self._results = tensors_in(results) + self._written
                return self._compare(as_plain(self._results[position]), real)
            except Exception:
                return USUAL_SLOPE

        return measure

    def _moved(self, tensor: torch.Tensor) -> torch.Tensor:
        is_inexact = tensor.is_floating_point() or tensor.is_complex()
        if not is_inexact or tensor.itemsize == 1 or tensor.layout != torch.strided:
            return tensor.clone()
        epsilon = torch.finfo(tensor.dtype).eps
        nudge = epsilon * (2 if tensor.itemsize == 2 else 32)
        self._nudge = max(self._nudge, nudge)
        signs = torch.randint(2, tensor.shape, generator=self._noise) * 2 - 1
        return tensor.clone().add_(tensor * signs, alpha=nudge)

    def _compare(self, moved: torch.Tensor, real: torch.Tensor) -> float:
        if not real.is_floating_point():
            return float(not torch.equal(moved, real))
        if real.numel() == 0 or self._nudge == 0:
            return 1.0
        wide = real.double().nan_to_num(0, 0, 0)
        size = wide.abs() + wide.square().mean().sqrt()
        change = ((moved.double() - wide).abs() / size).nan_to_num(0, 0, 0).max().item()
        return max(1.0, change / self._nudge)
