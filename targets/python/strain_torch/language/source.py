"""Generates a graph's Python function.

Only checked names and the `repr` of literals reach the source, so a graph stays data.
"""

import linecache
import math
import sys
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .blocks import as_tuple, indented
from .graph import Graph
from .writer import Spelling, Writer

_MODULE_NAME = "strain_graph"


@dataclass
class Generated:
    function: Callable[..., Any]
    """It returns a tuple."""
    keep: Callable[..., None]
    """Takes a call's arguments, and puts those that are kept elsewhere in their places."""


def function_source(
    graph: Graph, device: str, as_method: bool, spelling: Spelling | None = None
) -> str:
    """Defines `forward`. With a `spelling`, it leaves autocast and keeping values to its caller."""
    writer = Writer(graph, device, spelling or Spelling(), has_caller=spelling is not None)
    body = writer.body(lambda names: f"return {as_tuple(names)}")
    header = f"def forward({', '.join(['self'] * as_method + graph.inputs)}):"
    return "\n\n\n".join([*writer.definitions, "\n".join(indented(header, body))]) + "\n"


def generate(
    graph: Graph,
    parameters: Sequence[torch.Tensor],
    device: str,
    as_module: bool = False,
    spelling: Spelling | None = None,
) -> Generated:
    """The graph as a new function, or as a module if it has parameters or `as_module` is set."""
    as_module = as_module or bool(parameters)
    text = function_source(graph, device, as_module, spelling)
    # Compilers look a function's module and source up by name.
    filename = f"<{_MODULE_NAME}>"
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace = sys.modules[_MODULE_NAME] = types.ModuleType(_MODULE_NAME)
    vars(namespace).update(torch=torch, math=math, F=torch.nn.functional, _keep=lambda *_: None)
    exec(compile(text, filename, "exec"), vars(namespace))
    if not as_module:
        return Generated(namespace.forward, namespace._keep)

    members = {"forward": namespace.forward, "__module__": _MODULE_NAME}
    module: torch.nn.Module = type("Model", (torch.nn.Module,), members)()
    for parameter, tensor in zip(graph.parameters, parameters, strict=True):
        if parameter.is_buffer:
            module.register_buffer(parameter.name, tensor)
        else:
            setattr(module, parameter.name, tensor)
    return Generated(module, namespace._keep)


def instantiate(
    graph: Graph, parameters: Sequence[torch.Tensor], device: str, as_module: bool = False
) -> Callable[..., Any]:
    """In the plain form, which needs nothing of its caller."""
    return generate(graph, parameters, device, as_module).function
