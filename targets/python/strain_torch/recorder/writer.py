"""Prints a recording as graph text, with large tensors in a safetensors file beside it."""

import keyword
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..errors import Refused
from ..language.dtypes import DTYPE_NAMES, DTYPES
from ..language.tensors import short_values
from .closing import closed
from .merge import merge, merged_outputs
from .text import literal, quoted, write_safetensors
from .trace import Body, Formula, Recording, Snapshot, Step, Variable

_MAX_INLINE_ELEMENTS = 64
_ALIGNMENT = 64
# Of a slice far into a large data set, only the alignment matters.
_MAX_OFFSET_BYTES = 1 << 16
_RESERVED = {*keyword.kwlist, *DTYPES, "inf", "nan", "_"}


def write_graph(recording: Recording, source_name: str, output: Path) -> None:
    writer = _Writer(recording)
    weights = output.with_suffix(".safetensors")
    text = writer.text(source_name, weights.name)
    output.parent.mkdir(parents=True, exist_ok=True)
    if writer.recorded:
        write_safetensors(weights, {key: one.values() for key, one in writer.recorded.items()})
    output.write_text(text, encoding="utf-8", errors="replace")


def _contiguous_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(max(n, 1) for n in shape[d + 1 :]) for d in range(len(shape))]


class _Writer:
    def __init__(self, recording: Recording) -> None:
        self.recorded: dict[str, Snapshot] = {}
        self._recording = recording
        self._keys: dict[tuple[Any, ...], str] = {}
        self._names: dict[Variable | Formula, str] = {}
        self._taken = set(_RESERVED)
        self._body: list[str] = []
        self._grad_enabled = any(trace.grad_enabled for trace in recording.traces)
        given = [a for t in recording.traces for a in t.arguments if isinstance(a, Snapshot)]
        self._has_gradients = any(one.grad for one in [*given, *recording.captured.values()])
        self._indent = ""

    def text(self, source_name: str, weights_name: str) -> str:
        recording, traces = self._recording, self._recording.traces
        self._check()
        steps, outputs = merge(recording), merged_outputs(traces)
        inputs = [self._define(Variable("argument", i), n) for i, n in enumerate(traces[0].names)]
        parameters = [self._parameter(variable) for variable in recording.captured]
        outputs += [
            s.results[0] for s in steps if s.draws and s.results[0] and s.results[0] not in outputs
        ]
        self._add_statements(steps)
        self._body.append(f"return {', '.join(map(self._operand, outputs))}".rstrip())
        calls = [self._call(trace.arguments, inputs, trace.grad_enabled) for trace in traces]

        printable = "".join(c if c.isprintable() else " " for c in source_name)
        head = [f"# Imported from {printable}."]
        if options := self._options():
            head.append(f"options({', '.join(options)})")
        if self.recorded:
            head.append(f"recordings({quoted(weights_name)})")
        function = [f"def graph({', '.join(inputs)}):", *(f"    {line}" for line in self._body)]
        return "\n\n".join("\n".join(p) for p in (head, parameters, function, calls) if p) + "\n"

    def _check(self) -> None:
        captured = {snapshot.storage for snapshot in self._recording.captured.values()}
        for trace in self._recording.traces:
            if trace.custom_gradient and self._recording.ran_backward:
                raise Refused(
                    f"the graph language cannot hold the custom gradient of {trace.custom_gradient}"
                )
            given = {a.storage for a in trace.arguments if isinstance(a, Snapshot)}
            if trace.writes and given & captured:
                raise Refused(
                    "the graph language cannot hold an argument that shares memory with a "
                    "parameter or a global, in a function that writes in place"
                )

    def _options(self) -> list[str]:
        recording = self._recording
        options = dict(recording.options)
        if recording.traces[0].autocast:
            options["autocast"] = recording.traces[0].autocast
        if not self._grad_enabled:
            options["no_grad"] = True
        elif not recording.ran_backward and self._has_gradients:
            options["backward"] = False
        for name in options:
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise Refused(f"the graph language cannot hold an option named {name!r}")
        return [f"{name}={self._operand(value)}" for name, value in options.items()]

    def _define(self, key: Variable | Formula, hint: str) -> str:
        stem = re.sub(r"\W+", "_", hint, flags=re.ASCII).strip("_") or "value"
        stem = f"p{stem}" if stem[0].isdigit() else stem
        name, number = stem, 0
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        self._names[key] = name
        return name

    def _operand(self, value: Any) -> str:
        if isinstance(value, Formula) and value not in self._names:
            operands = ", ".join(map(self._operand, value.operands))
            self._add_line(f"{self._define(value, 'n')} = {value.op}({operands})")
        if isinstance(value, Variable | Formula):
            if value not in self._names:
                raise Refused(
                    "the graph language cannot hold a tensor that escapes from an inner function"
                )
            return self._names[value]
        if isinstance(value, complex):
            return f"{literal(value.real)}, {literal(value.imag)}"
        if isinstance(value, list):
            return f"[{', '.join(map(self._operand, value))}]"
        return literal(value)

    def _add_line(self, line: str) -> None:
        self._body.append(self._indent + line)

    def _add_statements(self, steps: list[Step]) -> None:
        outer, entered = self._indent, list[str]()
        for step in steps:
            # Where nothing has a gradient, `no_grad` would only keep older targets from the graph.
            contexts = [one for one in step.contexts if self._has_gradients or one != "no_grad()"]
            for depth, context in enumerate(contexts):
                if entered[: depth + 1] != contexts[: depth + 1]:
                    self._body.append(f"{outer}{'    ' * depth}with {context}:")
            self._indent, entered = outer + "    " * len(contexts), contexts
            self._add_statement(closed(step))
        self._indent = outer

    def _add_function(self, name: str, body: Body) -> None:
        around = self._names
        # A formula is worked out again within, from the variables as they are named there.
        self._names = {key: text for key, text in around.items() if isinstance(key, Variable)}
        self._add_line(
            f"def {name}({', '.join(self._define(one, 'a') for one in body.parameters)}):"
        )
        self._indent += "    "
        self._add_statements(body.steps)
        self._add_line(f"return {', '.join(map(self._operand, body.results))}".rstrip())
        self._indent, self._names = self._indent[4:], around

    def _add_statement(self, step: Step) -> None:
        parts = [self._operand(argument) for argument in step.arguments]
        parts += [f"{name}={self._operand(value)}" for name, value in step.keywords.items()]
        for number, body in enumerate(step.blocks):
            parts.insert(number, f"block{number}")
            self._add_function(parts[number], body)
        hint = step.op.partition(".")[0]
        results = [self._define(result, hint) if result else "_" for result in step.results]
        targets = f"{', '.join(results)} = " if results else ""
        place = f"  # from {step.place}" if step.place else ""
        self._add_line(f"{targets}{step.op}({', '.join(parts)}){place}")

    def _parameter(self, variable: Variable) -> str:
        snapshot = self._recording.captured[variable]
        kind = type(snapshot.tensor)
        is_parameter = issubclass(kind, torch.nn.Parameter)
        hint = self._recording.captured_names.get(
            variable, "weight" if is_parameter else "constant"
        )
        name = self._define(variable, hint)
        frame = list(self._recording.captured.values())
        tensor = self._tensor(snapshot, name, frame, self._grad_enabled)
        if not is_parameter:
            return f"{name} = buffer({tensor})"
        return (
            f"{name} = parameter({tensor}{'' if kind is torch.nn.Parameter else ', subclass=True'})"
        )

    def _call(self, arguments: list[Any], names: list[str], grad_enabled: bool) -> str:
        frame = [argument for argument in arguments if isinstance(argument, Snapshot)]
        parts = [
            self._tensor(a, name, frame, grad_enabled)
            if isinstance(a, Snapshot)
            else self._operand(a)
            for a, name in zip(arguments, names, strict=True)
        ]
        return f"call({', '.join(parts)})"

    def _tensor(
        self, snapshot: Snapshot, name: str, frame: list[Snapshot], grad_enabled: bool
    ) -> str:
        dtype = snapshot.tensor.dtype
        sharers = [other for other in frame if other.storage == snapshot.storage]
        if any(other.tensor.dtype != dtype for other in sharers):
            raise Refused("the graph language cannot hold inputs of two dtypes on one storage")
        lowest = min(other.offset for other in sharers) * dtype.itemsize
        skipped = lowest // _ALIGNMENT * _ALIGNMENT if lowest > _MAX_OFFSET_BYTES else 0

        parts = [str(snapshot.shape)]
        if snapshot.strides != _contiguous_strides(snapshot.shape):
            parts.append(f"strides={snapshot.strides}")
        if offset := snapshot.offset - skipped // dtype.itemsize:
            parts.append(f"offset={offset}")
        if len(sharers) > 1:
            parts.append(f'storage="s{[other.storage for other in frame].index(snapshot.storage)}"')
        if math.prod(snapshot.shape) > _MAX_INLINE_ELEMENTS:
            parts.append(f"values={quoted(self._record(snapshot, name))}")
        elif snapshot.data:
            parts.append(f"values={self._operand(short_values(snapshot.data, dtype))}")
        if snapshot.grad and grad_enabled:
            parts.append("grad=True")
        return f"{DTYPE_NAMES[dtype]}({', '.join(parts)})"

    def _record(self, snapshot: Snapshot, name: str) -> str:
        content = (snapshot.tensor.dtype, tuple(snapshot.shape), snapshot.data)
        if content not in self._keys:
            key = f"{name}.{len(self.recorded)}" if name in self.recorded else name
            self._keys[content] = key
            self.recorded[key] = snapshot
        return self._keys[content]
