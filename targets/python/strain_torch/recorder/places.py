"""Where in the user's program an operator is called: the file, the line and the module."""

import functools
import inspect
import os
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

_NOT_THE_USERS = tuple(
    os.path.dirname(file) + os.sep
    for file in (torch.__file__, os.path.dirname(__file__), os.__file__)
)


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    module: str

    def __str__(self) -> str:
        text = f"{self.file}:{self.line}" + (f" in {self.module}" if self.module else "")
        return "".join(c if c.isprintable() else " " for c in text)


class Places:
    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._modules: list[torch.nn.Module] = []
        """Held so that no other object takes their addresses."""

    def here(self) -> Place | None:
        """The innermost frame outside PyTorch, and the innermost module."""
        frames: list[types.FrameType] = []
        frame: types.FrameType | None = sys._getframe(1)
        while frame is not None:
            frames.append(frame)
            frame = frame.f_back
        module = ""
        for frame in reversed(frames):
            if frame.f_code.co_name in ("forward", "_call_impl"):
                module = self._name_of(frame.f_locals.get("self"), module)
        user = next((frame for frame in frames if _is_users(frame.f_code.co_filename)), None)
        return user and Place(shortened(user.f_code.co_filename), user.f_lineno, module)

    def name_modules_of(self, root: torch.nn.Module) -> None:
        for name, module in root.named_modules():
            self._names.setdefault(id(module), name.removeprefix("_orig_mod").lstrip("."))
            self._modules.append(module)

    def _name_of(self, module: object, outer: str) -> str:
        """The outermost module that runs gives the names."""
        if not isinstance(module, torch.nn.Module):
            return outer
        if id(module) not in self._names and not outer:
            self.name_modules_of(module)
        return self._names.get(id(module), outer)


def is_own_code(file: str) -> bool:
    """Whether it is the user's, and no installed library."""
    return "site-packages" not in file and (_is_users(file) or file.startswith(("<std", "<string")))


@functools.cache
def _is_users(file: str) -> bool:
    is_installed = "site-packages" in file and not file.startswith(_NOT_THE_USERS[:2])
    is_launcher = Path(file).name == "main.py" and Path(file).with_name("strain_torch").is_dir()
    return not is_launcher and (is_installed or not file.startswith(("<", *_NOT_THE_USERS)))


_START = Path.cwd()


@functools.cache
def shortened(file: str) -> str:
    path = Path(file).absolute()
    return str(path.relative_to(_START) if path.is_relative_to(_START) else path)


def definition_of(model: object, site: tuple[str, int]) -> tuple[str, str, int]:
    """A function's or a module's name, file and line. One of PyTorch's own is put at `site`."""
    is_module = isinstance(model, torch.nn.Module)
    function: Any = type(model).forward if isinstance(model, torch.nn.Module) else model
    function = inspect.unwrap(function)
    name = type(model).__name__ if is_module else getattr(function, "__qualname__", None)
    code = getattr(function, "__code__", None)
    is_defined = code is not None and _is_users(code.co_filename)
    file, line = (code.co_filename, code.co_firstlineno) if code and is_defined else site
    return (name or type(function).__name__).rpartition("<locals>.")[2], shortened(file), line


def module_of(function: Any) -> torch.nn.Module | None:
    """The module that it calls, if it is no more than that."""
    if getattr(function, "__code__", None) and function.__code__.co_name == "inner":
        function = getattr(function, "__wrapped__", function)
    is_call = getattr(function, "__name__", "") in ("_call_impl", "_wrapped_call_impl", "__call__")
    owner = getattr(function, "__self__", None) if is_call else function
    return owner if isinstance(owner, torch.nn.Module) else None
