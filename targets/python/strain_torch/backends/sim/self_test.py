"""Proves the simulation on kernels that are known to be right, and on ones known to be wrong."""

import torch
import triton
import triton.language as tl

from ...errors import Broken, Failed, Unsupported
from . import memory
from .interpreter import interpret

_LENGTH, _BLOCKS = 13, 2
_MISTAKES = {
    "none": None,
    "load mask": "out-of-bounds read",
    "store mask": "out-of-bounds write",
    "one place": "race between blocks",
    "accumulates": "read of unwritten memory",
}


@triton.jit  # type: ignore[untyped-decorator]
def _centred_square(x, y, length, mistake: tl.constexpr):  # type: ignore[no-untyped-def]
    lanes = tl.arange(0, 8)
    at = tl.program_id(0) * 8 + lanes
    values = tl.load(x + at, at < (16 if mistake == "load mask" else length), other=0)
    wide = (values * values).to(tl.float32)
    if mistake == "accumulates":
        wide += tl.load(y + at, at < length)
    place = lanes if mistake == "one place" else at
    tl.store(y + place, wide - tl.sum(wide), at < (16 if mistake == "store mask" else length))


def prove_simulation() -> None:
    """Raises Broken unless each kernel gets its verdict."""
    x = torch.linspace(-2, 3, _LENGTH).bfloat16()
    expected = torch.cat([part - part.sum() for part in (x * x).float().split(8)])
    types = {"x": "*bf16", "y": "*fp32", "length": "i32"}
    for mistake, fault in _MISTAKES.items():
        y = memory.allocate((_LENGTH,), (1,), torch.float32)
        arguments = {"x": x, "y": y, "length": _LENGTH, "mistake": mistake}
        try:
            interpret(_centred_square, arguments, types, [_BLOCKS], is_rehearsal=False)
            seen = None if torch.allclose(y, expected) else "wrong values"
        except (Failed, Unsupported) as error:
            seen = f"{error}: {error.__cause__}" if error.__cause__ else str(error)
        if seen != fault:
            raise Broken(
                f"the simulation fails its self-test with Triton {triton.__version__}: "
                f"it should see {fault or 'nothing wrong'}, and sees {seen or 'nothing wrong'}"
            )
