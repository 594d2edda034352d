"""Puts the watcher around whatever `torch.compile` makes, and around backward passes.

Each function here is called once PyTorch's module has been imported by the program itself.
"""

import functools
import inspect
import itertools
import os
import platform
import sys
from typing import Any

import torch

from ..backends.base import Function, Variant
from ..observation.guards import installed_guards
from ..protocol import Json
from ..recorder.places import definition_of, module_of
from .calls import Call, Compiled, Origin
from .watcher import Watcher

_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
# What lies between a program and Dynamo when it compiles. All else is PyTorch's own use of it.
_FRONT_DOORS = ("__init__.py", "_dynamo/eval_frame.py", "_compile.py", "nn/modules/", "compiler/")


def subject() -> Json:
    """What is under test."""
    capability = torch.backends.cpu.get_cpu_capability().lower()
    facts = {
        "python": platform.python_version(),
        "isa": "scalar" if capability in ("default", "no avx") else capability,
        "guard zones": "yes" if installed_guards() else "no",
    }
    return {"release": torch.__version__.partition("+")[0], "facts": facts}


def watch_backward(watcher: Watcher) -> None:
    run = torch.autograd._engine_run_backward

    def run_backward(*arguments: Any, **keywords: Any) -> Any:
        if hasattr(watcher.local, "graphs"):
            return run(*arguments, **keywords)
        return watcher.backward(lambda: run(*arguments, **keywords), is_partial=bool(arguments[4]))

    torch.autograd._engine_run_backward = run_backward


def watch_dynamo(watcher: Watcher) -> None:
    from torch._dynamo import eval_frame

    # Inductor sets this as it loads a first kernel. Adding a variable moves the environment, which
    # at times fails the `execve` of a thread that is starting the C++ compiler.
    os.environ.setdefault("_TORCHINDUCTOR_PYOBJECT_TENSOR_DATA_PTR", "")
    optimize = eval_frame.OptimizeContext.__call__

    def optimize_and_watch(context: Any, function: Any) -> Any:
        made = optimize(context, function)
        site = site_of_caller()
        if not inspect.isfunction(made) or context.export or site is None:
            return made
        inner = made._torchdynamo_orig_callable  # type: ignore[attr-defined]
        # Dynamo may take a decorator around a compiled function for that function itself.
        is_decorated = getattr(function, "_torchdynamo_wrapper_id", id(function)) != id(function)
        eager = function if is_decorated and inspect.isfunction(function) else inner
        backend, options = _backend_of(context)
        compiled = Compiled(
            origin_of(module_of(inner) or inner, site, backend),
            made,
            eager,
            lambda: module_of(inner) or inner,
            functools.partial(optimize, context),
            backend,
            functools.partial(_stages_of, backend),
            {"wrapping": backend != "inductor"},
            options,
        )
        watched = functools.wraps(made)(watching(watcher, compiled))
        watched._torchdynamo_wrapper_id = id(watched)  # type: ignore[attr-defined]
        return watched

    eval_frame.OptimizeContext.__call__ = optimize_and_watch  # type: ignore[method-assign,assignment]
    # After a graph break, Dynamo would compile these frames too.
    for function in (watching(watcher, None), torch.autograd._engine_run_backward):
        eval_frame.skip_code(function.__code__)
    _number_graphs(watcher)


def watching(watcher: Watcher, compiled: Any) -> Function:
    def watched(*arguments: Any, **keywords: Any) -> Any:
        if hasattr(watcher.local, "graphs"):
            return compiled.run(*arguments, **keywords)
        return watcher.call(Call(compiled, arguments, keywords))

    return watched


def site_of_caller() -> tuple[str, int] | None:
    """Where the program asks for a compilation. None if PyTorch itself does."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        file = frame.f_code.co_filename
        if file.startswith(_TORCH) and not file.removeprefix(_TORCH).startswith(_FRONT_DOORS):
            return None
        if not file.startswith((_TORCH, _OURS)):
            return file, frame.f_lineno
    return None


def origin_of(model: Any, site: tuple[str, int], compiler: str) -> Origin:
    return Origin(*definition_of(model, site), f"{site[0]}:{site[1]} {compiler}")


def _backend_of(context: Any) -> tuple[str, dict[str, Any]]:
    """Its name, and Inductor's options."""
    backend = context.callback
    while inner := vars(backend).get("_torchdynamo_orig_backend") or vars(backend).get(
        "_torchdynamo_orig_callable"
    ):
        if not hasattr(backend := inner, "__dict__"):
            break
    name = getattr(backend, "compiler_name", None) or getattr(backend, "__name__", "custom")
    return (
        ("inductor", backend.config)
        if isinstance(backend, torch._TorchCompileInductorWrapper)
        else (str(name), {})
    )


def _stages_of(backend: str) -> list[Variant]:
    if backend == "inductor":
        from ..backends.inductor import stages

        return stages("cpu")
    return [Variant("stage", "dynamo", {"backend": "eager"}), Variant("stage", backend)]


def _number_graphs(watcher: Watcher) -> None:
    """Dynamo falls back to eager silently, and compiles anew without a word."""
    from torch._dynamo.output_graph import OutputGraph

    call_user_compiler = OutputGraph.call_user_compiler
    numbers = itertools.count()

    def compile_and_number(*arguments: Any, **keywords: Any) -> Function:
        graph, number = call_user_compiler(*arguments, **keywords), next(numbers)
        if not hasattr(watcher.local, "graphs") or torch.compiler.is_exporting():
            return graph

        @functools.wraps(graph, updated=())
        def numbered(*inputs: Any) -> Any:
            watcher.note_graph(number)
            return graph(*inputs)

        return numbered

    OutputGraph.call_user_compiler = compile_and_number  # type: ignore[method-assign]
