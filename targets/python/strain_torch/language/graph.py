"""Reads resolved graph text, and the test that carries it, as data."""

import ast
import keyword
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ..errors import Refused
from ..protocol import Json

DTYPES = {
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
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

_CONSTANTS = {"inf": math.inf, "nan": math.nan, **DTYPES}
# Words that may name a variable in a graph, but not in the Python that is generated from it.
_TAKEN = {*keyword.kwlist, "torch", "F", "aten", "self", "training", "unpack"}
_TAKEN -= {"def", "return", "True", "False", "None"}
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|#.*|(?<![\w.])[A-Za-z_]\w*')


@dataclass(frozen=True)
class Name:
    """A variable. Its text is an ASCII identifier that is safe in generated Python."""

    text: str


@dataclass
class Statement:
    """One operator. `overload` is empty for a built-in."""

    results: list[str]
    op: str
    overload: str
    arguments: list[Any]
    keywords: dict[str, Any]

    def uses(self) -> Iterator[str]:
        pending = [*self.arguments, *self.keywords.values()]
        while pending:
            item = pending.pop()
            if isinstance(item, list):
                pending += item
            elif isinstance(item, Name):
                yield item.text


@dataclass
class Parameter:
    name: str
    is_buffer: bool
    is_subclass: bool
    grad: bool


@dataclass
class Graph:
    options: dict[str, Any] = field(default_factory=dict)
    parameters: list[Parameter] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    call_grads: list[list[bool]] = field(default_factory=list)
    """For each call, which arguments have `grad=True`."""

    def runs_backward(self, call: int) -> bool:
        wanted = any(self.call_grads[call]) or any(p.grad for p in self.parameters)
        return wanted and bool(self.options.get("backward", True))


@dataclass
class Test:
    """A graph with the frames that hold its inputs."""

    graph: Graph
    parameters: Json
    calls: list[Json]

    @classmethod
    def from_json(cls, test: Json) -> "Test":
        graph = parse(test["graph"])
        if len(test["calls"]) != len(graph.call_grads):
            raise Refused("the test's frames do not match its graph's calls")
        return cls(graph, test["parameters"], test["calls"])


def parse(text: str) -> Graph:
    try:
        module = ast.parse(_TOKEN.sub(_shield_keyword, text))
    except (SyntaxError, ValueError) as error:
        raise Refused(f"the graph cannot be read: {error}") from error
    reader = _Reader()
    for node in module.body:
        reader.read_top_level(node)
    return reader.graph


def _shield_keyword(match: re.Match[str]) -> str:
    word = match[0]
    return f"{word}__keyword" if word in _TAKEN and keyword.iskeyword(word) else word


def _refuse(node: ast.AST) -> Refused:
    return Refused(f"line {getattr(node, 'lineno', '?')} is not in the graph language")


def _has_flag(node: ast.expr, name: str) -> bool:
    keywords = node.keywords if isinstance(node, ast.Call) else []
    return any(k.arg == name and getattr(k.value, "value", None) is True for k in keywords)


class _Reader:
    def __init__(self) -> None:
        self.graph = Graph()
        self._names: dict[str, str] = {}
        self._taken = set(_TAKEN)

    def read_top_level(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef():
                self._read_function(node)
            case ast.Expr(ast.Call(ast.Name("options"), [], keywords)):
                self.graph.options.update(self._keywords(keywords))
            case ast.Expr(ast.Call(ast.Name("call"), arguments)):
                self.graph.call_grads.append([_has_flag(a, "grad") for a in arguments])
            case ast.Expr(ast.Call(ast.Name("expect" | "recordings"))):
                pass
            case ast.Assign(
                [ast.Name(name)],
                ast.Call(ast.Name("parameter" | "buffer" as kind), [tensor]) as call,
            ):
                subclass, grad = _has_flag(call, "subclass"), _has_flag(tensor, "grad")
                safe = self._define(name, is_attribute=True)
                self.graph.parameters.append(Parameter(safe, kind == "buffer", subclass, grad))
            case _:
                raise _refuse(node)

    def _read_function(self, function: ast.FunctionDef) -> None:
        self.graph.inputs = [self._define(argument.arg) for argument in function.args.args]
        for node in function.body:
            match node:
                case ast.Return(None):
                    pass
                case ast.Return(ast.Tuple(items)):
                    self.graph.outputs = [self._use(item) for item in items]
                case ast.Return(ast.expr() as item):
                    self.graph.outputs = [self._use(item)]
                case ast.Expr(ast.Call() as call):
                    self._read_statement([], call)
                case ast.Assign([ast.Tuple(targets)], ast.Call() as call):
                    self._read_statement(targets, call)
                case ast.Assign([target], ast.Call() as call):
                    self._read_statement([target], call)
                case _:
                    raise _refuse(node)

    def _read_statement(self, targets: list[ast.expr], call: ast.Call) -> None:
        match call.func:
            case ast.Attribute(ast.Name(op), overload):
                pass
            case ast.Name(op):
                overload = ""
            case _:
                raise _refuse(call)
        arguments = [self._argument(node) for node in call.args]
        statement = Statement([], op, overload, arguments, self._keywords(call.keywords))
        for target in targets:
            if not isinstance(target, ast.Name):
                raise _refuse(target)
            statement.results.append("_" if target.id == "_" else self._define(target.id))
        self.graph.statements.append(statement)

    def _keywords(self, keywords: list[ast.keyword]) -> dict[str, Any]:
        return {str(item.arg): self._argument(item.value) for item in keywords}

    def _argument(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(None | bool() | int() | float() | str() as value):
                return value
            case ast.Name(name) if name in _CONSTANTS:
                return _CONSTANTS[name]
            case ast.Name():
                return Name(self._use(node))
            case ast.List(items) | ast.Tuple(items):
                return [self._argument(item) for item in items]
            case ast.UnaryOp(ast.USub(), operand):
                if isinstance(number := self._argument(operand), int | float):
                    return -number
        raise _refuse(node)

    def _define(self, name: str, is_attribute: bool = False) -> str:
        # Python mangles names with leading underscores inside a class.
        safe = name.removesuffix("__keyword").lstrip("_")
        if not (safe.isascii() and safe.isidentifier()):
            safe = "value"
        taken = self._taken | set(dir(torch.nn.Module)) if is_attribute else self._taken
        while safe in taken or keyword.iskeyword(safe):
            safe += "_"
        self._taken.add(safe)
        self._names[name] = safe
        return safe

    def _use(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name) or node.id not in self._names:
            raise _refuse(node)
        return self._names[node.id]
