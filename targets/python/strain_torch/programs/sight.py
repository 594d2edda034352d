"""What a call left behind, in a form that can be sent and compared."""

import ctypes
import zlib
from dataclasses import dataclass, field
from typing import Any

import torch

from ..language import tensors
from ..language.dtypes import is_basic
from ..protocol import Json
from .state import State


@dataclass
class Sight:
    values: dict[str, str] = field(default_factory=dict)
    """As State.values."""
    digests: dict[str, Any] = field(default_factory=dict)
    """For each tensor of the state."""
    sharing: dict[str, str] = field(default_factory=dict)
    """For each tensor of the result, with which of the state it shares a storage."""
    call_result: Json = field(default_factory=dict)
    """The protocol's. Its outputs are the tensors that were asked for, or None."""
    random_state: int = 0
    objects: dict[str, str] = field(default_factory=dict)
    """For each tensor of the result, the first path to that very object."""


def sight_of(state: State, result: State, wanted: list[str]) -> Sight:
    everything = {**state.tensors, **result.tensors}
    firsts = {id(tensor): path for path, tensor in reversed(result.tensors.items())}
    writer = tensors.ResultWriter()
    with torch._C.DisableTorchFunction():
        outputs = [everything.get(path) for path in wanted]
        described = [None if one is None else writer.describe(as_plain(one)) for one in outputs]
        return Sight(
            {**state.values, **result.values},
            digests_of(state),
            _sharing(state, result),
            {"inputs": [], "outputs": described, "storages": writer.storages()},
            zlib.crc32(tensors.bytes_of(torch.get_rng_state().untyped_storage())),
            {path: firsts[id(tensor)] for path, tensor in result.tensors.items()},
        )


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether the graph language can hold it."""
    return (
        is_basic(tensor.dtype)
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor._is_zerotensor() or tensor.is_neg())
    )


def as_plain(tensor: torch.Tensor) -> torch.Tensor:
    """Its values, in a tensor that the graph language can hold."""
    if is_plain(tensor):
        return tensor
    tensor = tensor.detach()
    if tensor.is_nested:
        tensor = tensor.to_padded_tensor(0.0)
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    tensor = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device).copy_(tensor)
    if tensor.is_complex():
        return torch.view_as_real(tensor)
    if is_basic(tensor.dtype):
        return tensor
    return tensor.to(torch.bfloat16 if tensor.is_floating_point() else torch.int64)


def digests_of(state: State) -> dict[str, Any]:
    by_range: dict[tuple[int, int], int] = {}
    digests = {}
    with torch._C.DisableTorchFunction():
        for path, given in state.tensors.items():
            tensor = as_plain(given)
            place = (tensor.data_ptr(), tensor.itemsize * _span(tensor))
            if tensor is not given or place not in by_range:
                by_range[place] = zlib.crc32((ctypes.c_char * place[1]).from_address(place[0]))
            digests[path] = (str(given.dtype), tensor.shape, tensor.stride(), by_range[place])
    return digests


def _span(tensor: torch.Tensor) -> int:
    room = tensor.untyped_storage().nbytes() // tensor.itemsize - int(tensor.storage_offset())
    return max(0, min(room, tensors.extent(tensor.shape, tensor.stride(), 0)))


def _sharing(state: State, result: State) -> dict[str, str]:
    def places(found: State) -> dict[str, tuple[int, int]]:
        return {
            path: (tensor.untyped_storage()._cdata, tensor.data_ptr())
            for path, tensor in found.tensors.items()
            if is_plain(tensor) and tensor.numel() > 0 and not path.endswith("._base")
        }

    owners = {storage: (path, start) for path, (storage, start) in reversed(places(state).items())}
    return {
        path: f"shares storage with {owner[0]}, {start - owner[1]} bytes from it"
        for path, (storage, start) in places(result).items()
        if (owner := owners.get(storage))
    }
