"""A user's own compiler, from a file with a `compile` function (docs/own-target.md)."""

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
from .base import Function, ScriptPart, Variant

_FLAGS = ("strides", "aliasing", "mutation", "gradients", "accuracy", "wrapping")


class UserAdapter(AheadOfTime):
    batch = 4

    def __init__(self, path: Path, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self.name = path.stem
        self._path = path
        self._names = _run_file(path)
        if not callable(self._names.get("compile")):
            raise Refused(f"{path} defines no function compile(model, example_inputs)")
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
            if isinstance(root, NotImplementedError):
                raise Unsupported(failures.title_of(root)) from error
            if root is error:
                raise
            log = "".join(traceback.format_exception(error))
            raise Failed("error", failures.title_of(root), log) from error

    def variants(self) -> list[Variant]:
        return [Variant("stage", name) for name in self._stages] if len(self._stages) > 1 else []

    def script_compile(self, test: Test) -> ScriptPart:
        load = f"sys.path.insert(0, {str(self._path.parent)!r})\n"
        load += f"adapter = runpy.run_path({str(self._path)!r})"
        return self.script_around('adapter["compile"]', [load])

    def rehearse(self, thoroughly: bool) -> None:
        # The user's compiler may start threads, which a fork would lack, unless it says otherwise.
        self._names.get("warm_up", lambda: None)()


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
