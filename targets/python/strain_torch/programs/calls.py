"""What a program has compiled, and one call of it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ..backends.base import Function, Variant
from ..recorder.places import module_of


@dataclass(frozen=True)
class Origin:
    """What the report has one line for."""

    name: str
    file: str
    line: int
    site: str
    """Where it was handed to the compiler. The layers that one loop compiles have the same."""


@dataclass
class Compiled:
    origin: Origin
    run: Function
    eager: Function
    reach: Callable[[], Any]
    """Gives what the call can change, beside its arguments."""
    compile_alike: Callable[[Function], Function] | None
    """Compiles a piece, with the same back end and settings. A hand-written kernel has none."""
    backend: str
    """Empty for what Dynamo does not compile."""
    stages: Callable[[], list[Variant]] = list
    promises: dict[str, bool] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    """Those that were given to `torch.compile`. Changing them changes the next compilation."""
    obstacle: str = ""
    """Why its calls cannot be judged."""


@dataclass
class Call:
    compiled: Compiled
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def on(self, function: Function) -> Any:
        return function(*self.arguments, **self.keywords)

    def roots(self) -> Iterator[tuple[str, Any]]:
        reach = self.compiled.reach()
        names = _positional_names(self.compiled.eager)
        for position, value in enumerate(self.arguments):
            yield names[position] if position < len(names) else f"args[{position}]", value
        yield from self.keywords.items()
        yield "self", reach

    def form(self) -> Any:
        """Cheap. A call of a new form is likely to be compiled anew."""
        values = [*self.arguments, *self.keywords.values()]
        is_training = getattr(getattr(self.compiled.eager, "__self__", None), "training", None)
        modes = torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"), is_training
        return modes, *self.keywords, *map(_form_of, values)


def _positional_names(function: Any) -> list[str]:
    module = module_of(function)
    try:
        parameters = inspect.signature(function if module is None else module.forward).parameters
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]


def _form_of(value: Any) -> Any:
    if type(value) is torch.Tensor and not value.is_nested:
        return value.shape, value.dtype, value.requires_grad
    return value if type(value) in (bool, int, float, str) else type(value)
