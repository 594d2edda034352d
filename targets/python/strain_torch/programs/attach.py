"""Attaches a watcher to PyTorch's modules as the program imports them.

Importing them first would fix their settings before the program has set its environment.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..setup import environment, gpu
from .supervisor import Supervisor

if TYPE_CHECKING:
    from .watcher import Watcher


class Attachment(importlib.abc.MetaPathFinder):
    def __init__(self, supervisor: Supervisor, on_torch: Callable[["Watcher"], None]) -> None:
        self.watcher: Watcher | None = None
        gpu.ask_without_starting_cuda()
        self._supervisor = supervisor
        self._on_torch = on_torch
        self._steps: dict[str, Callable[[], None]] = {"torch": self._attach}
        sys.meta_path.insert(0, self)
        self._take_steps()

    def find_spec(
        self, name: str, path: Any, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._steps:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path, target)
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = spec or finder.find_spec(name, path, target)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_attach(module: types.ModuleType) -> None:
                execute(module)
                self._steps.pop(name)()
                self._take_steps()

            spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec

    def _take_steps(self) -> None:
        """For the modules that are there already."""
        while name := next(filter(_is_imported, self._steps), None):
            self._steps.pop(name)()

    def _attach(self) -> None:
        from ..errors import Broken
        from ..observation.guards import Guards
        from . import hooks
        from .exports import Exports
        from .watcher import Watcher

        try:
            environment.require_torch()
            if environment.compiler():
                guards = Guards()
                guards.install()
                guards.widen(False)
        except Broken as error:
            self._supervisor.tell({"broken": str(error)})
        watcher = self.watcher = Watcher(self._supervisor)
        exports = Exports(watcher)
        hooks.watch_backward(watcher)
        exports.watch_export()
        self._steps["torch._dynamo"] = lambda: hooks.watch_dynamo(watcher)
        self._steps["torch._inductor"] = exports.watch_packages
        self._supervisor.tell({"event": "subject", **hooks.subject()})
        self._on_torch(watcher)


def _is_imported(name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return spec is not None and not getattr(spec, "_initializing", False)
