"""Spells a frame's tensors as Python source."""

import base64
import math
import textwrap
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..language import tensors
from ..language.dtypes import DTYPES
from ..language.expressions import literal
from ..protocol import Json

_MAX_LISTED = 256
_MAX_LISTED_IF_RANDOM = 8
_WIDTH = 84

UNPACK = """\
def unpack(text, dtype):
    data = bytearray(zlib.decompress(base64.b64decode(text)))
    return torch.frombuffer(data, dtype=dtype).clone()"""


@dataclass
class InputSpeller:
    device: str
    random: bool
    """Draw larger float tensors instead of listing them."""
    cast: bool
    """Pass each float storage through `cast`, which the float64 run sets."""

    def assignments(self, frame: Json, names: Sequence[str], grads: Sequence[bool]) -> list[str]:
        """Statements that give each name its value."""
        lines = []
        users = [value["storage"] for value in frame["values"] if tensors.is_tensor(value)]
        bases: dict[int, str] = {}
        for name, value, grad in zip(names, frame["values"], grads, strict=True):
            if not tensors.is_tensor(value):
                lines.append(f"{name} = {_other_value(value, names)}")
                continue
            index, dtype = value["storage"], DTYPES[value["dtype"]]
            data = frame["storages"][index]
            order = _dense_order(value, len(data) // dtype.itemsize)
            if users.count(index) == 1 and order is not None:
                text = self._dense(data, dtype, [value["shape"][d] for d in order])
                if order != sorted(order):
                    text += f".permute({', '.join(str(order.index(d)) for d in sorted(order))})"
            else:
                if index not in bases:
                    bases[index] = f"_storage{index}"
                    whole = self._dense(data, dtype, [len(data) // dtype.itemsize])
                    lines.append(f"{bases[index]} = {whole}")
                offset = f", {value['offset']}" if value["offset"] else ""
                text = f"{bases[index]}.as_strided({value['shape']}, {value['strides']}{offset})"
            lines.append(f"{name} = {text}{'.requires_grad_()' if grad else ''}")
        return lines

    def _dense(self, data: bytes, dtype: torch.dtype, shape: list[int]) -> str:
        text = self._on_host(data, dtype, shape)
        if self.device != "cpu":
            text += f".to({self.device!r})"
        return f"_cast({text})" if self.cast and dtype.is_floating_point else text

    def _on_host(self, data: bytes, dtype: torch.dtype, shape: list[int]) -> str:
        elements = tensors.elements_of(data, dtype)
        count = elements.numel()
        typed = "" if dtype == torch.float32 else f", dtype={dtype}"
        if count == 0 or (count > 1 and not any(data)):
            return f"torch.zeros({shape}{typed})"
        if count > 1 and data == data[: dtype.itemsize] * count:
            (value,) = tensors.short_values(data[: dtype.itemsize], dtype)
            return f"torch.full({shape}, {literal(value)}{typed})"
        if (
            self.random
            and dtype.is_floating_point
            and dtype.itemsize > 1
            and count > _MAX_LISTED_IF_RANDOM
        ):
            return f"torch.randn({', '.join(map(str, shape))}{typed})"
        if count <= _MAX_LISTED:
            nested = literal(_nest(tensors.short_values(data, dtype), shape))
            return f"torch.tensor({_wrapped(nested, '')}{typed})"
        packed = _wrapped(base64.b64encode(zlib.compress(data, 9)).decode(), '"')
        return f"unpack({packed}, {dtype})" + (f".view({shape}).clone()" if len(shape) != 1 else "")


def _other_value(value: Any, names: Sequence[str]) -> str:
    if not isinstance(value, dict):
        return literal(value)
    return str(names[value["same"]]) if "same" in value else literal(float(value["float"]))


def _dense_order(view: Json, storage_elements: int) -> list[int] | None:
    """The dimensions from outermost to innermost, if the view is a permutation of its storage."""
    shape, strides = view["shape"], view["strides"]
    order = sorted(range(len(shape)), key=lambda d: (-strides[d], shape[d] <= 1))
    dense = [math.prod(max(shape[e], 1) for e in order[i + 1 :]) for i in range(len(order))]
    fills = view["offset"] == 0 and math.prod(shape) == storage_elements
    return order if fills and dense == [strides[d] for d in order] else None


def _nest(values: list[Any], shape: list[int]) -> Any:
    if not shape:
        return values[0]
    size = len(values) // shape[0]
    return [_nest(values[i * size : (i + 1) * size], shape[1:]) for i in range(shape[0])]


def _wrapped(text: str, quote: str) -> str:
    lines = textwrap.wrap(text, _WIDTH, break_on_hyphens=False)
    if len(lines) == 1:
        return f"{quote}{text}{quote}"
    return "".join(f"\n    {quote}{line}{quote}" for line in lines)
