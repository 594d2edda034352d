"""Runs operators as Inductor's front end sees them, with no tracing and no code generation.

An operator that Inductor decomposes runs as its decomposition. Any other gives eager's values in
the dtype and shape that the compiler would predict. This only picks graphs for the real compiler.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._inductor.decomposition import select_decomp_table
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map, tree_map_only


@contextlib.contextmanager
def decomposing() -> Iterator[None]:
    with enable_python_dispatcher(), _Decomposing():
        yield


class _Decomposing(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self._table = select_decomp_table()
        self._depth = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # The compiler rewrites these before it decomposes anything.
        if op._schema.is_mutable or op.is_view:
            return op(*args, **kwargs)
        if op in self._table:
            self._depth += 1
            try:
                with self:
                    result = self._table[op](*args, **kwargs)
            finally:
                self._depth -= 1
            if result is not NotImplemented:
                return result
        result = op(*args, **kwargs)
        return result if self._depth else _as_predicted(result, op, args, kwargs)


def _as_predicted(result: Any, op: Any, args: Any, kwargs: Any) -> Any:
    def convert(real: Any, fake: Any) -> Any:
        if not isinstance(real, torch.Tensor) or not isinstance(fake, torch.Tensor):
            return real
        if real.shape != fake.shape:
            return torch.zeros(fake.shape, dtype=fake.dtype)
        return real.to(fake.dtype)

    mode = FakeTensorMode()
    fake_args, fake_kwargs = tree_map_only(torch.Tensor, mode.from_tensor, (args, kwargs))
    with mode:
        predicted = op(*fake_args, **fake_kwargs)
    return tree_map(convert, result, predicted)
