"""Writes down the ATen calls of a function as graph text, with inputs that are to be drawn anew."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..errors import Refused
from ..language.dtypes import DTYPE_NAMES
from ..recorder.text import is_literal, literal

Shape = tuple[int, ...]
Example = tuple[Callable[..., Any], list[Shape]]
"""A function, and the shapes of its inputs."""

_PLACEMENT = ("device", "layout", "pin_memory")


@dataclass
class AtenCall:
    overload: Any
    arguments: Sequence[Any]
    keywords: dict[str, Any]
    results: list[Any]

    def text(self, name_of: Callable[[torch.Tensor], str]) -> str:
        """Without its results. Raises Refused if the language cannot hold an argument."""
        parts = [text_of(value, name_of) for value in self.arguments]
        parts += [f"{name}={text_of(value, name_of)}" for name, value in self.keywords.items()]
        operator = f"{self.overload.overloadpacket.__name__}.{self.overload._overloadname}"
        return f"{operator}({', '.join(parts)})"


class _Log(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[AtenCall] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        keywords = {name: one for name, one in (kwargs or {}).items() if name not in _PLACEMENT}
        # These two end the making of a constant.
        if func.overloadpacket.__name__ not in ("lift_fresh", "detach_"):
            self.calls.append(AtenCall(func, args, keywords, tree_leaves(result)))
        return result


@contextlib.contextmanager
def logging_calls(whole: bool = True) -> Iterator[list[AtenCall]]:
    """Composite operators are logged `whole`, or else as autograd takes them apart."""
    with torch.inference_mode(whole), _Log() as log:
        yield log.calls


def text_of(value: Any, name_of: Callable[[torch.Tensor], str] = str) -> str:
    if isinstance(value, torch.Tensor):
        return name_of(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(text_of(item, name_of) for item in value)}]"
    if not is_literal(value):
        raise Refused(f"the language cannot hold a {type(value).__name__}")
    return literal(value)


def spec_of(tensor: torch.Tensor, *keywords: str) -> str:
    return f"{DTYPE_NAMES[tensor.dtype]}({', '.join([str(list(tensor.shape)), *keywords])})"


def graph_text(
    function: Callable[..., Any], inputs: Sequence[Any], parameters: int, options: dict[str, Any]
) -> str:
    """The last `parameters` of the inputs persist. Each input is drawn from its present range."""
    with logging_calls() as calls:
        outputs = tree_leaves(function(*inputs))
    tensors = {f"x{i}": one for i, one in enumerate(inputs) if isinstance(one, torch.Tensor)}
    names = {id(tensor): name for name, tensor in tensors.items()}
    lines: list[str] = []

    def name_of(tensor: torch.Tensor) -> str:
        if id(tensor) not in names:
            names[id(tensor)] = f"c{len(lines)}"
            constant = f"tensor({text_of(tensor.tolist())}, {DTYPE_NAMES[tensor.dtype]})"
            lines.append(f"{names[id(tensor)]} = {constant}")
        return names[id(tensor)]

    for call in calls:
        text = call.text(name_of)
        results = [f"t{len(lines)}_{i}" for i in range(len(call.results))]
        names.update(zip(map(id, call.results), results, strict=True))
        lines.append(f"{', '.join(results)} = {text}" if results else text)
    lines.append(f"return {', '.join(map(name_of, outputs))}")

    arguments = list(tensors)[: len(tensors) - parameters]
    settings = ", ".join(f"{name}={text_of(value)}" for name, value in options.items())
    head = [f"options({settings})"] if options else []
    head += [f"{n} = parameter({_drawn(t)})" for n, t in tensors.items() if n not in arguments]
    body = [f"def graph({', '.join(arguments)}):", *(f"    {line}" for line in lines)]
    return "\n".join([*head, *body, f"call({', '.join(_drawn(tensors[n]) for n in arguments)})\n"])


def example_text(
    function: Callable[..., Any],
    shapes: list[Shape],
    options: dict[str, Any],
    parameters: int = 0,
    dtype: torch.dtype = torch.float32,
    trains: bool = False,
) -> str:
    # Vectors are positive, since one may be a variance or a divisor.
    inputs = [(torch.rand if len(s) == 1 else torch.randn)(s, dtype=dtype) + 0.01 for s in shapes]
    return graph_text(function, [x.requires_grad_(trains) for x in inputs], parameters, options)


def _drawn(tensor: torch.Tensor) -> str:
    keywords = [] if tensor.is_contiguous() else [f"strides={list(tensor.stride())}"]
    low, high = tensor.min().item(), tensor.max().item()
    if tensor.is_floating_point():
        keywords.append("range=[0.5, 2]" if low > 0 else "range=[-1, 1]")
    elif tensor.dtype != torch.bool:
        keywords.append(f"range=[{low}, {high}]")
    return spec_of(tensor, *keywords, *["grad=True"] * tensor.requires_grad)
