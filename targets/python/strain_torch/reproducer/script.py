"""Puts a reproducer together: the function, its inputs, and the check that the finding fails."""

import re
import textwrap
from dataclasses import dataclass

from ..backends.base import Backend, ScriptPart
from ..language.graph import Test
from ..language.writer import autocast
from ..protocol import Json
from ..setup import environment, gpu
from . import inputs, snippets
from .function import function_text

_IMPORTS = ("base64", "contextlib", "copy", "ctypes", "math", "os", "runpy", "sys", "zlib")


@dataclass(frozen=True)
class Style:
    everyday: bool
    """`x.sum(0)` rather than `torch.ops.aten.sum.dim_IntList(x, [0])`."""
    baseline: bool
    """Excuse a difference when eager is as far from the float64 result."""
    random_inputs: bool = False
    guard_zones: bool = False
    """Allocate Inductor's buffers so that overruns and reads of unwritten memory show."""
    malloc_check: bool = False
    """Find overruns with glibc's checks rather than with guard zones."""


@dataclass(frozen=True)
class _Run:
    """The script's names for one of the ways in which it runs the function."""

    model: str
    arguments: str
    results: str
    cast: str = ""


_EAGER = _Run("eager_model", "eager_args", "expected")
_COMPILED = _Run("model", "args", "actual")
_WIDE = _Run("wide_model", "wide_args", "exact", "torch.Tensor.double")


def script_text(
    test: Test, backend: Backend, finding: Json | None, style: Style, compiles: bool = True
) -> str:
    """Without a finding, the script checks everything. Without `compiles`, eager stands in."""
    kind = finding["kind"] if finding else None
    if backend.simulates and kind == "memory":
        kind = None  # Nothing in the script sees an access, so it checks all that one could spoil.
    is_module = bool(test.graph.parameters) or backend.needs_module
    device = backend.simulates if compiles and backend.simulates else backend.device
    speller = inputs.InputSpeller(device, style.random_inputs, style.baseline)
    compiler = backend.script_compile(test) if compiles else ScriptPart("{}")
    guard_zones = style.guard_zones and backend.builds_kernels and backend.device == "cpu"

    function = function_text(test, device, style.everyday, backend.reads_python)
    names = ", ".join(test.graph.inputs)
    parts = [*function.definitions]
    replayed = None
    if _has_own_draws(test, backend):
        replayed = function_text(test, device, style.everyday, backend.reads_python, True).body
    if is_module:
        parts.append(_module(test, function.body, replayed, speller))
    else:
        parts.append(_block(f"def fn({names}):", function.body))
        parts += [_block(f"def with_draws(_drawn, {names}):", replayed)] if replayed else []
    keeps = any(text.startswith("def _keep(") for text in function.definitions)
    parts += [
        _make_calls(test, speller),
        *compiler.setup,
        _main_loop(test, backend, kind, style, compiler, guard_zones, keeps),
    ]
    used = "\n".join(parts)
    helpers = {"unpack(": inputs.UNPACK, **snippets.HELPERS}
    parts[-1:-1] = [text for marker, text in helpers.items() if marker in used]
    if any(parameter.is_subclass for parameter in test.graph.parameters):
        parts.insert(0, "class Weight(torch.nn.Parameter):\n    pass")
    if device == "cuda":
        parts.insert(0, gpu.FULL_PRECISION)
    if compiles and backend.builds_kernels:
        parts[:0] = _preamble(finding, style)

    text = "\n\n\n".join(parts)
    standard = "\n".join(f"import {m}" for m in _IMPORTS if re.search(rf"\b{m}\.\w", text))
    libraries = "import torch" + (
        "\nimport torch.nn.functional as F" if re.search(r"\bF\.", text) else ""
    )
    head = [_comment(finding), standard, libraries]
    return "\n\n".join(filter(None, head)) + f"\n\n\n{text}\n"


def _has_own_draws(test: Test, backend: Backend) -> bool:
    """Eager is then run on what the compiled function drew."""
    return "seed" in test.graph.options and not backend.has_eager_draws(test)


def _block(header: str, lines: list[str]) -> str:
    return header + "\n" + textwrap.indent("\n".join(lines), "    ")


def _comment(finding: Json | None) -> str:
    title = (
        finding.get("title", finding["kind"]) if finding else "Compiled results must match eager's."
    )
    printable = "".join(c if c.isprintable() else " " for c in str(title))
    # Python would read "coding: NAME" in a first comment as the file's encoding.
    safe = re.sub(r"coding(?=[:=])", "coding ", printable).encode("ascii", "replace").decode()
    return "\n".join(f"# {line}" for line in textwrap.wrap(safe, 96))


def _preamble(finding: Json | None, style: Style) -> list[str]:
    scalar_too = finding is not None and finding.get("notes", {}).get("code") == "scalar"
    preamble = [snippets.MALLOC_CHECK] if style.malloc_check else []
    if environment.conda_sleef():
        preamble.append(snippets.CONDA_PREFIX if scalar_too else snippets.CONDA_VECTOR_CODE)
    return preamble


def _cast_parameter(speller: inputs.InputSpeller) -> str:
    return "_cast=lambda tensor: tensor" if speller.cast else ""


def _seeded(lines: list[str], seed: int) -> list[str]:
    draws = any("torch.randn(" in line for line in lines)
    return [f"torch.manual_seed({seed})", *lines] if draws else lines


def _module(
    test: Test, body: list[str], replayed: list[str] | None, speller: inputs.InputSpeller
) -> str:
    parameters = test.graph.parameters
    names = [parameter.name for parameter in parameters]
    lines = speller.assignments(
        test.parameters, names, [p.grad and p.is_buffer for p in parameters]
    )
    for p in parameters:
        if p.is_buffer:
            lines.append(f"self.register_buffer({p.name!r}, {p.name})")
        else:
            kind = "Weight" if p.is_subclass else "torch.nn.Parameter"
            lines.append(
                f"self.{p.name} = {kind}({p.name}{'' if p.grad else ', requires_grad=False'})"
            )
    methods = [_block(f"def forward({', '.join(['self', *test.graph.inputs])}):", body)]
    if replayed:
        header = f"def with_draws({', '.join(['self', '_drawn', *test.graph.inputs])}):"
        methods += ["", _block(header, replayed)]
    if parameters:
        signature = ", ".join(filter(None, ["self", _cast_parameter(speller)]))
        methods[:0] = [
            _block(f"def __init__({signature}):", ["super().__init__()", *_seeded(lines, 1)]),
            "",
        ]
    return _block("class Model(torch.nn.Module):", methods)


def _make_calls(test: Test, speller: inputs.InputSpeller) -> str:
    graph = test.graph
    lines = []
    for frame, grads in zip(test.calls, graph.call_grads, strict=True):
        lines += speller.assignments(frame, graph.inputs, grads)
        lines.append(f"yield [{', '.join(graph.inputs)}]")
    return _block(f"def make_calls({_cast_parameter(speller)}):", _seeded(lines, 0))


def _main_loop(
    test: Test,
    backend: Backend,
    kind: str | None,
    style: Style,
    compiler: ScriptPart,
    guard_zones: bool,
    keeps: bool,
) -> str:
    graph = test.graph
    is_module = bool(graph.parameters) or backend.needs_module
    backward = any(map(graph.runs_backward, range(len(test.calls))))
    backward = (
        backward
        and not graph.options.get("refused")
        and kind in (None, "gradient", "memory", "crash", "error", "timeout")
    )
    runs = [_EAGER, _COMPILED, _WIDE] if style.baseline else [_EAGER, _COMPILED]

    lines = ["torch.set_grad_enabled(False)"] if graph.options.get("no_grad") else []
    if is_module:
        lines += [f"{run.model} = Model({run.cast if graph.parameters else ''})" for run in runs]
    model = _COMPILED.model if is_module else "fn"
    lines.append(f"compiled = {compiler.expression.replace('{}', model, 1)}")
    loop = []
    replays = _has_own_draws(test, backend)
    for run in sorted(runs, key=lambda run: replays and run is not _COMPILED):
        function = "compiled" if run is _COMPILED else run.model if is_module else "fn"
        call = f"{function}(*{run.arguments})"
        if replays and run is not _COMPILED:
            call = f"{run.model + '.' if is_module else ''}with_draws(actual, *{run.arguments})"
        is_sequence = len(graph.outputs) > 1 or (run is _COMPILED and compiler.gives_tuple)
        line = f"{run.results} = {call if is_sequence else f'[{call}]'}"
        if "autocast" in graph.options and backend.reads_python:
            line = _block(f"with {autocast(backend.device, graph.options['autocast'])}:", [line])
        if graph.options.get("refused"):
            line = _block(
                f"with must_raise({'compiled' if run is _COMPILED else 'eager'!r}):", [line]
            )
        loop += [f"_keep(*{run.arguments})"] if keeps else []
        loop += (
            [f"torch.manual_seed({graph.options['seed']} + call)"]
            if "seed" in graph.options
            else []
        )
        loop.append(line)
        if backward:
            loop.append(f"backward({run.results}, call)")
    if guard_zones:
        loop.append("check_guard_zones()")
    if graph.parameters and kind in (None, "mutation", "gradient", "alias"):
        loop += [f"{r.arguments} += [*{r.model}.parameters(), *{r.model}.buffers()]" for r in runs]
    promised = {"stride": backend.strides, "alias": backend.aliasing, "mutation": backend.mutation}
    unchecked = [name for name, holds in {**promised, "gradient": backward}.items() if not holds]
    loop += [] if graph.options.get("refused") else snippets.checks(kind, style.baseline, unchecked)

    # Each list is whole before the next is drawn, so that all get the same random numbers.
    draws = "[*make_calls({})]" if style.random_inputs else "make_calls({})"
    calls = f"zip({', '.join(draws.format(run.cast) for run in runs)})"
    targets = ", ".join(run.arguments for run in runs)
    is_numbered = backward or "seed" in graph.options
    if is_numbered or style.baseline:
        lines.append(f"calls = {calls}")
        calls = "calls"
    if is_numbered:
        targets, calls = f"call, ({targets})", "enumerate(calls)"
    return "\n".join([*lines, _block(f"for {targets} in {calls}:", loop)])
