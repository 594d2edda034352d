"""What one call of the user's function did."""

from dataclasses import dataclass, field
from typing import Any

import torch

from ..language.dtypes import DTYPE_NAMES
from ..language.tensors import bytes_of, elements_of
from .homes import Homes
from .places import Place, Places


@dataclass(frozen=True)
class Variable:
    """An argument by position, a result by its number, or a captured tensor by address."""

    kind: str
    index: int


@dataclass(frozen=True)
class Formula:
    """A built-in of the graph language, applied to variables, numbers and other formulas."""

    op: str
    operands: tuple[Any, ...]


@dataclass(frozen=True)
class Number:
    """A number that an operator got, and where it came from if that is known."""

    value: Any
    origin: Variable | Formula | None = None


@dataclass
class Step:
    op: str
    """With its overload, unless it is a built-in."""
    arguments: list[Any]
    keywords: dict[str, Any]
    results: list[Variable | None]
    place: Place | None = None
    blocks: list["Body"] = field(default_factory=list)
    contexts: tuple[str, ...] = ()
    """As they are written after `with`."""
    draws: bool = False
    """It has drawn random numbers."""


@dataclass
class Body:
    """A block. A variable from around it that is also a parameter gets a new name within it."""

    parameters: list[Any]
    steps: list[Step]
    results: list[Variable | None]


@dataclass
class Snapshot:
    """A tensor as it was before the call."""

    tensor: torch.Tensor
    """Held so that no other tensor takes its address."""
    storage: int
    shape: list[int]
    strides: list[int]
    offset: int
    grad: bool
    data: bytes
    """The elements, row-major."""
    version: int = 0

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Snapshot":
        copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())
        return cls(
            tensor,
            tensor.untyped_storage()._cdata,
            list(tensor.shape),
            list(tensor.stride()),
            int(tensor.storage_offset()),
            tensor.requires_grad,
            bytes_of(copy.untyped_storage()),
            0 if tensor.is_inference() else tensor._version,
        )

    def values(self) -> torch.Tensor:
        return elements_of(self.data, self.tensor.dtype).view(self.shape)


@dataclass
class Trace:
    names: list[str] = field(default_factory=list)
    arguments: list[Any] = field(default_factory=list)
    """Snapshots, numbers, None, or the Variable of an earlier argument."""
    steps: list[Step] = field(default_factory=list)
    outputs: list[Variable] = field(default_factory=list)
    grad_enabled: bool = True
    autocast: torch.dtype | None = None
    """The caller's."""
    homes: Homes = field(default_factory=dict)
    writes: bool = False
    custom_gradient: str = ""
    """The name of a `torch.autograd.Function` of which only the forward pass is among the steps."""


@dataclass
class Recording:
    """All calls of one compiled function."""

    options: dict[str, Any]
    traces: list[Trace] = field(default_factory=list)
    definition: tuple[str, str, int] = ("", "", 0)
    """The function's name, file and line."""
    captured: dict[Variable, Snapshot] = field(default_factory=dict)
    captured_names: dict[Variable, str] = field(default_factory=dict)
    places: Places = field(default_factory=Places)
    ran_backward: bool = False
    problems: list[str] = field(default_factory=list)
    """What the language cannot hold. Not raised at once, since the script might catch it."""
    dropped: list[str] = field(default_factory=list)
    """What the function does, and its graph does not."""


def captured_variable(tensor: torch.Tensor) -> Variable:
    return Variable("captured", tensor._cdata)


def unrepresentable(tensor: torch.Tensor) -> str | None:
    """Why the language cannot hold this tensor."""
    if tensor.dtype not in DTYPE_NAMES:
        return f"tensors of {tensor.dtype}"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "sparse and nested tensors"
    if tensor.is_meta:
        return "tensors on the meta device"
    if type(tensor) is not torch.Tensor and not issubclass(type(tensor), torch.nn.Parameter):
        return f"the tensor subclass {type(tensor).__name__}"
    return None
