"""Runs a user's script with PyTorch's compilers replaced by recorders."""

import contextlib
import copy
import functools
import inspect
import random
import runpy
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import torch._dynamo
import torch._inductor.config
import torch.export
from torch.utils import _pytree as pytree

from ..errors import Refused
from . import blocks
from .homes import numbers_around
from .places import definition_of, is_own_code, module_of
from .recorder import Recorder
from .trace import Recording, captured_variable

_SEED = 0
_CONFIGS: dict[str, Any] = {"": torch._inductor.config, "dynamo__": torch._dynamo.config}
# Settings that a dumped graph carries, and that are about dumping rather than compiling.
_DEBUG_SETTINGS = ("trace.", "debug", "repro_", "verbose", "compile_threads", "test_configs.")


class _Finished(BaseException):
    """The script needs a real exported program from here on."""


def record_script(words: list[str], is_module: bool) -> "Session":
    """`words` are the program and its arguments."""
    session, path = Session(), Path(words[0]).absolute()
    torch.manual_seed(_SEED)
    random.seed(_SEED)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(_SEED)
    sys.argv = list(words)
    # As Python does for a script that is a symbolic link.
    sys.path.insert(0, str(Path.cwd() if is_module else path.resolve().parent))
    try:
        with session.intercepting(), contextlib.redirect_stdout(sys.stderr):
            if is_module:
                runpy.run_module(words[0], run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(str(path), run_name="__main__")
    except _Finished:
        pass
    except SystemExit as stop:
        if stop.code:
            raise Refused(f"the script exits with {stop.code!r}") from stop
    except Exception as error:
        session.raise_problem()
        if session.record_refusal(error):
            return session
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f" at line {lines[-1]}" if lines else ""
        raise Refused(f"the script fails{place}: {type(error).__name__}: {error}") from error
    else:
        session.record_refusal(None)
    return session


def record_archive(path: Path) -> "Session":
    try:
        program = torch.export.load(path)
        module = program.module()
    except Exception as error:
        raise Refused(f"PyTorch {torch.__version__} cannot load it: {error}") from error
    if program.example_inputs is None:
        raise Refused("the archive holds no example inputs")
    session = Session()
    try:
        session.export(module, *program.example_inputs, dynamic_shapes=program.range_constraints)
    except Exception as error:
        session.raise_problem()
        raise Refused(f"its program fails: {type(error).__name__}: {error}") from error
    return session


class Session:
    def __init__(self) -> None:
        self._recordings: dict[Any, Recording] = {}
        self._recorder: Recorder | None = None
        self._failed: tuple[BaseException, Any, Callable[[], Any]] | None = None
        """The last call that raised: its error, its recording's key, and how to make it again."""
        self._defaults = _settings()
        self._threads = torch.get_num_threads()
        self._dropped: list[str] = []

    def intercepting(self) -> contextlib.ExitStack:
        from torch._dynamo.repro import after_aot

        stack = contextlib.ExitStack()
        replacements: list[tuple[Any, str, Any]] = [
            (torch, "compile", self.compile),
            (torch.export, "export", self.export),
            (after_aot, "run_repro", self.run_repro),
            (torch._inductor, "aoti_compile_and_package", self._package),
            (torch.autograd, "backward", self._noting_backward(torch.autograd.backward)),
            (torch.autograd, "grad", self._noting_backward(torch.autograd.grad)),
        ]
        for owner, name, replacement in replacements:
            stack.enter_context(mock.patch.object(owner, name, replacement))
        blocks.intercept(
            stack,
            lambda: self._recorder if self._recorder and not self._recorder.is_muted else None,
        )
        return stack

    def compile(self, model: Any = None, **keywords: Any) -> Any:
        if model is None:
            return functools.partial(self.compile, **keywords)
        # `torch.cond` and its kin compile themselves even in eager.
        is_pytorchs = str(getattr(model, "__module__", "")).startswith("torch._higher_order_ops")
        if self._recorder or is_pytorchs or keywords.get("disable"):
            return model
        options = {k: keywords[k] for k in ("dynamic", "mode") if keywords.get(k) is not None}
        options.update({"fullgraph": True} if keywords.get("fullgraph") else {})
        options.update(
            {k.replace(".", "__"): v for k, v in (keywords.get("options") or {}).items()}
        )
        return self._wrap(model, options, keywords.get("backend") or "inductor")

    def export(
        self, mod: Any, args: Any = (), kwargs: Any = None, *, dynamic_shapes: Any = None, **_: Any
    ) -> "_Program":
        wrapped = self._wrap(mod, {"dynamic": True} if dynamic_shapes else {}, "export")
        wrapped(*args, **(kwargs or {}))
        return _Program(wrapped)

    def run_repro(
        self, mod: Any, load_args: Any, *, tracing_mode: Any = None, **keywords: Any
    ) -> None:
        """The entry point of an `fx_graph_runnable.py`."""
        from torch._dynamo.debug_utils import InputReader

        reader = InputReader(save_dir=keywords.get("save_dir"))
        load_args(reader)
        with torch.no_grad():
            self.compile(mod, dynamic=tracing_mode == "symbolic" or None)(*reader.args)

    def record_refusal(self, error: BaseException | None) -> bool:
        """A compiled call that eager refuses becomes the graph, if that `error` has ended the
        script, or if the script has caught it and made no other call."""
        if self._failed is None:
            return False
        refusal, key, call_again = self._failed
        if refusal is not error and (error or any(r.traces for r in self._recordings.values())):
            return False
        former = self._recordings[key]
        self._recordings = {
            key: Recording({**former.options, "refused": True}, definition=former.definition)
        }
        try:
            with self.intercepting(), contextlib.redirect_stdout(sys.stderr):
                call_again()
        except Exception:
            return False  # No compiler would answer it either.
        return True

    def raise_problem(self) -> None:
        for recording in self._recordings.values():
            _raise_problem(recording)

    def recordings(self) -> list[Recording]:
        """Bug reports often try other back ends first, so Inductor's functions come first."""
        called = [(key[1], r) for key, r in self._recordings.items() if r.traces or r.problems]
        if not called:
            raise Refused("it calls nothing that it has handed to torch.compile or torch.export")
        return [entry[1] for entry in sorted(called, key=lambda entry: entry[0] != "inductor")]

    def dropped(self, recording: Recording) -> list[str]:
        """What the script does, and that function's graph does not."""
        dropped = [*recording.dropped, *self._dropped]
        if torch.get_num_threads() != self._threads:
            dropped.append(f"the number of threads, {torch.get_num_threads()}")
        lowerings = getattr(sys.modules.get("torch._inductor.lowering"), "lowerings", {})
        for operator, lowering in lowerings.items():
            code = getattr(inspect.unwrap(lowering), "__code__", None)
            if code is not None and is_own_code(code.co_filename):
                dropped.append(f"the lowering of {operator}")
        if recording.ran_backward:
            dropped.append("the script's own backward pass, for which it has the language's")
        captured = [one for one in recording.captured.values() if not one.tensor.is_inference()]
        is_changed = any(one.tensor._version != one.version for one in captured)
        if is_changed and not any(trace.writes for trace in recording.traces):
            dropped.append("changes to parameters between calls, such as an optimizer's")
        return list(dict.fromkeys(dropped))

    def _package(self, *_: Any, **__: Any) -> None:
        self._dropped.append("AOTInductor, and its settings")
        raise _Finished

    def _start(self, model: Any, options: dict[str, Any], backend: Any, site: Any) -> Recording:
        changed = {k: v for k, v in _settings().items() if v != self._defaults.get(k)}
        recording = Recording({}, definition=definition_of(module_of(model) or model, site))
        for name, value in {**changed, **options}.items():
            try:
                recording.options[name] = _as_option(value)
            except TypeError:
                recording.dropped.append(f"the setting {name}, which is code")
        if backend not in ("inductor", "export"):
            recording.dropped.append(f"the back end {getattr(backend, '__name__', backend)}")
        return recording

    def _wrap(self, model: Any, options: dict[str, Any], backend: Any) -> Any:
        own = [f for f in traceback.extract_stack() if is_own_code(f.filename)]
        site = (own[-1].filename, own[-1].lineno) if own else ("", 0)

        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._recorder:
                return model(*arguments, **keywords)
            # Dynamo's cache is on the code, so compiling a function again continues its calls.
            key = (model, str(backend), repr(options))
            if key not in self._recordings:
                self._recordings[key] = self._start(model, options, backend, site)
            self._recorder = Recorder(self._recordings[key], numbers_around(model))
            try:
                return _record_call(
                    self._recorder, self._recordings[key], model, arguments, keywords
                )
            except Exception as error:
                self._failed = error, key, functools.partial(call, *arguments, **keywords)
                raise
            finally:
                self._recorder = None

        if isinstance(model, torch.nn.Module):
            return _RecordingModule(model, call)
        return functools.wraps(model)(call)

    def _noting_backward(self, original: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def backward(*arguments: Any, **keywords: Any) -> Any:
            for recording in self._recordings.values():
                recording.ran_backward = True
            return original(*arguments, **keywords)

        return backward


def _raise_problem(recording: Recording) -> None:
    if recording.problems:
        raise Refused(f"the graph language cannot hold {recording.problems[0]}")


def _settings() -> dict[str, Any]:
    """The compilers' global settings, named as options."""
    settings = {}
    for prefix, config in _CONFIGS.items():
        for name in config._config:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FutureWarning)
                value = config.__getattr__(name)
            if not name.startswith(_DEBUG_SETTINGS) and not isinstance(value, set):
                copied = copy.copy(value) if isinstance(value, dict | list) else value
                settings[prefix + name.replace(".", "__")] = copied
    return settings


def _as_option(value: Any) -> Any:
    """A dictionary becomes a list of pairs. Raises TypeError for what is no literal."""
    if isinstance(value, dict):
        return [[_as_option(key), _as_option(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_as_option(item) for item in value]
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(type(value))


def _record_call(
    recorder: Recorder, recording: Recording, model: Any, arguments: Any, keywords: Any
) -> Any:
    owner = getattr(model, "__self__", model)
    modules = [item for item in (owner, *arguments) if isinstance(item, torch.nn.Module)]
    for module in modules:
        recording.places.name_modules_of(module)
        for name, tensor in [*module.named_parameters(), *module.named_buffers()]:
            recording.captured_names.setdefault(captured_variable(tensor), name)

    is_forward = isinstance(owner, torch.nn.Module) and (
        owner is model or model.__name__ == "_call_impl"
    )
    names = _positional_names(owner.forward if is_forward else model)
    names += ["arg"] * len(arguments)
    keywords = dict(sorted(keywords.items()))
    given = [*zip(names, arguments, strict=False), *keywords.items()]
    named = [(name, leaf) for name, value in given for leaf in pytree.tree_leaves(value)]
    structure = pytree.tree_structure((arguments, keywords))

    def call(leaves: list[Any]) -> Any:
        tracked_arguments, tracked_keywords = pytree.tree_unflatten(leaves, structure)
        return model(*tracked_arguments, **tracked_keywords)

    return recorder.record(call, named)


def _positional_names(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


class _RecordingModule(torch.nn.Module):
    """Stands in for the module that `torch.compile` returns."""

    def __init__(self, original: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self._orig_mod = original
        self.forward = call

    def __getattr__(self, name: str) -> Any:
        original = self._modules["_orig_mod"]
        return original if name == "_orig_mod" else getattr(original, name)


class _Program:
    """Stands in for an exported program. The real export may be the very thing that fails."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def module(self, **_: Any) -> Any:
        return self._module

    def run_decompositions(self, *_: Any, **__: Any) -> "_Program":
        return self

    def __getattr__(self, name: str) -> Any:
        raise _Finished

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # Consumers such as `torch.export.save` check the type before they touch anything.
        return torch.export.ExportedProgram
