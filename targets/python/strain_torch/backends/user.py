"""A user's own compiler, from a file with `compile` or `BACKEND` (docs/guides/own-target.md)."""

import re
import runpy
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from ..errors import Broken, Failed, Refused, Unsupported
from ..language.dtypes import DTYPES
from ..language.graph import Test
from ..observation import failures
from ..setup import cache
from .ahead_of_time import AheadOfTime, Tensors
from .base import Backend, Function, ScriptPart, Variant
from .dynamo import Registered

_UNREGISTERED = "own_backend"
_FLAGS = ("strides", "aliasing", "mutation", "gradients", "accuracy", "wrapping")


def load_adapter(path: Path, device: str, scratch: Path) -> Backend:
    names = _run_file(path)
    if callable(names.get("compile")):
        return UserAdapter(path, names, device, scratch)
    if callable(names.get("BACKEND")):
        return UserBackend(path, names["BACKEND"], device, scratch)
    raise Refused(f"{path} defines no function compile(model, example_inputs), and no BACKEND")


class UserBackend(Registered):
    """A back end of `torch.compile` that is not registered."""

    def __init__(self, path: Path, function: Function, device: str, scratch: Path) -> None:
        torch._dynamo.register_backend(lambda *a, **k: function(*a, **k), name=_UNREGISTERED)
        super().__init__(_UNREGISTERED, device, scratch)
        self._path = path

    def script_compile(self, test: Test) -> ScriptPart:
        part = super().script_compile(test)
        expression = part.expression.replace(repr(_UNREGISTERED), 'adapter["BACKEND"]')
        return ScriptPart(expression, [*part.setup, _loading(self._path)])


class UserAdapter(AheadOfTime):
    batch = 4

    def __init__(self, path: Path, names: dict[str, Any], device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self.name = path.stem
        self._path = path
        self._names = names
        self._stages = {**self._names.get("STAGES", {}), self.name: self._names["compile"]}
        self._read_promises(self._names.get("PROMISES", {}))

    def _read_promises(self, promises: dict[str, Any]) -> None:
        for name, value in promises.items():
            is_list = isinstance(value, list | tuple | set)
            if name in _FLAGS and isinstance(value, bool):
                setattr(self, name, value)
            elif name == "dtypes" and is_list and set(value) <= DTYPES.keys():
                self.dtypes = tuple(value)
            elif name == "operators" and is_list:
                self.operators = tuple(map(str, value))
            elif (name, value) == ("operators", "probe"):
                self.probe_key = cache.digest(self._path.read_bytes(), self.device)
            else:
                raise Refused(
                    f"{self._path} promises {name}={value!r}. PROMISES takes True or False for "
                    f"{', '.join(_FLAGS)}; a list of {' '.join(DTYPES)} for dtypes; and a list of "
                    'names, or "probe", for operators'
                )

    def release(self) -> str:
        return str(self._names.get("RELEASE", "unknown"))

    def build(
        self, model: torch.nn.Module, examples: Tensors, test: Test, variant: Variant
    ) -> Function:
        compiled = self._guarded(self._stages[variant.value or self.name], model, examples)
        return lambda *tensors: self._guarded(compiled, *tensors)

    def _guarded(self, function: Function, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            text = "\n".join(f"{type(one).__name__}: {one}" for one in _chain(error))
            for pattern, reason in self._names.get("UNSUPPORTED", {}).items():
                if match := re.search(pattern, text):
                    raise Unsupported(match.expand(reason)) from error
            *_, root = _chain(error)
            for one in (root, error):
                if isinstance(one, NotImplementedError):
                    raise Unsupported(failures.title_of(one)) from error
            if root is error:
                raise
            log = "".join(traceback.format_exception(error))
            raise Failed("error", failures.title_of(root), log) from error

    def variants(self) -> list[Variant]:
        return [Variant("stage", name) for name in self._stages] if len(self._stages) > 1 else []

    def script_compile(self, test: Test) -> ScriptPart:
        return self.script_around('adapter["compile"]', [_loading(self._path)])

    def rehearse(self, thoroughly: bool) -> None:
        # The user's compiler may start threads, which a fork would lack, unless it says otherwise.
        self._names.get("warm_up", lambda: None)()


def _loading(path: Path) -> str:
    return f"sys.path.insert(0, {str(path.parent)!r})\nadapter = runpy.run_path({str(path)!r})"


def _run_file(path: Path) -> dict[str, Any]:
    sys.path.insert(0, str(path.parent))
    try:
        return runpy.run_path(str(path))
    except ImportError as error:
        raise Broken(f"{path} cannot import what it needs: {error}") from error
    except Exception as error:
        raise Refused(f"{path} raises when it is loaded:\n{traceback.format_exc(-1)}") from error


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
