"""Watches what a backward pass brings to the nodes that one call made, and takes from them."""

from dataclasses import dataclass
from typing import Any

import torch

Edge = tuple[str, int, int]
"""A leaf by its address, or an older node by its number and slot. Both hold in a fork too."""


def next_node_number() -> int:
    return int(torch._C._autograd._get_sequence_nr())


def edge_of(tensor: torch.Tensor) -> Edge:
    if tensor.grad_fn is None:
        return "leaf", tensor._cdata, 0
    return "node", tensor.grad_fn._sequence_nr(), tensor.output_nr


def _edge_to(node: Any, slot: int) -> Edge:
    return (
        edge_of(node.variable) if hasattr(node, "variable") else ("node", node._sequence_nr(), slot)
    )


def _add(sums: dict[Edge, torch.Tensor], edge: Edge, gradient: torch.Tensor) -> None:
    sums[edge] = sums[edge] + gradient.detach() if edge in sums else gradient.detach().clone()


@dataclass
class Autocast:
    is_enabled: bool
    dtype: torch.dtype

    @classmethod
    def now(cls) -> "Autocast":
        return cls(torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu"))

    def again(self) -> Any:
        return torch.autocast("cpu", self.dtype, self.is_enabled)


class Tap:
    def __init__(self, tensors: dict[str, torch.Tensor], first_node: int) -> None:
        """Of `tensors`, those are outputs whose nodes are no older than `first_node`."""
        self.leaving: dict[Edge, torch.Tensor] = {}
        self.edges: set[Edge] = set()
        """All on which a gradient could leave."""
        self.outside: list[Any] = []
        """The older nodes that those lead to."""
        self.is_reentrant = False
        """Whether a checkpoint hides some of them."""
        self._first = first_node
        self._arriving: dict[Edge, torch.Tensor] = {}
        self._passed: dict[Edge, torch.Tensor] = {}
        self._handles: list[Any] = []
        self._outputs: dict[Edge, str] = {}
        self._views: list[tuple[torch.Tensor, int]] = []
        pending = []
        for path, tensor in tensors.items():
            if self._is_inside(tensor.grad_fn):
                self._outputs.setdefault(edge_of(tensor), path)
                self._views += [(tensor.detach(), tensor._version)] * tensor._is_view()
                pending.append(tensor.grad_fn)
        seen = set()
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                pending += self._watch(node)

    @property
    def has_outputs(self) -> bool:
        return bool(self._outputs)

    @property
    def was_reached(self) -> bool:
        return bool(self._arriving)

    def cotangents(self) -> dict[str, torch.Tensor] | None:
        """What came from outside, by path. None if some came by a way that is not known."""
        # A write to a view gives it another node.
        if any(view._version != version for view, version in self._views):
            return None
        found = {}
        for edge, total in self._arriving.items():
            if edge in self._outputs:
                found[self._outputs[edge]] = total - self._passed.get(edge, 0)
            elif edge not in self._passed and total.any():
                return None
        return found

    def close(self) -> None:
        for handle in self._handles:
            handle.remove()

    def _is_inside(self, node: Any) -> bool:
        return (
            node is not None
            and not hasattr(node, "variable")
            and node._sequence_nr() >= self._first
        )

    def _watch(self, node: Any) -> list[Any]:
        """Returns the next nodes that are inside."""
        self.is_reentrant |= node.name() == "CheckpointFunctionBackward"
        number = node._sequence_nr()
        targets = [
            None if after is None else (_edge_to(after, slot), self._is_inside(after))
            for after, slot in node.next_functions
        ]
        for (after, _), target in zip(node.next_functions, targets, strict=True):
            if target is not None and not target[1]:
                self.edges.add(target[0])
                self.outside += [after] * (target[0][0] == "node")
        needs_everything = {edge for edge, _ in filter(None, targets)} & self._outputs.keys()

        def before(gradients: Any) -> None:
            for slot, gradient in enumerate(gradients):
                edge = ("node", number, slot)
                if gradient is not None and (edge in self._outputs or edge not in self._passed):
                    _add(self._arriving, edge, gradient)

        def after_it(gradients: Any, _: Any) -> None:
            for gradient, target in zip(gradients, targets, strict=False):
                if gradient is None or target is None:
                    continue
                edge, is_inside = target
                if not is_inside or edge in needs_everything:
                    _add(self._passed if is_inside else self.leaving, edge, gradient)
                else:
                    self._passed[edge] = _NOT_KEPT

        self._handles += [node.register_prehook(before), node.register_hook(after_it)]
        return [after for after, _ in node.next_functions if self._is_inside(after)]


_NOT_KEPT = torch.zeros((), device="cpu")
