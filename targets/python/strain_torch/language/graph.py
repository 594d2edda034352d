"""A resolved graph as the supervisor sends it, and its test (docs/reference/protocol.md)."""

import keyword
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ..errors import Refused
from ..protocol import Json
from .dtypes import DTYPES

# Generated Python needs these words. Its own names start with an underscore, as no variable does.
_TAKEN = {"torch", "math", "F", "self", "training", "unpack", "next", "range"}
_TAKEN |= {"abs", "float", "int", "max", "min", "round"}
_GIVE_NUMBERS = ("size", "add", "sub", "mul", "floordiv", "neg")


@dataclass(frozen=True)
class Name:
    """A variable. Its text is an ASCII identifier that is safe in generated Python."""

    text: str


def names_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from names_in(item)
    elif isinstance(value, Name):
        yield value.text


@dataclass
class Block:
    parameters: list[str]
    statements: list["Statement"]
    results: list[Name | None]

    def uses(self) -> Iterator[str]:
        """Those of its own variables too."""
        for statement in self.statements:
            yield from statement.uses()
        yield from names_in(self.results)


@dataclass(eq=False)
class Statement:
    """One operator or built-in. `space` is "aten", "python", "math", or empty."""

    results: list[str]
    space: str
    op: str
    overload: str
    arguments: list[Any]
    keywords: dict[str, Any]
    blocks: list[Block] = field(default_factory=list)
    contexts: list["Statement"] = field(default_factory=list)

    def uses(self) -> Iterator[str]:
        yield from names_in([*self.arguments, *self.keywords.values()])
        for block in self.blocks:
            yield from block.uses()


def walk(statements: list[Statement]) -> Iterator[Statement]:
    """Each statement, followed by those in its blocks."""
    for statement in statements:
        yield statement
        for block in statement.blocks:
            yield from walk(block.statements)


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
    numbers: set[str] = field(default_factory=set)
    """The variables that are no tensors."""

    @classmethod
    def from_json(cls, structure: Json) -> "Graph":
        reader = _Reader()
        graph = cls(reader.keywords(structure["options"]))
        for one in structure["parameters"]:
            name, kind = reader.define(one["name"], is_attribute=True), one["kind"]
            graph.parameters.append(
                Parameter(name, kind == "buffer", kind == "subclass", one["grad"])
            )
        function = reader.block(structure["function"])
        graph.inputs, graph.statements = function.parameters, function.statements
        graph.outputs = list(names_in(function.results))
        for call in structure["calls"]:
            graph.call_grads.append([argument["grad"] for argument in call])
            pairs = zip(graph.inputs, call, strict=True)
            graph.numbers.update(name for name, argument in pairs if not argument["tensor"])
        for statement in walk(graph.statements):
            graph._note_numbers(statement)
        return graph

    def runs_backward(self, call: int) -> bool:
        wanted = any(self.call_grads[call]) or any(p.grad for p in self.parameters)
        return wanted and bool(self.options.get("backward", True))

    def is_number(self, argument: Any) -> bool:
        return not isinstance(argument, Name) or argument.text in self.numbers

    def _note_numbers(self, statement: Statement) -> None:
        operands = statement.arguments[statement.op == "cond" :]
        for block in statement.blocks:
            pairs = zip(block.parameters, operands, strict=False)
            self.numbers.update(name for name, operand in pairs if self.is_number(operand))
        if statement.space == "aten":
            is_number = statement.op in ("item", "_local_scalar_dense")
        elif statement.op == "kept":
            is_number = self.is_number(operands[0])
        else:
            is_number = bool(statement.space) or statement.op in _GIVE_NUMBERS
        self.numbers.update(statement.results if is_number else ())


@dataclass
class Test:
    """A graph with the frames that hold its inputs."""

    graph: Graph
    parameters: Json
    calls: list[Json]

    @classmethod
    def from_json(cls, test: Json) -> "Test":
        graph = Graph.from_json(test["structure"])
        if len(test["calls"]) != len(graph.call_grads):
            raise Refused("the test's frames do not match its graph's calls")
        return cls(graph, test["parameters"], test["calls"])


class _Reader:
    """Gives each variable a name that Python can have."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._taken = set(_TAKEN)

    def define(self, name: str, is_attribute: bool = False) -> str:
        safe = name.lstrip("_")
        if not (safe.isascii() and safe.isidentifier()):
            safe = "value"
        attributes = dir(torch.nn.Module) if is_attribute else ()
        while safe in self._taken or safe in attributes or keyword.iskeyword(safe):
            safe += "_"
        self._taken.add(safe)
        self._names[name] = safe
        return safe

    def block(self, block: Json) -> Block:
        parameters = [self.define(name) for name in block["parameters"]]
        statements = [self._statement(one) for one in block["statements"]]
        return Block(parameters, statements, self._argument(block["results"]))

    def keywords(self, pairs: list[list[Any]]) -> dict[str, Any]:
        return {name: self._argument(value) for name, value in pairs}

    def _statement(self, one: Json) -> Statement:
        blocks = [self.block(block) for block in one["blocks"]]
        return Statement(
            ["_" if name == "_" else self.define(name) for name in one["results"]],
            one["space"],
            one["op"],
            one["overload"],
            self._argument(one["arguments"]),
            self.keywords(one["keywords"]),
            blocks,
            [self._statement(context) for context in one["contexts"]],
        )

    def _argument(self, value: Any) -> Any:
        match value:
            case list():
                return [self._argument(item) for item in value]
            case {"name": name}:
                return Name(self._names[name])
            case {"dtype": name}:
                return DTYPES[name]
            case {"float": text}:
                return float(text)
        return value
