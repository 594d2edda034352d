"""Runs the Python that Inductor writes around kernels. The CPU's library stands in for CUDA's."""

import functools
import traceback
from typing import Any

import torch

from ...errors import Unsupported
from ..base import Function
from . import h100, memory

_given: list[set[int]] = []
"""For each wrapper that is running, the storages of its inputs."""


def install() -> None:
    guards: Any = torch._C._dynamo.guards
    guards._empty_strided_cuda = memory.allocate
    guards.assert_size_stride = functools.partial(_lay_out, guards.assert_size_stride)
    torch._C._cuda_getCurrentRawStream = int  # type: ignore[assignment]


def call(wrapper: Function, inputs: list[Any], constants: list[torch.Tensor]) -> Any:
    inputs.extend(constants)
    _given.append({x.untyped_storage()._cdata for x in inputs if isinstance(x, torch.Tensor)})
    try:
        with h100.present(relabels=False):
            return wrapper(inputs)
    except RuntimeError as error:
        lines = (frame.line or "" for frame in traceback.extract_tb(error.__traceback__))
        if any("torch.ops." in line or "extern_kernels." in line for line in lines):
            raise Unsupported(
                "the CPU's library refuses a call that is meant for CUDA's"
            ) from error
        raise
    finally:
        _given.pop()


def _lay_out(check: Function, tensor: torch.Tensor, size: Any, stride: Any, *rest: Any) -> Any:
    """A library's result gets the strides that Inductor expects of CUDA's."""
    if _given and tensor.untyped_storage()._cdata not in _given[-1]:
        if tensor.shape != size:
            raise Unsupported("the CPU's library gives another shape than CUDA's")
        if any(n > 1 and a != b for n, a, b in zip(size, stride, tensor.stride(), strict=True)):
            moved = torch.empty_strided(size, stride, dtype=tensor.dtype).copy_(tensor)
            tensor.set_(moved.untyped_storage(), 0, size, stride)
    return check(tensor, size, stride, *rest)
