"""Spells a graph's statements in everyday PyTorch: `x.transpose(1, 2).sum(0)`.

There is no table of operators. Plausible spellings are tried on real operands, and the first that
hands the dispatcher the statement's own operator and arguments is taken.
"""

import ast
import collections
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..language import source, tensors
from ..language.graph import Name, Statement, Test
from ..language.source import Operation, Spell, argument_list, literal

Template = Callable[[Spell], str]

_MAX_CHAIN = 72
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


def body_lines(test: Test, device: str, everyday: bool) -> list[str]:
    """The function's statements, its `return` included."""
    graph = test.graph
    variable = source.variable_spelling(graph)
    templates = _everyday_templates(test, device) if everyday else {}
    uses = collections.Counter(name for s in graph.statements for name in s.uses())
    uses.update(graph.outputs)
    chained: dict[str, str] = {}

    def spell(name: str) -> str:
        return chained.get(name) or variable(name)

    lines = []
    for index, statement in enumerate(graph.statements):
        template = templates.get(index)
        text = template(spell) if template else source.aten_expression(statement, device, spell)
        following = graph.statements[index + 1 : index + 2]
        next_uses = list(following[0].uses()) if following else graph.outputs
        result = statement.results[0] if len(statement.results) == 1 else ""
        # Only a value that goes straight into the next statement can move there without reordering.
        if (
            everyday
            and uses[result] == 1
            and result in next_uses
            and len(text) <= _MAX_CHAIN
            and not source.gives_list_of_one(statement, device)
        ):
            chained[result] = f"({text})"
        elif not any(uses[name] for name in statement.results):
            lines.append(text)
        else:
            lines.append(source.assignment(statement, text, device))
    if graph.outputs:
        lines.append(f"return {', '.join(map(spell, graph.outputs))}")
    # Printing the syntax tree keeps only the brackets that matter.
    return [_tidy(line) for line in lines] or ["pass"]


def _tidy(line: str) -> str:
    text = ast.unparse(ast.parse(line))
    return re.sub(
        r"^\((\w+(?:, \w+)+)\) =", r"\1 =", re.sub(r"^return \((.*)\)$", _bare_tuple, text)
    )


def _bare_tuple(match: re.Match[str]) -> str:
    statement = ast.parse(match[0]).body[0]
    is_tuple = isinstance(statement, ast.Return) and isinstance(statement.value, ast.Tuple)
    return f"return {match[1]}" if is_tuple else match[0]


def _everyday_templates(test: Test, device: str) -> dict[int, Template]:
    """By statement number. Runs the first call eagerly, to have operands to try spellings on."""
    graph = test.graph
    names = [parameter.name for parameter in graph.parameters] + graph.inputs
    values = tensors.load_parameters(test, device).values
    values += tensors.load_frame(test.calls[0], graph.call_grads[0], device).values
    scope = {"torch": torch, "F": torch.nn.functional, **dict(zip(names, values, strict=True))}
    templates = {}
    with torch.no_grad():
        for index, statement in enumerate(graph.statements):
            expression = source.aten_expression(statement, device)
            if statement.overload and (found := _choose(statement, expression, scope, device)):
                templates[index] = found
            if statement.op != "graph_break":
                exec(source.assignment(statement, expression, device), scope)
    return templates


def _choose(
    statement: Statement, expression: str, scope: dict[str, Any], device: str
) -> Template | None:
    operation = source.bind(statement, device)
    candidates = _candidates(statement.op, operation)
    if statement.op == "contiguous":
        # The method returns early, without the dispatcher, when there is nothing to do.
        return next(candidates, None)
    wanted = _first_dispatch(expression, scope)
    if wanted is None:
        return None
    return next((c for c in candidates if _first_dispatch(c(str), scope) == wanted), None)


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
