"""The option `threads`: a count, or one to compile with and another for what comes after."""

import os
from typing import Any

import torch

from ..errors import Refused
from ..language.graph import Test

_MOST = 256


def shares() -> dict[str, float]:
    """Small loops are shared among threads only with the setting."""
    too_many = min((os.cpu_count() or 1) + 3, _MOST)
    counts = {"2": 0.04, "3": 0.06, str(too_many): 0.03, "[1, 3]": 0.02, "[3, 2]": 0.02}
    return {f"threads={count}, cpp__min_chunk_size=1": share for count, share in counts.items()}


def counts_of(test: Test) -> tuple[int, int]:
    given = test.graph.options.get("threads", 1)
    counts = given if isinstance(given, list) else [given, given]
    if len(counts) != 2 or not all(type(n) is int and 1 <= n <= _MOST for n in counts):
        raise Refused(f"threads must be from 1 to {_MOST}, or a list of two such counts")
    return counts[0], counts[1]


def on_threads(function: Any, first: int, later: int) -> Any:
    """The first call compiles and runs on `first` threads, and all that follows on `later`."""
    torch.set_num_threads(first)

    def call(*arguments: Any) -> Any:
        results = function(*arguments)
        torch.set_num_threads(later)
        return results

    return call
