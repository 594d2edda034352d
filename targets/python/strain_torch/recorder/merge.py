"""Merges the traces of all calls into the one function that a graph has."""

from dataclasses import replace
from typing import Any

from ..errors import Refused
from .trace import Body, Formula, Number, Recording, Step, Trace, Variable


def merge(recording: Recording) -> list[Step]:
    """The steps, with each Number replaced by a literal or by its origin.

    A number that varies from call to call in a way that the language cannot compute becomes one
    more argument of every trace.
    """
    traces = recording.traces
    for number, trace in enumerate(traces[1:], 2):
        _require_same_operators(traces[0], trace, number)
    merger = _Merger(traces, dynamic=bool(recording.options.get("dynamic")))
    return [merger.merge_steps(steps) for steps in zip(*(t.steps for t in traces), strict=True)]


def _refuse(difference: str) -> Refused:
    return Refused(
        f"the graph language cannot hold control flow that differs between calls: {difference}"
    )


def _require_same_operators(first: Trace, other: Trace, number: int) -> None:
    if len(first.arguments) != len(other.arguments):
        raise _refuse(
            f"call {number} has {len(other.arguments)} arguments, not {len(first.arguments)}"
        )
    ours, theirs = ([step.op for step in t.steps] + ["nothing more"] for t in (first, other))
    for expected, found in zip(ours, theirs, strict=False):
        if expected != found:
            raise _refuse(f"call {number} runs {found} where call 1 runs {expected}")
    if first.autocast != other.autocast:
        raise _refuse(f"call {number} is under another autocast than call 1")
    if len(first.outputs) != len(other.outputs):
        raise _refuse(f"call {number} returns another number of tensors than call 1")


def merged_outputs(traces: list[Trace]) -> list[Variable]:
    merger = _Merger(traces, dynamic=False)
    outputs: list[Variable] = merger.merge_operands([trace.outputs for trace in traces], "return")
    return outputs


def _reads_only_sizes(origin: Any) -> bool:
    if isinstance(origin, Formula):
        return origin.op == "size" or all(map(_reads_only_sizes, origin.operands))
    return not isinstance(origin, Variable)


class _Merger:
    def __init__(self, traces: list[Trace], dynamic: bool) -> None:
        self._traces = traces
        self._dynamic = dynamic
        self._given = len(traces[0].arguments)

    def merge_steps(self, steps: tuple[Step, ...]) -> Step:
        first = steps[0]
        if any(
            s.keywords.keys() != first.keywords.keys() or s.results != first.results for s in steps
        ):
            raise _refuse(f"{first.op} gets other keywords or gives other results")
        if any(step.contexts != first.contexts for step in steps):
            raise _refuse(f"{first.op} runs in other modes")
        return replace(
            first,
            blocks=[
                self._merge_bodies(one) for one in zip(*(s.blocks for s in steps), strict=True)
            ],
            arguments=self.merge_operands([step.arguments for step in steps], first.op),
            keywords={
                key: self.merge_operands([step.keywords[key] for step in steps], first.op)
                for key in first.keywords
            },
        )

    def _merge_bodies(self, bodies: tuple[Body, ...]) -> Body:
        if len({tuple(step.op for step in body.steps) for body in bodies}) > 1:
            raise _refuse("an inner function runs other operators")
        steps = zip(*(body.steps for body in bodies), strict=True)
        return Body(
            bodies[0].parameters,
            [self.merge_steps(one) for one in steps],
            self.merge_operands([body.results for body in bodies], "return"),
        )

    def merge_operands(self, operands: list[Any], op: str) -> Any:
        """One operand that gives each call what it had."""
        first = operands[0]
        if all(isinstance(operand, Number) for operand in operands):
            return self._merge_numbers(operands)
        if all(isinstance(operand, list) and len(operand) == len(first) for operand in operands):
            return [self.merge_operands(list(items), op) for items in zip(*operands, strict=True)]
        if all(isinstance(operand, bool) for operand in operands) and len(set(operands)) > 1:
            return self._as_argument(operands)
        for candidate in operands:
            pairs = zip(self._traces, operands, strict=True)
            if all(repr(_resolve(candidate, trace)) == repr(found) for trace, found in pairs):
                return candidate
        raise _refuse(f"{op} gets other operands")

    def _merge_numbers(self, numbers: list[Number]) -> Any:
        values = [number.value for number in numbers]
        constant = len(set(map(repr, values))) == 1
        origin = numbers[0].origin
        if origin is not None and all(number.origin == origin for number in numbers):
            # A compiler makes a constant of a size that never changes, unless told otherwise.
            is_static = constant and not self._dynamic and _reads_only_sizes(origin)
            return values[0] if is_static else origin
        return values[0] if constant else self._as_argument(values)

    def _as_argument(self, values: list[Any]) -> Variable | Formula:
        argument = self._argument_with(values)
        if argument.index >= self._given:
            for key in self._traces[0].homes:
                if repr([trace.homes.get(key) for trace in self._traces]) == repr(values):
                    return Formula("kept", (argument, key[0]))
        return argument

    def _argument_with(self, values: list[Any]) -> Variable:
        count = len(self._traces[0].arguments)
        for position in range(count):
            pairs = zip((trace.arguments[position] for trace in self._traces), values, strict=True)
            if all(type(given) is type(value) and given == value for given, value in pairs):
                return Variable("argument", position)
        for trace, value in zip(self._traces, values, strict=True):
            trace.names.append("number")
            trace.arguments.append(value)
        return Variable("argument", count)


def _resolve(operand: Any, trace: Trace) -> Any:
    """A call that passes one tensor twice knows it by its first position."""
    if isinstance(operand, Variable) and operand.kind == "argument":
        earlier = trace.arguments[operand.index]
        return earlier if isinstance(earlier, Variable) else operand
    return operand
