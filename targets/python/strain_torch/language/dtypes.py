"""The language's dtypes, by the names that graphs and the protocol have for them."""

import torch

BASIC_DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
_IN_SAFETENSORS = {
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "complex64": "C64",
    "complex128": "C128",
}
DTYPES = {**BASIC_DTYPES, **{name: getattr(torch, name) for name in _IN_SAFETENSORS}}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def is_basic(dtype: object) -> bool:
    return dtype in BASIC_DTYPES.values()


def safetensors_name(dtype: torch.dtype) -> str:
    return _IN_SAFETENSORS.get(DTYPE_NAMES[dtype], DTYPE_NAMES[dtype].upper())
