"""Finds the everyday forms of a graph's statements, such as `x.transpose(1, 2)`.

There is no table of operators. Plausible spellings are tried on real operands, and those are taken
that hand the dispatcher the statement's own operator and arguments.
"""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import tensors
from .expressions import Operation, Spell, argument_list, bind, literal, plain_expression
from .graph import Name, Statement, Test
from .writer import Spelling, Template, Writer

_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "pow": "**",
    "matmul": "@",
    "remainder": "%",
    "floor_divide": "//",
    "__and__": "&",
    "__or__": "|",
    "__xor__": "^",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
_NAMESPACES = {"linalg_": "torch.linalg", "special_": "torch.special", "fft_": "torch.fft"}
_INTERPOLATION = re.compile(r"upsample_(nearest|linear|bilinear|trilinear|bicubic)\dd")
_PLACEMENT = ("device", "layout", "pin_memory")
_NO_END = 2**62
_MODULES = {name.lower(): name for name in torch.nn.modules.__all__}


def equivalent_forms(
    test: Test, device: str, first_only: bool = False
) -> dict[Statement, list[Template]]:
    """The most readable first. Runs the first call eagerly, to have operands to try them on."""
    graph = test.graph
    names = [parameter.name for parameter in graph.parameters] + graph.inputs
    values = tensors.load_parameters(test, device).values
    values += tensors.load_frame(test.calls[0], graph.call_grads[0], device).values
    writer = Writer(replace(graph, parameters=[]), device, Spelling(), has_caller=False)
    forms = {}

    def visit(statements: list[Statement], scope: dict[str, Any]) -> None:
        # What follows a statement that raises keeps its plain form.
        with contextlib.suppress(Exception):
            for statement in statements:
                if statement.overload:
                    found = _forms_of(statement, scope, device)
                    forms[statement] = list(itertools.islice(found, 1 if first_only else None))
                for block in statement.blocks:
                    examples = itertools.cycle(_examples(statement, scope) or [None])
                    visit(
                        block.statements,
                        {**scope, **dict(zip(block.parameters, examples, strict=False))},
                    )
                if statement.op != "graph_break":
                    lines = writer.suite([statement])
                    exec("\n".join([*writer.definitions, *lines]), scope)

    scope = {"torch": torch, "math": math, "F": torch.nn.functional}
    with torch.no_grad():
        visit(graph.statements, {**scope, **dict(zip(names, values, strict=True))})
    return forms


def _examples(statement: Statement, scope: dict[str, Any]) -> list[Any]:
    """Values like those that its blocks get."""
    values = [eval(literal(one), scope) for one in statement.arguments[statement.op == "cond" :]]
    dims = statement.keywords.get("in_dims", 0) if statement.op == "vmap" else None
    return [
        (value if dim is None else value.select(dim, 0)).clone()
        if torch.is_tensor(value)
        else value
        for value, dim in zip(
            values, dims if isinstance(dims, list) else [dims] * len(values), strict=True
        )
    ]


def _forms_of(statement: Statement, scope: dict[str, Any], device: str) -> Iterator[Template]:
    candidates = _candidates(statement.op, bind(statement, device))
    if statement.op in ("contiguous", "item"):
        # These methods may answer without the dispatcher.
        return itertools.islice(candidates, 1)
    wanted = _first_dispatch(plain_expression(statement, device), scope)
    return (one for one in candidates if wanted and _first_dispatch(one(str), scope) == wanted)


def _candidates(op: str, operation: Operation) -> Iterator[Template]:
    """Most readable first."""
    formals = operation.overload._schema.arguments
    bound = {f.name: f.default_value for f in formals if f.has_default_value()}
    bound.update(zip((f.name for f in formals), operation.arguments, strict=False))
    bound.update(operation.keywords)
    yield from _special_forms(op, operation, bound)

    functions = [f"F.{op}", f"torch.{op}"] if op.startswith("conv") else [f"torch.{op}", f"F.{op}"]
    functions += [f"{m}.{op.removeprefix(p)}" for p, m in _NAMESPACES.items() if op.startswith(p)]
    for arguments, keywords in _argument_forms(operation):
        if arguments and isinstance(arguments[0], Name) and not op.startswith("_"):
            yield _call(f".{op}", arguments[1:], keywords, receiver=arguments[0])
        for function in functions:
            yield _call(function, arguments, keywords)
    if (module := _MODULES.get(op.replace("_", ""))) and operation.arguments:
        made = _call(f"torch.nn.{module}", operation.arguments[1:], operation.keywords)
        yield lambda spell: f"{made(spell)}({literal(operation.arguments[0], spell)})"


def _call(
    function: str, arguments: list[Any], keywords: dict[str, Any], receiver: Any = None
) -> Template:
    return lambda spell: (
        f"{literal(receiver, spell) if receiver else ''}{function}"
        f"({argument_list(arguments, keywords, spell)})"
    )


def _argument_forms(operation: Operation) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    """Flags by name and without defaults, then as written; each with lists unpacked if possible."""
    formals = operation.overload._schema.arguments
    arguments, keywords = operation.arguments, operation.keywords
    flags = (i for i, value in enumerate(arguments) if value is None or isinstance(value, bool))
    split = next(flags, len(arguments))
    named = {
        formal.name: value
        for formal, value in zip(formals[split:], arguments[split:], strict=False)
        if not formal.has_default_value() or formal.default_value != value
    }
    for positional, rest in ((arguments[:split], {**named, **keywords}), (arguments, keywords)):
        if positional and isinstance(positional[-1], list) and positional[-1]:
            yield [*positional[:-1], *positional[-1]], rest
        yield positional, rest


def _special_forms(op: str, operation: Operation, bound: dict[str, Any]) -> Iterator[Template]:
    arguments = operation.arguments
    if op in _INFIX and len(arguments) == 2:
        yield lambda s: f"({literal(arguments[0], s)}) {_INFIX[op]} ({literal(arguments[1], s)})"
    elif op == "rsub" and len(arguments) == 2:
        yield lambda s: f"{literal(arguments[1], s)} - {literal(arguments[0], s)}"
    elif op in ("slice", "select") and isinstance(bound["dim"], int):
        dim = bound["dim"]
        before, after = (":, " * dim, "") if dim >= 0 else ("..., ", ", :" * (-1 - dim))
        yield lambda s: f"{literal(bound['self'], s)}[{before}{_subscript(bound, s)}{after}]"
    elif op == "index":
        yield lambda s: "{}[{}]".format(
            literal(bound["self"], s),
            ", ".join(":" if item is None else literal(item, s) for item in bound["indices"]),
        )
    elif match := _INTERPOLATION.fullmatch(op):
        names = {
            "size": "output_size",
            "scale_factor": "scale_factors",
            "align_corners": "align_corners",
        }
        keywords = {ours: bound[its] for ours, its in names.items() if bound.get(its) is not None}
        yield _call("F.interpolate", arguments[:1], {**keywords, "mode": match[1]})


def _subscript(bound: dict[str, Any], spell: Spell) -> str:
    if "index" in bound:
        return literal(bound["index"], spell)
    start, end, step = bound["start"], bound["end"], bound["step"]
    open_end = end is None or (isinstance(end, int) and end >= _NO_END)
    text = f"{literal(start, spell) if start else ''}:{'' if open_end else literal(end, spell)}"
    return text if step == 1 else f"{text}:{literal(step, spell)}"


class _Dispatched(BaseException):
    pass


class _StopAtFirstOperator(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        formals = func._schema.arguments
        bound = {f.name: f.default_value for f in formals if f.has_default_value()}
        bound.update(zip((f.name for f in formals), args, strict=False))
        bound.update(kwargs or {})
        if func is torch.ops.aten.slice.Tensor:
            bound["start"] = bound["start"] or 0
            bound["end"] = _NO_END if bound["end"] is None else min(bound["end"], _NO_END)
        if func in (torch.ops.aten.slice.Tensor, torch.ops.aten.select.int):
            bound["dim"] %= max(args[0].dim(), 1)
        values = [_identity(bound[f.name]) for f in formals if f.name not in _PLACEMENT]
        # Python picks `mul.Tensor` for a number where a graph may say `mul.Scalar`.
        raise _Dispatched(func._schema.name, values)


def _identity(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_identity(item) for item in value]
    return id(value) if isinstance(value, torch.Tensor) else repr(value)


def _first_dispatch(expression: str, scope: dict[str, Any]) -> Any:
    """The operator and arguments that the expression starts with. Nothing is computed."""
    try:
        with torch._C._AutoDispatchBelowAutograd(), _StopAtFirstOperator():
            eval(expression, scope)
    except _Dispatched as dispatched:
        return dispatched.args
    except Exception:
        return None
    return None
