"""Writes a graph's statements as lines of Python, and what must be defined before them."""

import collections
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from .blocks import Lines, block_lines, indented
from .expressions import Spell, assignment, gives_list_of_one, literal, plain_expression
from .graph import Graph, Statement, names_in, walk

Template = Callable[[Spell], str]

_MAX_CHAIN = 72
_CELL = """\
def _cell():
    value = None

    def read():
        return value

    def write(new):
        nonlocal value
        value = new

    return read, write"""
# By home: its definition, how a value is read, and how it is written.
_HOMES = {
    "global": ("_{name} = None", "_{name}", "global _{name}\n_{name} = {value}"),
    "class": ("class _Settings:\n    pass", "_Settings.{name}", "_Settings.{name} = {value}"),
    "instance": (
        "class _State:\n    pass\n\n\n_state = _State()",
        "_state.{name}",
        "_state.{name} = {value}",
    ),
    "dict": ("_table = {{}}", "_table[{name!r}]", "_table[{name!r}] = {value}"),
    "closure": (
        "_read_{name}, _write_{name} = _cell()",
        "_read_{name}()",
        "_write_{name}({value})",
    ),
}


@dataclass
class Spelling:
    """By default each operator is its `torch.ops.aten` overload."""

    expressions: dict[Statement, Template] = field(default_factory=dict)
    whole: dict[Statement, Callable[[Spell], Lines]] = field(default_factory=dict)
    """For statements that are no assignment of an expression."""
    chains: bool = False
    """A value that only the next statement reads is written there."""


class Writer:
    """Without `has_caller`, the function does by itself what the graph leaves to its caller."""

    def __init__(self, graph: Graph, device: str, spelling: Spelling, has_caller: bool) -> None:
        self.graph, self.device = graph, device
        self.definitions: list[str] = []
        self._spelling, self._has_caller = spelling, has_caller
        self._attributes = {parameter.name for parameter in graph.parameters}
        self._uses = collections.Counter(name for s in graph.statements for name in s.uses())
        self._uses.update(graph.outputs)
        self._chained: dict[str, str] = {}
        self._numbers = itertools.count(1)
        self._keeping: Lines = []
        self.has_autocast = "autocast" in graph.options or any(
            context.op == "autocast" for s in walk(graph.statements) for context in s.contexts
        )

    def spell(self, name: str) -> str:
        """Parameters are attributes of a module, as in a user's model."""
        return self._chained.get(name) or (f"self.{name}" if name in self._attributes else name)

    def own_name(self, stem: str) -> str:
        return f"_{stem}{next(self._numbers)}"

    def define(self, text: str) -> None:
        if text not in self.definitions:
            self.definitions.append(text)

    def body(self, returns: Callable[[list[str]], str]) -> Lines:
        """The function's lines. It defines `_keep`, for before each call, if values are kept."""
        lines = self.suite(self.graph.statements, self.graph.outputs)
        lines += filter(None, [returns([self.spell(name) for name in self.graph.outputs])])
        if self._keeping:
            header = f"def _keep({', '.join(self.graph.inputs)}):"
            self.define("\n".join(indented(header, self._keeping)))
        if "autocast" in self.graph.options and not self._has_caller:
            return indented(f"with {autocast(self.device, self.graph.options['autocast'])}:", lines)
        return lines

    def suite(self, statements: list[Statement], returned: list[str] | None = None) -> Lines:
        readers = [*statements[1:], None][: len(statements)]
        return self._within(list(zip(statements, readers, strict=True)), 0, returned or [])

    def _within(
        self, pairs: list[tuple[Statement, Statement | None]], depth: int, returned: list[str]
    ) -> Lines:
        lines = []
        for header, group in itertools.groupby(pairs, lambda pair: self._header(pair[0], depth)):
            if header:
                lines += indented(header, self._within(list(group), depth + 1, returned))
                continue
            for statement, following in group:
                if statement.contexts or (following and (following.contexts or following.blocks)):
                    read_next = []
                else:
                    read_next = list(following.uses()) if following else returned
                lines += self.lines_of(statement, read_next)
        return lines

    def _header(self, statement: Statement, depth: int) -> str:
        if depth >= len(statement.contexts):
            return ""
        context = statement.contexts[depth]
        if context.op == "autocast":
            return f"with {autocast(self.device, context.arguments[0])}:"
        return f"with {plain_expression(context, self.device)}:"

    def lines_of(self, statement: Statement, read_next: list[str]) -> Lines:
        if statement.blocks:
            return block_lines(statement, self)
        if statement in self._spelling.whole:
            return self._spelling.whole[statement](self.spell)
        if statement.op == "kept":
            text = self._kept(statement)
        elif template := self._spelling.expressions.get(statement):
            text = template(self.spell)
        else:
            text = plain_expression(statement, self.device, self.spell)
        if not self._spelling.chains:
            return [assignment(statement, text, self.device)]
        result = statement.results[0] if len(statement.results) == 1 else ""
        # Only a value that goes straight into the next statement can move there without reordering.
        if (
            self._uses[result] == 1
            and result in read_next
            and len(text) <= _MAX_CHAIN
            and not gives_list_of_one(statement, self.device)
        ):
            self._chained[result] = f"({text})"
            return []
        is_read = any(self._uses[name] for name in statement.results)
        return [assignment(statement, text, self.device) if is_read else text]

    def _kept(self, statement: Statement) -> str:
        value, home = statement.arguments
        if not self._has_caller or not set(names_in(value)) <= set(self.graph.inputs):
            return literal(value, self.spell)
        fields = {"name": f"kept{next(self._numbers)}", "value": literal(value)}
        definition, read, write = (text.format(**fields) for text in _HOMES[home])
        for text in (_CELL, definition) if home == "closure" else (definition,):
            self.define(text)
        self._keeping += write.split("\n")
        return read


def autocast(device: str, dtype: object) -> str:
    return f"torch.autocast({device!r}, {'enabled=False' if dtype is None else dtype})"
