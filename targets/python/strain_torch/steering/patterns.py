"""Graphs that make Inductor's patterns fire, from the examples in the release under test."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._inductor import pattern_matcher
from torch._inductor.fx_passes import freezing_patterns

from .tracing import graph_text

# Some examples have a thousand times the elements that a match needs.
_LONGEST = 16


def register_all() -> None:
    """Inductor registers most patterns only when a graph first needs them."""
    torch.compile(torch.mm)(torch.ones(2, 2), torch.ones(2, 2))
    freezing_patterns.lazy_init()


def graphs() -> Iterator[str]:
    register_all()
    for known in pattern_matcher._known_precompiled_patterns:
        # An example need only be traced, so eager may refuse it.
        with contextlib.suppress(Exception):
            yield _graph_of(known)


def _graph_of(known: Any) -> str:
    trains = known.trace_fn is pattern_matcher.joint_fwd_bwd
    inputs = [_real(example, trains) for example in known.example_inputs]
    scalars = known.scalar_workaround or {}
    options = {"seed": 1} if "dropout_p" in scalars else {}
    return graph_text(lambda *given: known.search_fn(*given, **scalars), inputs, 0, options)


def _real(example: Any, trains: bool) -> Any:
    if not isinstance(example, torch.Tensor):
        return example
    # It stands for a number, such as attention's scale.
    if example.dim() == 0:
        return 2.0
    shape = [min(length, _LONGEST) for length in example.shape]
    tensor = torch.empty_strided(shape, example.stride(), dtype=example.dtype)
    tensor = torch.empty_like(tensor).copy_(torch.randn(shape))
    return tensor.requires_grad_(trains and example.requires_grad)
