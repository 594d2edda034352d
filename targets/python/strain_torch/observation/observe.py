"""Runs one test, eagerly and compiled, and reports what happened. The supervisor judges it."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from ..backends.base import Backend, Variant
from ..errors import Refused, Unsupported
from ..language import source, tensors
from ..language.graph import Test
from ..language.spellings import chosen_spelling
from ..protocol import Json
from . import failures
from .guards import Guards

Function = Callable[..., Any]
Mode = Callable[[], contextlib.AbstractContextManager[None]]


def observe(test: Test, backend: Backend, variant: Variant, guards: Guards | None) -> Json:
    """The test's outcome. This leaves state behind, so it belongs in a fork."""
    if guards is not None:
        guards.install()
    try:
        backend.admit(test)
        own_eager = _run_eagerly(test, backend, guards)
        if variant.mode:
            calls = run_calls(test, backend, guards, lambda function: function, variant.mode)
        else:
            calls = run_calls(
                test, backend, guards, lambda function: backend.compile(function, test, variant)
            )
    except Refused as error:
        return {"refused": str(error)}
    except Exception as error:
        if failures.lacks_disk_space(error):
            return {"broken": f"the target cannot write its files: {error}"}
        return failures.outcome_of_exception(error)
    if not backend.runs:
        return {"status": "compiled"}
    notes = {"doubts": "strides"} if backend.simulates else {}
    outcome = {"status": "finished", "calls": calls, "own_eager": own_eager, "notes": notes}
    return {**outcome, "eager_draws": backend.has_eager_draws(test)}


def _run_eagerly(test: Test, backend: Backend, guards: Guards | None) -> list[Json]:
    is_refused = test.graph.options.get("refused")
    try:
        results = run_calls(test, backend, guards, lambda function: function)
    except (Refused, Unsupported):
        raise
    except Exception as error:
        if is_refused:
            return []
        raise Unsupported("eager of this release raises") from error
    if is_refused:
        raise Unsupported("eager of this release does not refuse it")
    # `torch.cond` and its kin use Dynamo even in eager, and what it learnt there must not last.
    if any(statement.blocks for statement in test.graph.statements):
        torch._dynamo.reset()
    return results


def run_calls(
    test: Test,
    backend: Backend,
    guards: Guards | None,
    prepare: Callable[[Function], Function],
    mode: Mode = contextlib.nullcontext,
) -> list[Json]:
    """Makes all of the test's calls on one function, which goes through `prepare` first."""
    graph = test.graph
    parameters = tensors.load_parameters(test, backend.device)
    spelling = chosen_spelling(test, backend.device) if backend.reads_python else None
    generated = source.generate(
        graph, parameters.values, backend.device, backend.needs_module, spelling
    )
    function = prepare(generated.function)
    autocast = graph.options.get("autocast") if backend.reads_python else None
    results = []
    for call, frame in enumerate(test.calls):
        arguments = tensors.load_frame(frame, graph.call_grads[call], backend.device)
        inputs = parameters.values + arguments.values
        writer = tensors.ResultWriter(parameters, arguments)
        generated.keep(*arguments.values)
        if "seed" in graph.options:
            torch.manual_seed(graph.options["seed"] + call)
        try:
            with (
                torch.set_grad_enabled(not graph.options.get("no_grad", False)),
                torch.autocast(backend.device, autocast) if autocast else contextlib.nullcontext(),
                mode(),
            ):
                outputs = function(*arguments.values)
            result = {
                "inputs": [writer.describe(value) for value in inputs],
                "outputs": [writer.describe(value) for value in outputs],
            }
            gradients = _backward(inputs, outputs, call, mode) if graph.runs_backward(call) else []
        finally:
            # An overrun outranks the exception that it may have caused.
            if guards is not None:
                guards.check()
        result["gradients"] = [writer.describe(value) for value in gradients]
        results.append({**result, "storages": writer.storages()})
    return results


def _backward(inputs: list[Any], outputs: Any, call: int, mode: Mode) -> list[torch.Tensor | None]:
    roots = {k: out for k, out in enumerate(outputs) if getattr(out, "requires_grad", False)}
    cotangents = [tensors.cotangent(output, k, call) for k, output in roots.items()]
    if roots:
        with mode():
            torch.autograd.backward(list(roots.values()), cotangents)
    leaves = [value if getattr(value, "is_leaf", False) else None for value in inputs]
    gradients = [None if leaf is None else leaf.grad for leaf in leaves]
    for leaf in leaves:
        if leaf is not None:
            leaf.grad = None
    return gradients
