"""Python for the built-ins that have blocks, as PyTorch's users write them."""

import textwrap
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from .expressions import literal
from .graph import Block, Name, Statement

if TYPE_CHECKING:
    from .writer import Writer

Lines = list[str]


def indented(header: str, lines: Lines) -> Lines:
    return [header, *textwrap.indent("\n".join(lines or ["pass"]), "    ").split("\n")]


def as_tuple(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({listed[0]},)" if len(listed) == 1 else f"({', '.join(listed)})"


class _Parts:
    """The pieces of one statement's source."""

    def __init__(self, statement: Statement, writer: "Writer") -> None:
        self.statement, self.writer = statement, writer
        self.operands = self.spelled(statement.arguments)
        self.lines: Lines = []

    def spelled(self, values: list[Any]) -> list[str]:
        return [literal(value, self.writer.spell) for value in values]

    def function(self, block: Block, stem: str, is_single: bool = False) -> str:
        """Defines it, and returns its name."""
        name = self.writer.own_name(stem)
        results = self.spelled(block.results)
        body = [*self.writer.suite(block.statements)]
        body.append(f"return {results[0] if is_single else as_tuple(results)}")
        self.lines += indented(f"def {name}({', '.join(block.parameters)}):", body)
        return name

    def keyword(self, name: str) -> str:
        value = self.statement.keywords.get(name, 0)
        return (
            as_tuple(self.spelled(value)) if isinstance(value, list) else self.spelled([value])[0]
        )

    def assigned(self, expression: str, targets: str = "") -> Lines:
        results = self.statement.results
        return [
            *self.lines,
            f"{targets or as_tuple(results)} = {expression}" if results else expression,
        ]


def _cond(parts: _Parts) -> Lines:
    if_true, if_false = map(parts.function, parts.statement.blocks, ("if_true", "if_false"))
    predicate, *operands = parts.operands
    return parts.assigned(f"torch.cond({predicate}, {if_true}, {if_false}, {as_tuple(operands)})")


def _while_loop(parts: _Parts) -> Lines:
    condition = parts.function(parts.statement.blocks[0], "condition", is_single=True)
    body = parts.function(parts.statement.blocks[1], "body")
    return parts.assigned(f"torch.while_loop({condition}, {body}, {as_tuple(parts.operands)})")


def _vmap(parts: _Parts) -> Lines:
    body = parts.function(parts.statement.blocks[0], "body")
    dims = f"in_dims={parts.keyword('in_dims')}, out_dims={parts.keyword('out_dims')}"
    return parts.assigned(f"torch.vmap({body}, {dims})({', '.join(parts.operands)})")


def _grad(parts: _Parts) -> Lines:
    loss = parts.function(parts.statement.blocks[0], "loss", is_single=True)
    positions = tuple(range(len(parts.operands)))
    return parts.assigned(f"torch.func.grad({loss}, {positions})({', '.join(parts.operands)})")


def _jvp(parts: _Parts) -> Lines:
    def halves(items: list[str]) -> str:
        return f"{as_tuple(items[: len(items) // 2])}, {as_tuple(items[len(items) // 2 :])}"

    body = parts.function(parts.statement.blocks[0], "body")
    call = f"torch.func.jvp({body}, {halves(parts.operands)})"
    return parts.assigned(call, halves(parts.statement.results))


def _checkpoint(parts: _Parts) -> Lines:
    parts.writer.define("import torch.utils.checkpoint")
    given = ", ".join([parts.function(parts.statement.blocks[0], "body"), *parts.operands])
    return parts.assigned(f"torch.utils.checkpoint.checkpoint({given}, use_reentrant=False)")


def _custom_op(parts: _Parts) -> Lines:
    statement, writer = parts.statement, parts.writer
    (block,) = statement.blocks
    name, kernel = writer.own_name("operator"), writer.own_name("kernel")
    written = [block.parameters[position] for position in statement.keywords.get("mutates", [])]
    formals = [
        f"Scalar {one}"
        if one in writer.graph.numbers
        else f"Tensor({one}!) {one}"
        if one in written
        else f"Tensor {one}"
        for one in block.parameters
    ]
    copies = [
        f"{one}.clone(memory_format=torch.contiguous_format)"
        for one in parts.spelled(block.results)
    ]
    body = writer.suite(block.statements)
    body += [f"return {', '.join(copies)}"] if copies else []
    if writer.has_autocast:
        body = indented(f"with torch.autocast({writer.device!r}, enabled=False):", body)
    returns = "Tensor" if len(copies) == 1 else f"({', '.join(['Tensor'] * len(copies))})"
    schema = f"({', '.join(formals)}) -> {returns}"
    lines = indented(f"def {kernel}({', '.join(block.parameters)}):", body)
    settings = f"mutates_args={written}, schema={schema!r}"
    made = f'torch.library.custom_op("strain::{name[1:]}", {kernel}, {settings})'
    lines += ["", "", f"{name} = {made}"]
    lines += [f"{name}.register_fake({kernel})"] if copies else []
    writer.define("\n".join(lines))
    return parts.assigned(f"{name}({', '.join(parts.operands)})", ", ".join(statement.results))


def _function(parts: _Parts) -> Lines:
    statement, writer = parts.statement, parts.writer
    forward, backward = statement.blocks
    name = writer.own_name("Function")
    known = [*map(Name, forward.parameters), *forward.results]
    read = set(backward.uses())
    saved = {
        one: literal(value)
        for one, value in zip(backward.parameters, known, strict=False)
        if one in read
    }
    tensors = [one for one in saved if one not in writer.graph.numbers]
    numbers = [one for one in saved if one not in tensors]

    going = writer.suite(forward.statements) + [
        f"_ctx.number_{one} = {saved[one]}" for one in numbers
    ]
    coming = [f"{one} = _ctx.number_{one}" for one in numbers]
    if tensors:
        going.append(f"_ctx.save_for_backward({', '.join(saved[one] for one in tensors)})")
        coming.append(f"{as_tuple(tensors)} = _ctx.saved_tensors")
    going.append(f"return {', '.join(parts.spelled(forward.results))}")
    coming += [
        *writer.suite(backward.statements),
        f"return {', '.join(parts.spelled(backward.results))}",
    ]
    gradients = backward.parameters[len(known) :]
    methods = [
        "@staticmethod",
        *indented(f"def forward({', '.join(['_ctx', *forward.parameters])}):", going),
        "",
        "@staticmethod",
        *indented(f"def backward({', '.join(['_ctx', *gradients])}):", coming),
    ]
    writer.define("\n".join(indented(f"class {name}(torch.autograd.Function):", methods)))
    return parts.assigned(
        f"{name}.apply({', '.join(parts.operands)})", ", ".join(statement.results)
    )


_KINDS: dict[str, Callable[[_Parts], Lines]] = {
    "cond": _cond,
    "while_loop": _while_loop,
    "vmap": _vmap,
    "grad": _grad,
    "jvp": _jvp,
    "checkpoint": _checkpoint,
    "custom_op": _custom_op,
    "function": _function,
}


def block_lines(statement: Statement, writer: "Writer") -> Lines:
    return _KINDS[statement.op](_Parts(statement, writer))
