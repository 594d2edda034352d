"""Literals of the graph language, and the safetensors file that holds a graph's large tensors."""

import ctypes
import json
import struct
from pathlib import Path
from typing import Any

import torch

from ..language.dtypes import DTYPE_NAMES, is_basic, safetensors_name

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def quoted(text: str) -> str:
    return '"' + "".join(_ESCAPES.get(character, character) for character in text) + '"'


def is_literal(value: Any) -> bool:
    """A tensor counts, since it has a name."""
    kinds = int | float | str | torch.Tensor | torch.memory_format | torch.layout | torch.device
    return value is None or isinstance(value, kinds) or is_basic(value)


def literal(value: Any) -> str:
    if isinstance(value, torch.dtype):
        return DTYPE_NAMES[value]
    if isinstance(value, torch.memory_format | torch.layout | torch.device):
        return quoted(str(value).removeprefix("torch."))
    return quoted(value) if isinstance(value, str) else repr(value)


def write_safetensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    header, offset = {}, 0
    for key, tensor in tensors.items():
        span = [offset, offset := offset + tensor.nbytes]
        dtype = safetensors_name(tensor.dtype)
        header[key] = {"dtype": dtype, "shape": list(tensor.shape), "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for tensor in tensors.values():
            dense = tensor.contiguous()
            file.write((ctypes.c_char * dense.nbytes).from_address(dense.data_ptr()))
