"""Finds where a function's surroundings keep numbers, which may change between its calls."""

import inspect
import types
from collections.abc import Iterator
from typing import Any

import torch

Homes = dict[tuple[str, str], Any]
"""Numbers, by the home that `kept` names and by their own names."""


def numbers_around(model: Any) -> Homes:
    """Those in its globals, its closure and its owner, and one step into what those hold."""
    owner = model if isinstance(model, torch.nn.Module) else getattr(model, "__self__", None)
    function = inspect.unwrap(model.forward if isinstance(model, torch.nn.Module) else model)
    function = getattr(function, "__func__", function)
    found = dict(_inside(owner, "self"))
    if not isinstance(function, types.FunctionType):
        return found
    try:
        around = inspect.getclosurevars(function)
    except ValueError:  # A cell is still empty.
        return found
    for home, values in (("global", around.globals), ("closure", around.nonlocals)):
        for name, value in values.items():
            found.update({(home, name): value} if _is_number(value) else _inside(value, name))
    return found


def _is_number(value: Any) -> bool:
    return type(value) in (bool, int, float)


def _inside(holder: Any, name: str) -> Iterator[tuple[tuple[str, str], Any]]:
    if isinstance(holder, types.ModuleType):
        return
    if isinstance(holder, dict):
        places = {"dict": holder}
    elif isinstance(holder, type):
        places = {"class": dict(vars(holder))}
    else:
        places = {"instance": getattr(holder, "__dict__", {}), "class": dict(vars(type(holder)))}
    for home, values in places.items():
        yield from (((home, f"{name}.{key}"), v) for key, v in values.items() if _is_number(v))
