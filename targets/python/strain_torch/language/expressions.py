"""One statement as a Python expression, in which an operator is its `torch.ops.aten` overload."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import Refused, Unsupported
from .graph import Name, Statement

_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "floordiv": "//",
    "truediv": "/",
    "mod": "%",
    "pow": "**",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}
_PYTHONS_OWN = ("abs", "float", "int", "max", "min", "round")
_MEMORY_FORMATS = {
    "contiguous": torch.contiguous_format,
    "contiguous_format": torch.contiguous_format,
    "preserve": torch.preserve_format,
    "preserve_format": torch.preserve_format,
    "channels_last": torch.channels_last,
    "channels_last_3d": torch.channels_last_3d,
}

Spell = Callable[[str], str]
"""Gives the expression that stands for a variable."""


@dataclass
class Operation:
    """An ATen statement whose strings have become the objects that its schema asks for."""

    overload: Any
    arguments: list[Any]
    keywords: dict[str, Any]


def literal(value: Any, spell: Spell = str) -> str:
    if isinstance(value, Name):
        return spell(value.text)
    if isinstance(value, list):
        return f"[{', '.join(literal(item, spell) for item in value)}]"
    if isinstance(value, float) and not math.isfinite(value):
        return "torch.nan" if math.isnan(value) else "torch.inf" if value > 0 else "-torch.inf"
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, torch.device):
        return f"torch.device({value.type!r})"
    return repr(value)


def argument_list(arguments: Sequence[Any], keywords: dict[str, Any], spell: Spell = str) -> str:
    parts = [literal(argument, spell) for argument in arguments]
    parts += [f"{name}={literal(value, spell)}" for name, value in keywords.items()]
    return ", ".join(parts)


def bind(statement: Statement, device: str) -> Operation:
    packet = getattr(torch.ops.aten, statement.op, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket) or (
        statement.overload not in packet.overloads()
    ):
        raise Unsupported(f"this release has no {statement.op}.{statement.overload}")
    overload = getattr(packet, statement.overload)
    formals = {formal.name: formal for formal in overload._schema.arguments}
    if len(statement.arguments) > len(formals) or not statement.keywords.keys() <= formals.keys():
        raise Unsupported(f"{statement.op} has other arguments in this release")

    arguments = []
    given = dict(statement.keywords)
    for formal, value in zip(formals.values(), statement.arguments, strict=False):
        if formal.kwarg_only:
            given[formal.name] = value
        else:
            arguments.append(_convert(value, formal, device))
    keywords = {name: _convert(value, formals[name], device) for name, value in given.items()}
    if device != "cpu" and "device" in formals and formals["device"].kwarg_only:
        keywords["device"] = torch.device(device)
    return Operation(overload, arguments, keywords)


def _convert(value: Any, formal: Any, device: str) -> Any:
    if not isinstance(value, str):
        return value
    kind = str(formal.real_type)
    if "Device" in kind:
        return torch.device(device)
    if "Layout" in kind and value == "strided":
        return torch.strided
    return _MEMORY_FORMATS.get(value, value) if "MemoryFormat" in kind else value


def gives_list_of_one(statement: Statement, device: str) -> bool:
    """Whether the statement's only result must be unpacked from a list."""
    if not statement.overload or len(statement.results) != 1:
        return False
    returns = bind(statement, device).overload._schema.returns
    return len(returns) == 1 and isinstance(returns[0].type, torch.ListType)


def plain_expression(statement: Statement, device: str, spell: Spell = str) -> str:
    if not statement.overload:
        return _builtin_expression(statement, device, spell)
    operation = bind(statement, device)
    arguments = argument_list(operation.arguments, operation.keywords, spell)
    call = f"torch.ops.aten.{statement.op}.{statement.overload}({arguments})"
    returns = operation.overload._schema.returns
    if len(returns) > 1 and any(isinstance(item.type, torch.ListType) for item in returns):
        return f"torch.utils._pytree.tree_leaves({call})"
    return call


def _builtin_expression(statement: Statement, device: str, spell: Spell) -> str:
    given = [*statement.arguments, *map(statement.keywords.get, sorted(statement.keywords))]
    operands = [literal(argument, spell) for argument in given]
    if statement.space == "math" and statement.op in vars(math):
        return f"math.{statement.op}({', '.join(operands)})"
    match statement.op, operands:
        case "size", [tensor, dimension]:
            return f"{tensor}.size({dimension})"
        case "data", [tensor]:
            return f"{tensor}.data"
        case "tensor", [values, dtype]:
            placement = "" if device == "cpu" else f", device={device!r}"
            return f"torch.tensor({values}, dtype={dtype}{placement})"
        case "opaque", [recorded, *_]:
            return f"{recorded}.clone()"
        case "graph_break", []:
            return "torch._dynamo.graph_break()"
        case "no_grad" | "inference_mode", []:
            return f"torch.{statement.op}()"
        case "kept", [value, _]:
            return value
        case op, _ if op in _PYTHONS_OWN:
            return f"{op}({', '.join(operands)})"
        case "neg", [number]:
            return f"-{number}"
        case op, [left, right] if op in _INFIX:
            return f"({left}) {_INFIX[op]} ({right})"
    raise Refused(f"'{statement.op}' has no overload, and is not a built-in with these arguments")


def assignment(statement: Statement, expression: str, device: str) -> str:
    if not statement.results:
        return expression
    targets = ", ".join(statement.results)
    return f"{f'({targets},)' if gives_list_of_one(statement, device) else targets} = {expression}"
