"""Turns the protocol's frames into tensors, and tensors into call results."""

import ctypes
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import MemoryFault
from ..protocol import Json
from .dtypes import DTYPE_NAMES, DTYPES
from .graph import Test

_LEAST_BYTES_LEFT_OUT = 1 << 16
_LIBC = ctypes.CDLL(None)


class ParameterSubclass(torch.nn.Parameter):
    """What `parameter(..., subclass=True)` is an instance of."""


@dataclass
class Frame:
    storages: list[torch.UntypedStorage]
    values: list[Any]
    contents: list[bytes]
    """What the storages held at first."""


def storage_from(data: bytes, device: str = "cpu") -> torch.UntypedStorage:
    tensor = torch.empty(len(data), dtype=torch.uint8)
    ctypes.memmove(tensor.data_ptr(), data, len(data))
    return tensor.to(device).untyped_storage()


def bytes_of(storage: torch.UntypedStorage) -> bytes:
    on_host = storage.cpu()
    return ctypes.string_at(on_host.data_ptr(), on_host.nbytes()) if on_host.nbytes() else b""


def elements_of(data: bytes, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(0, dtype=dtype).set_(storage_from(data))


def short_values(data: bytes, dtype: torch.dtype) -> list[Any]:
    """The elements, each float with the fewest digits that round back to it."""
    if dtype.is_complex:
        parts = short_values(data, dtype.to_real())
        return list(map(complex, parts[::2], parts[1::2]))
    elements = elements_of(data, dtype)
    exact: list[Any] = elements.tolist()
    if not dtype.is_floating_point or dtype == torch.float64:
        return exact
    shortest = torch.tensor(exact, dtype=torch.float64)
    for digits in range(9, 0, -1):
        rounded = torch.tensor([float(f"{x:.{digits}g}") for x in exact], dtype=torch.float64)
        shortest = rounded.where(rounded.to(dtype).double() == elements.double(), shortest)
    return shortest.tolist()


def extent(shape: Sequence[int], strides: Sequence[int], offset: int) -> int:
    """How many elements a storage needs to hold this view."""
    if 0 in shape:
        return 0
    return offset + 1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))


def is_tensor(value: Any) -> bool:
    """Whether a value of the protocol describes a tensor."""
    return isinstance(value, dict) and "dtype" in value


def load_frame(frame: Json, grads: Sequence[bool], device: str) -> Frame:
    storages = [storage_from(data, device) for data in frame["storages"]]
    users = [value["storage"] for value in frame["values"] if is_tensor(value)]
    bases: dict[int, torch.Tensor] = {}
    values: list[Any] = []
    for value, grad in zip(frame["values"], grads, strict=True):
        if is_tensor(value):
            index = value["storage"]
            tensor = torch.empty(0, dtype=DTYPES[value["dtype"]], device=device)
            if users.count(index) == 1:
                tensor.set_(storages[index], value["offset"], value["shape"], value["strides"])
            else:
                # AOTAutograd finds aliases through `_base`, so these must be real views.
                base = bases.setdefault(index, tensor.set_(storages[index]))
                tensor = base.as_strided(value["shape"], value["strides"], value["offset"])
            values.append(tensor.requires_grad_(grad))
        elif isinstance(value, dict):
            values.append(values[value["same"]] if "same" in value else float(value["float"]))
        else:
            values.append(value)
    return Frame(storages, values, frame["storages"])


def load_parameters(test: Test, device: str) -> Frame:
    declared = test.graph.parameters
    frame = load_frame(test.parameters, [parameter.grad for parameter in declared], device)
    for position, parameter in enumerate(declared):
        if not parameter.is_buffer:
            kind = ParameterSubclass if parameter.is_subclass else torch.nn.Parameter
            frame.values[position] = kind(frame.values[position], parameter.grad)
    return frame


def cotangent(output: torch.Tensor, position: int, call: int) -> torch.Tensor:
    """The gradient that docs/reference/language.md feeds to an output."""
    index = torch.arange(output.numel(), device=output.device)
    values = ((7 * index + 3 * position + 5 * call) % 23 - 11.5) / 8
    return values.to(output.dtype).view(output.shape)


def _is_large_and_holds(storage: Any, content: bytes) -> bool:
    if storage.nbytes() != len(content) or len(content) < _LEAST_BYTES_LEFT_OUT:
        return False
    on_host = storage.cpu()
    address, size = ctypes.c_void_p(on_host.data_ptr()), ctypes.c_size_t(len(content))
    return bool(_LIBC.memcmp(address, content, size) == 0)


class ResultWriter:
    """Describes values, numbering their storages after those that the call was given."""

    def __init__(self, *given: Frame) -> None:
        self._storages = [storage for frame in given for storage in frame.storages]
        self._contents = [content for frame in given for content in frame.contents]
        self._indices = {storage._cdata: index for index, storage in enumerate(self._storages)}

    def storages(self) -> list[bytes | None]:
        """None stands for a large one that is as it was given."""
        pairs = zip(
            self._storages, itertools.chain(self._contents, itertools.repeat(b"")), strict=False
        )
        return [None if _is_large_and_holds(*pair) else bytes_of(pair[0]) for pair in pairs]

    def describe(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return self._describe_tensor(value)
        if isinstance(value, float):
            return {"float": repr(value)}
        if value is None or isinstance(value, int):
            return value
        raise TypeError(f"a result is a {type(value).__name__}")

    def _describe_tensor(self, tensor: torch.Tensor) -> Json:
        if tensor.dtype not in DTYPE_NAMES or tensor.layout != torch.strided:
            raise TypeError(f"a result is a tensor of {tensor.dtype} and {tensor.layout}")
        if tensor._is_zerotensor() or tensor.is_neg() or tensor.is_conj():
            # The storage of such a tensor does not hold its values.
            tensor = torch.empty_like(tensor).copy_(tensor.detach())
        storage = tensor.untyped_storage()
        shape, strides, offset = tensor.shape, tensor.stride(), int(tensor.storage_offset())
        needed = extent(shape, strides, offset) * tensor.element_size()
        if needed > storage.nbytes() or offset < 0 or any(step < 0 for step in strides):
            raise MemoryFault(
                "a result reaches outside its storage",
                f"shape {list(shape)}, strides {list(strides)} and offset {offset} "
                f"need {needed} bytes, and it has {storage.nbytes()}",
            )
        if storage._cdata not in self._indices:
            self._indices[storage._cdata] = len(self._storages)
            self._storages.append(storage)
        return {
            "dtype": DTYPE_NAMES[tensor.dtype],
            "shape": list(shape),
            "strides": list(strides),
            "offset": offset,
            "storage": self._indices[storage._cdata],
        }
