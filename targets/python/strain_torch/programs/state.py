"""Finds what a call can reach, and names it by a path such as `self.cache[0].keys`.

A path means the same in a fork, so eager's state there can be compared with the program's here.
No code of the program runs meanwhile.
"""

import collections
import enum
import functools
import sys
import types
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ..recorder.places import is_own_code

_MOST_OBJECTS = 300_000
_DEEPEST = 40
_LARGEST_BASE = 64 << 20
_PLAIN = (
    *(type(None), enum.Enum, bool, int, complex, str, bytes, range, slice),
    *(torch.dtype, torch.device),
)
_SEQUENCES = (list, tuple, collections.deque)
_MACHINERY = (
    *("_", "asyncio", "concurrent", "logging", "multiprocessing", "strain", "threading", "tqdm"),
    *("torch._", "torch.export", "torch.fx", "torch.utils", "triton", "typing", "weakref"),
)
_MODULE_PARTS = ("_parameters", "_buffers", "_modules")

Children = Iterator[tuple[str, Any]]


@dataclass
class State:
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    """What else is there, in words. Each tensor has an entry too."""
    converted: set[str] = field(default_factory=set)
    """The tensors that stand for Python's floats or NumPy's arrays."""


def state_of(roots: Iterable[tuple[str, Any]]) -> State:
    return _Walk(is_result=False).run(roots)


def result_of(result: Any) -> State:
    """A container that it has twice is entered twice, and modules are not entered."""
    return _Walk(is_result=True).run([("result", result)])


class _Walk:
    def __init__(self, is_result: bool) -> None:
        self._is_result = is_result
        self._state = State()
        self._seen: dict[int, Any] = {}
        self._tensor_paths: dict[int, str] = {}

    def run(self, roots: Iterable[tuple[str, Any]]) -> State:
        # Breadth first, so that each thing gets its shortest path.
        pending = collections.deque((path, value, 0) for path, value in roots)
        with torch._C.DisableTorchFunction():
            while pending and len(self._state.values) < _MOST_OBJECTS:
                path, value, depth = pending.popleft()
                # Many objects lead to one class.
                if (
                    not self._is_result
                    and path == _name_of_class(value)
                    and id(value) in self._seen
                ):
                    continue
                while path in self._state.values:
                    path += "'"
                children = self._visit(path, value)
                if depth < _DEEPEST:
                    pending.extend((name, child, depth + 1) for name, child in children)
        return self._state

    def _visit(self, path: str, value: Any) -> list[tuple[str, Any]]:
        kind = type(value)
        values = self._state.values
        values[path] = f"a {kind.__name__}"
        if (numbers := _as_tensor(value)) is not None:
            self._state.tensors[path] = numbers
            self._state.converted.add(path)
        elif _is_plain(value):
            values[path] = _spelled(value)
        elif issubclass(kind, torch.Tensor):
            return list(self._visit_tensor(path, value))
        elif issubclass(kind, set | frozenset):
            members = _base_of(value, set, frozenset).__iter__(value)
            values[path] += f" of {sorted(_spelled(one) for one in members if _is_plain(one))}"
        else:
            if base := _base_of(value, *_SEQUENCES, dict):
                values[path] += f" of {base.__len__(value)}"
            if issubclass(kind, dict):
                values[path] += f", in the order [{_keys_of(value)}]"
            if self._is_result or issubclass(kind, tuple) or id(value) not in self._seen:
                self._seen[id(value)] = value
                return list(self._children(path, value))
        return []

    def _visit_tensor(self, path: str, tensor: torch.Tensor) -> Children:
        self._tensor_paths.setdefault(id(tensor), path)
        self._state.values[path] = "a tensor"
        if self._is_result and tensor.requires_grad:
            role = "passes its gradient on" if tensor.grad_fn else "is a leaf of autograd"
            self._state.values[path] += f" that requires a gradient and {role}"
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            parts = vars(tensor).items()
            yield from ((f"{path}.{k}", v) for k, v in parts if isinstance(v, torch.Tensor))
        elif tensor.is_meta:
            self._state.values[path] += f" of {tensor.dtype} and {list(tensor.shape)} without data"
        else:
            self._state.tensors[path] = tensor
        if self._is_result:
            return
        if tensor.is_leaf and tensor.requires_grad:
            yield f"{path}.grad", tensor.grad
        if (base := tensor._base) is not None and base.numel() < _LARGEST_BASE:
            yield f"{path}._base", base

    def _children(self, path: str, value: Any) -> Children:
        kind = type(value)
        if base := _base_of(value, *_SEQUENCES):
            yield from ((f"{path}[{i}]", item) for i, item in enumerate(base.__iter__(value)))
        elif issubclass(kind, dict):
            for i, (key, item) in enumerate(dict.items(value)):
                name = _spelled(key) if _is_plain(key) else self._tensor_paths.get(id(key), i)
                yield f"{path}[{name}]", item
        if issubclass(kind, type) and not self._is_result:
            yield from _members(value)
        if issubclass(kind, types.ModuleType | type):
            return
        if issubclass(kind, torch.nn.Module) or callable(value):
            if not self._is_result:
                yield from _parts_of_callable(path, value)
        elif kind.__module__ == "__main__" or not kind.__module__.startswith(_MACHINERY):
            yield from ((f"{path}.{name}", part) for name, part in _attributes(value).items())
            yield from () if self._is_result else [(kind.__name__, kind)]


def _base_of(value: Any, *kinds: type) -> Any:
    """The first that it is of, or None. Its methods stand in for a subclass's, which may raise."""
    return next((kind for kind in kinds if issubclass(type(value), kind)), None)


def _is_plain(value: Any) -> bool:
    return issubclass(type(value), _PLAIN)


def _spelled(value: Any) -> str:
    return str(_base_of(value, *_PLAIN).__repr__(value))


def _as_tensor(value: Any) -> torch.Tensor | None:
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(type(value), numpy.ndarray | numpy.generic):
        is_numeric = value.dtype.kind in "biufc" and value.dtype.isnative
        return torch.from_numpy(numpy.array(value, order="C")) if is_numeric else None
    is_list = type(value) is list and len(value) > 8 and all(type(v) is float for v in value)
    if is_list or issubclass(type(value), float):
        numbers = value if is_list else float.__float__(value)
        return torch.tensor(numbers, dtype=torch.float64, device="cpu")
    return None


def _attributes(value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    members = (
        item
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for item in vars(kind).items()
    )
    slots = [name for name, member in members if type(member) is types.MemberDescriptorType]
    for name in ["__dict__", *slots]:
        try:
            part = object.__getattribute__(value, name)
        except AttributeError:
            continue
        found.update(part if name == "__dict__" else {name: part})
    return found


def _name_of_class(value: Any) -> str | None:
    return value.__name__ if issubclass(type(value), type) else None


def _keys_of(mapping: Any) -> str:
    keys = _base_of(mapping, collections.OrderedDict, dict).keys(mapping)
    return ", ".join(_spelled(key) for key in keys if _is_plain(key))


def _members(kind: type) -> Children:
    """Of the program's own classes. Methods lead to the globals and closures that they use."""
    for base in filter(_is_own_namespace, kind.__mro__):
        for name, member in vars(base).items():
            if isinstance(member, staticmethod | classmethod):
                member = member.__func__
            if type(member) is types.FunctionType or not name.startswith("__"):
                yield f"{base.__name__}.{name}", member


def _parts_of_callable(path: str, value: Any) -> Children:
    if type(value) is types.FunctionType:
        yield from _parts_of_function(path, value)
    elif type(value) is types.MethodType:
        yield "self", value.__self__
        yield f"{path}.__func__", value.__func__
    elif type(value) is functools.partial:
        yield from ((f"{path}.{n}", getattr(value, n)) for n in ("func", "args", "keywords"))
    elif isinstance(value, torch.nn.Module) or not type(value).__module__.startswith(
        ("torch", "triton")
    ):
        for name, part in _attributes(value).items():
            if name in _MODULE_PARTS:
                yield from ((f"{path}.{key}", item) for key, item in part.items())
            elif not (isinstance(part, dict) and name.startswith("_") and not part):
                yield f"{path}.{name}", part
        yield type(value).__name__, type(value)


def _parts_of_function(path: str, function: types.FunctionType) -> Children:
    if (wrapped := vars(function).get("_torchdynamo_orig_callable")) is not None:
        yield f"{path}.__wrapped__", wrapped
        return
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if cell != types.CellType():
            yield name, cell.cell_contents
    if not is_own_code(code.co_filename):
        return
    yield f"{path}.__defaults__", function.__defaults__
    yield from ((f"{path}.{name}", part) for name, part in vars(function).items())
    names = sorted(_names_in(code))
    for name in filter(function.__globals__.__contains__, names):
        yield name, (owner := function.__globals__[name])
        if _is_own_namespace(owner):
            yield from ((f"{name}.{n}", vars(owner)[n]) for n in names if n in vars(owner))


def _is_own_namespace(value: Any) -> bool:
    module = sys.modules.get(value.__module__) if isinstance(value, type) else value
    return type(module) is types.ModuleType and is_own_code(vars(module).get("__file__") or "<")


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, types.CodeType))
    return set(code.co_names).union(*inner)
