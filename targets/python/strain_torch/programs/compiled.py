"""What the compiled code did: in the program itself, or once more in a snapshot."""

import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..backends.base import Backend, Function, ScriptPart, Variant
from ..language.dtypes import DTYPES
from ..language.graph import Test
from ..observation import failures
from ..observation.guards import installed_guards
from ..observation.observe import observe
from ..protocol import Json
from . import gradients
from .calls import Call
from .eager import Backward, Trace
from .sight import Sight, sight_of
from .state import State, result_of, state_of

Look = Callable[[Trace], Sight]
"""Sees the same things that eager's trace has."""


def look_at_result(call: Call, returned: Any) -> Look:
    return lambda trace: sight_of(state_of(call.roots()), result_of(returned), trace.wanted)


def look_at_gradients(tap: gradients.Tap) -> Look:
    def look(trace: Trace) -> Sight:
        found = {}
        for path, like in zip(trace.wanted, trace.sight.call_result["outputs"], strict=True):
            gradient = tap.leaving.get(trace.edges[path])
            found[path] = _zeros(like) if gradient is None else gradient.contiguous()
        return sight_of(State(), State(found), trace.wanted)

    return look


def tap_on(call: Call, returned: Any, first_node: int) -> gradients.Tap:
    tensors = {**result_of(returned).tensors, **state_of(call.roots()).tensors}
    return gradients.Tap(tensors, first_node)


def _zeros(like: Json) -> torch.Tensor:
    return torch.zeros(like["shape"], dtype=DTYPES[like["dtype"]])


def run_again(call: Call, variant: Variant, trace: Trace | None, backward: Backward | None) -> Json:
    """A job. Compiles the call anew, and gives its `sight` or else its outcome."""
    _apply(call, variant)
    guards = installed_guards()
    try:
        first_node = gradients.next_node_number()
        returned = call.on(call.compiled.run)
        look = look_at_result(call, returned)
        if backward is not None:
            tensors = {**result_of(returned).tensors, **state_of(call.roots()).tensors}
            tap = gradients.Tap(tensors, first_node)
            backward.run(tensors, tap)
            look = look_at_gradients(tap)
        if guards is not None:
            guards.check()
    except Exception as error:
        return failures.outcome_of_exception(error)
    if trace is not None:
        return {"sight": look(trace)}
    result = result_of(returned)
    return {"sight": sight_of(result, State(), [])}


def changed_settings(call: Call) -> list[str]:
    """Those of Inductor's settings that the program has chosen."""
    from torch._inductor import config

    entries = config._config.items()  # type: ignore[attr-defined]
    changed = [name for name, entry in entries if _differs(_setting(name), entry.default)]
    return sorted({*changed, *call.compiled.options} - {"compile_threads"})


def _differs(value: Any, default: Any) -> bool:
    return value is not default and bool(value != default)


def _setting(name: str) -> Any:
    from torch._inductor import config

    return config.__getattr__(name)


def _apply(call: Call, variant: Variant) -> None:
    from torch._inductor import config

    from ..backends.inductor import apply_globally

    settings = variant.settings
    options = {"compile_threads": 1, **settings.get("options", {})}
    if reverted := settings.get("revert"):
        options[reverted] = config._config[reverted].default  # type: ignore[attr-defined]
    for name, value in options.items():
        call.compiled.options.pop(name, None)
        setattr(config, name, value)
    apply_globally(variant)
    if "backend" in settings:
        torch.compiler.set_stance(force_backend=settings["backend"])
    if (guards := installed_guards()) is not None:
        guards.widen(True, settings.get("paint"))
    # This keeps what Dynamo has learnt about which sizes vary.
    torch._dynamo.reset_code_caches()


def run_piece(call: Call, test: Json) -> Json:
    """A job. Gives the outcome of a graph, compiled as the call's function is."""
    from torch._inductor import config

    config.compile_threads = 1
    with torch.autocast("cpu", enabled=False), torch.inference_mode(False):
        return observe(Test.from_json(test), _Alike(call), Variant(), installed_guards())


class _Alike(Backend):
    name = "the program's back end"

    def __init__(self, call: Call) -> None:
        super().__init__("cpu", Path(tempfile.gettempdir()))
        self._compiled = call.compiled
        self.needs_module = not call.compiled.backend

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        assert self._compiled.compile_alike is not None
        return self._compiled.compile_alike(function)

    def script_compile(self, test: Test) -> ScriptPart:
        raise NotImplementedError


def with_options(variant: Variant, **options: Any) -> Variant:
    merged = {**variant.settings.get("options", {}), **options}
    return dataclasses.replace(variant, settings={**variant.settings, "options": merged})
