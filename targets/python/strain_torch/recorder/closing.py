"""Closes the blocks of custom operators and functions, which may read only their parameters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .trace import Body, Formula, Step, Variable


def closed(step: Step) -> Step:
    """What its blocks read from around them becomes one more operand. `step` is merged."""
    if step.op not in ("custom_op", "function"):
        return step
    forward, *rest = step.blocks
    made = set(_definitions(forward))
    read = [
        one for body in step.blocks for one in _uses(body) if one not in set(_definitions(body))
    ]
    extra = [one for one in dict.fromkeys(read) if one not in made and one not in step.arguments]
    operands = [*step.arguments, *extra]
    if not rest:
        return replace(step, arguments=operands, blocks=[replace(forward, parameters=operands)])

    # What the forward block saves for the other becomes one more result.
    saved = [one for one in dict.fromkeys(read) if one in made and one not in forward.results]
    results = [*forward.results, *saved]
    gradients = [*rest[0].parameters, *(Variable("gradient", one.index) for one in saved)]
    blocks = [
        Body(operands, forward.steps, results),
        Body(
            [*operands, *results, *gradients],
            rest[0].steps,
            [*rest[0].results, *[None] * len(extra)],
        ),
    ]
    return replace(
        step, arguments=operands, blocks=blocks, results=[*step.results, *[None] * len(saved)]
    )


def _definitions(body: Body) -> Iterator[Variable | None]:
    yield from body.parameters
    for step in body.steps:
        yield from step.results
        for inner in step.blocks:
            yield from _definitions(inner)


def _uses(value: Any) -> Iterator[Variable]:
    match value:
        case Variable():
            yield value
        case Body():
            yield from _uses([value.steps, value.results])
        case Step():
            yield from _uses([value.arguments, list(value.keywords.values()), value.blocks])
        case Formula():
            yield from _uses(list(value.operands))
        case list():
            for item in value:
                yield from _uses(item)
