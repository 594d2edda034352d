"""Puts the watcher around exported programs and AOTInductor's packages.

They are judged against the module that was exported, as it was then.
"""

import contextlib
import copy
import functools
import io
import itertools
import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import torch.export
from torch.utils import _pytree as pytree

from ..backends.base import Function
from . import hooks
from .calls import Call, Compiled, Origin
from .watcher import Watcher

_NUMBERS = itertools.count(-1, -1)
"""For variants, beside those of Dynamo's graphs."""


@dataclass
class _Source:
    origin: Origin
    module: torch.nn.Module
    """A copy, which shares the original's tensors."""
    examples: tuple[Any, Any]
    export: Callable[[Any, Any], Any]
    """Does to a module and its arguments what was done to this one."""
    has_state: bool = False
    """Whether a call changes its buffers."""


class Exports:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._programs: weakref.WeakKeyDictionary[Any, _Source] = weakref.WeakKeyDictionary()
        self._files: dict[int, _Source] = {}
        """By their contents."""

    def watch_export(self) -> None:
        program = torch.export.ExportedProgram
        self._replace(torch.export, "export", self._export)
        self._replace(torch.export, "save", self._save)
        self._replace(torch.export, "load", self._load)
        self._replace(program, "run_decompositions", self._decompose)
        self._replace(program, "module", self._module)

    def watch_packages(self) -> None:
        self._replace(torch._inductor, "aoti_compile_and_package", self._package)
        self._replace(torch._inductor, "aoti_load_package", self._load_package)

    def _replace(self, owner: Any, name: str, replacement: Function) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replaced(*arguments: Any, **keywords: Any) -> Any:
            if hasattr(self._watcher.local, "graphs") or hooks.site_of_caller() is None:
                return original(*arguments, **keywords)
            return replacement(original, *arguments, **keywords)

        setattr(owner, name, replaced)

    def _attempt(self, source: _Source, build: Callable[[], Any]) -> Any:
        module = source.module
        compiled = Compiled(source.origin, module, module, lambda: module, lambda f: f, "")
        return self._watcher.attempt(Call(compiled, *source.examples), build)

    def _export(
        self, export: Function, mod: Any, args: Any = (), kwargs: Any = None, **rest: Any
    ) -> Any:
        site = hooks.site_of_caller()
        if site is None or (module := _copy_of(mod, shares_tensors=True)) is None:
            return export(mod, args, kwargs, **rest)
        alike = functools.partial(export, strict=rest.get("strict", False))
        source = _Source(hooks.origin_of(mod, site, "export"), module, (args, kwargs or {}), alike)
        program = self._attempt(source, lambda: export(mod, args, kwargs, **rest))
        self._programs[program] = source
        return program

    def _decompose(self, decompose: Function, program: Any, *arguments: Any, **rest: Any) -> Any:
        if (source := self._programs.get(program)) is None:
            return decompose(program, *arguments, **rest)
        result = self._attempt(source, lambda: decompose(program, *arguments, **rest))
        self._programs[result] = replace(
            source, export=lambda *given: decompose(source.export(*given), *arguments, **rest)
        )
        return result

    def _save(self, save: Function, ep: Any, f: Any, *arguments: Any, **rest: Any) -> None:
        save(ep, f, *arguments, **rest)
        if ep in self._programs:
            self._files[_digest_of(f)] = self._programs[ep]

    def _load(self, load: Function, f: Any, *arguments: Any, **rest: Any) -> Any:
        program = load(f, *arguments, **rest)
        if source := self._files.get(_digest_of(f)):
            self._programs[program] = source
        return program

    def _module(self, unlift: Function, program: Any, *arguments: Any, **rest: Any) -> Any:
        exported = unlift(program, *arguments, **rest)
        if (source := self._programs.get(program)) is None:
            return exported
        # Each of these modules has a class of its own, through which its calls go.
        kind, code = type(exported), exported.code
        call = kind._wrapped_call
        names = _tensors_of(source.module).keys()

        def tensors() -> dict[str, torch.Tensor]:
            return {name: t for name, t in _tensors_of(exported).items() if name in names}

        def eager(*arguments: Any, **keywords: Any) -> Any:
            return torch.func.functional_call(
                source.module, tensors(), arguments, keywords, tie_weights=False
            )

        def alike(piece: Any) -> Function:
            return lambda *given: unlift(source.export(piece, given))(*given)

        run = self._numbered(functools.partial(call, exported))
        watched = hooks.watching(
            self._watcher, Compiled(source.origin, run, eager, tensors, alike, "")
        )

        def dispatch(module: Any, *arguments: Any, **keywords: Any) -> Any:
            # A graph that the program has rewritten is meant to differ.
            if torch.compiler.is_compiling() or module is not exported or module.code != code:
                return call(module, *arguments, **keywords)
            return watched(*arguments, **keywords)

        kind._wrapped_call = staticmethod(dispatch)
        return exported

    def _package(self, package: Function, program: Any, *arguments: Any, **rest: Any) -> Any:
        source = self._programs.get(program)
        if source is None:
            site = hooks.site_of_caller() or ("", 0)
            module = program.module()
            origin = hooks.origin_of(module, site, "export")
            source = _Source(origin, module, program.example_inputs, torch.export.export)
        origin = replace(source.origin, site=source.origin.site.rpartition(" ")[0] + " aoti")
        first, settings = source.export, rest.get("inductor_configs")
        source = replace(
            source,
            origin=origin,
            has_state=_writes_to_buffers(program),
            module=_copy_of(source.module, shares_tensors=False) or source.module,
            export=lambda *given: package(first(*given), inductor_configs=dict(settings or {})),
        )
        path = self._attempt(source, lambda: package(program, *arguments, **rest))
        self._files[_digest_of(path)] = source
        return path

    def _load_package(self, load: Function, path: Any, *arguments: Any, **rest: Any) -> Any:
        runner = load(path, *arguments, **rest)
        source = self._files.get(_digest_of(path))
        run = self._numbered(runner.__call__)
        if source is None:
            origin = hooks.origin_of(runner, hooks.site_of_caller() or ("", 0), "aoti")
            compiled = Compiled(origin, run, run, tuple, lambda piece: piece, "")
            compiled.obstacle = "the package was built elsewhere, so there is no eager model for it"
        else:

            def alike(piece: Any) -> Function:
                return lambda *given: load(source.export(piece, given))(*given)

            promises = {"aliasing": False, "wrapping": False}
            twin = _copy_of(source.module, shares_tensors=not source.has_state) or source.module
            eager = torch.no_grad()(twin)
            run = _in_step_with(eager, run) if source.has_state else run
            compiled = Compiled(source.origin, run, eager, tuple, alike, "", list, promises)
        call = staticmethod(hooks.watching(self._watcher, compiled))
        runner.__class__ = type(type(runner).__name__, (type(runner),), {"__call__": call})
        return runner

    def _numbered(self, function: Function) -> Function:
        number = next(_NUMBERS)

        def numbered(*arguments: Any, **keywords: Any) -> Any:
            self._watcher.note_graph(number)
            return function(*arguments, **keywords)

        return numbered


def _writes_to_buffers(program: Any) -> bool:
    has_buffers = bool(program.graph_signature.buffers)
    return has_buffers and bool(program.run_decompositions({}).graph_signature.buffers_to_mutate)


def _in_step_with(eager: Function, run: Function) -> Function:
    """A package hides its buffers, so eager's copy of them has to go through each call too."""

    def run_both(*arguments: Any, **keywords: Any) -> Any:
        copies = pytree.tree_map_only(torch.Tensor, torch.clone, (arguments, keywords))
        result = run(*arguments, **keywords)
        with torch.random.fork_rng(devices=[]), contextlib.suppress(Exception):
            eager(*copies[0], **copies[1])
        return result

    return run_both


def _tensors_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    parts = module.named_parameters, module.named_buffers
    return {name: tensor for part in parts for name, tensor in part(remove_duplicate=False)}


def _copy_of(module: Any, shares_tensors: bool) -> torch.nn.Module | None:
    if not isinstance(module, torch.nn.Module):
        return None
    shared = {id(t): t for t in _tensors_of(module).values()} if shares_tensors else {}
    try:
        return copy.deepcopy(module, shared)
    except Exception:
        return module


def _digest_of(file: Any) -> int:
    if isinstance(file, io.BytesIO):
        return zlib.crc32(file.getvalue())
    path = Path(str(getattr(file, "name", "") if isinstance(file, io.IOBase) else file))
    return zlib.crc32(path.read_bytes()) if path.is_file() else 0
