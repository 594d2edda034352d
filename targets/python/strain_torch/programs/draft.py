"""The graph of one eager call, while it is written: its inputs, statements and outputs."""

import keyword
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ..language import tensors
from ..language.dtypes import DTYPE_NAMES, DTYPES
from ..recorder import text
from ..recorder.places import Place

Layout = tuple[torch.dtype, tuple[int, ...], tuple[int, ...], int]


class Untraceable(Exception):
    """The call does something that a graph cannot follow."""


@dataclass
class Memory:
    """A storage, and the variables that view it."""

    address: StorageWeakRef
    """Held so that no other storage takes it."""
    views: dict[Layout, str] = field(default_factory=dict)
    given: torch.UntypedStorage | None = None
    """What it held before the call, if it was there then."""
    is_written: bool = False
    is_addressed: bool = False
    """Whether an operator counts offsets in it."""


def layout_of(tensor: torch.Tensor) -> Layout:
    return tensor.dtype, tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())


class Draft:
    def __init__(self) -> None:
        self._memories: dict[int, Memory] = {}
        self._taken = {*keyword.kwlist, *DTYPES, "inf", "nan", "_", "unknown_draws"}
        self._counts: dict[str, int] = {}
        self._parameters: set[str] = set()
        self._derived: set[str] = set()
        """The views of given storages that statements make."""
        self._constants: dict[str, torch.Tensor] = {}
        self._lines: list[str] = []
        self._slopes: dict[int, Callable[[], float]] = {}
        """By line. They are measured last."""
        self._draws: dict[int, str] = {}
        """By line, what stands there when the draws are not known."""
        self.place: Place | None = None
        """Of the statements that are added from now on."""

    def knows(self, tensor: torch.Tensor) -> bool:
        return tensor.untyped_storage()._cdata in self._memories

    def memory_of(self, tensor: torch.Tensor) -> Memory:
        """One that no statement has made was there before the call."""
        storage = tensor.untyped_storage()
        if storage._cdata not in self._memories:
            self._memories[storage._cdata] = Memory(StorageWeakRef(storage), given=storage)
        return self._memories[storage._cdata]

    def name_of(self, tensor: torch.Tensor, hint: str = "given") -> str:
        memory, layout = self.memory_of(tensor), layout_of(tensor)
        if layout in memory.views:
            return memory.views[layout]
        if memory.given is not None:
            name = memory.views[layout] = self.new_name(hint)
            if isinstance(tensor, torch.nn.Parameter):
                self._parameters.add(name)
            return name
        base = next((name for like, name in memory.views.items() if like[0] == layout[0]), None)
        if base is None:
            raise Untraceable("it views a tensor as another dtype, outside PyTorch's operators")
        memory.views[layout] = self.define("as_strided.default", _view_of(base, layout))
        return memory.views[layout]

    def bind(self, tensor: torch.Tensor, name: str) -> None:
        """A statement has given `tensor` that name."""
        storage = tensor.untyped_storage()
        memory = self._memories.setdefault(storage._cdata, Memory(StorageWeakRef(storage)))
        memory.views.setdefault(layout_of(tensor), name)
        if memory.given is not None and memory.views[layout_of(tensor)] == name:
            self._derived.add(name)

    def note_write(self, tensor: torch.Tensor) -> None:
        """Before it happens."""
        memory = self.memory_of(tensor)
        if memory.given is not None and not memory.is_written:
            memory.given = memory.given.clone()
        memory.is_written = True

    def written_inputs(self) -> set[int]:
        memories = self._memories.items()
        return {key for key, memory in memories if memory.is_written and memory.given is not None}

    def has_name(self, tensor: torch.Tensor) -> bool:
        return self.knows(tensor) and layout_of(tensor) in self.memory_of(tensor).views

    def renew(self, tensor: torch.Tensor) -> str:
        """Its storage has been resized."""
        dtype, shape, strides, _ = layout_of(tensor)
        old = self._memories.pop(tensor.untyped_storage()._cdata)
        self._memories[id(old)] = replace(old, is_written=False)
        parts = [str(list(shape)), str(list(strides)), f"dtype={DTYPE_NAMES[dtype]}"]
        self.bind(tensor, self.define("empty_strided.default", parts))
        return self.name_of(tensor)

    def opaque(
        self,
        tensor: torch.Tensor,
        slope: Callable[[], float] | None,
        sources: list[str],
        is_drawn: bool = False,
    ) -> str:
        """A new variable with its present values, which are exact if there is no slope."""
        recorded = self.new_name("recorded")
        self._constants[recorded] = tensor.detach().clone()
        if slope is None:
            name = self.define("clone.default", [recorded])
        else:
            name = self.define("opaque", [recorded, "?", *sources])
            self._slopes[len(self._lines) - 1] = slope
        if is_drawn:
            self._draws[len(self._lines) - 1] = f"{name} = opaque({recorded}, 1, unknown_draws)"
        return name

    def told_apart(self, outputs: list[str]) -> list[str]:
        """A verdict names a variable, so one that stands for two paths needs a second name."""
        names: dict[str, None] = {}
        for name in outputs:
            names[self.define("alias.default", [name]) if name in names else name] = None
        return list(names)

    def new_name(self, hint: str) -> str:
        stem = re.sub(r"\W+", "_", hint, flags=re.ASCII).strip("_") or "value"
        name = stem = f"p{stem}" if stem[0].isdigit() else stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def add(self, results: list[str], op: str, arguments: list[str]) -> None:
        targets = f"{', '.join(results)} = " if results else ""
        source = f"  # from {self.place}" if self.place else ""
        self._lines.append(f"{targets}{op}({', '.join(arguments)}){source}")

    def define(self, op: str, arguments: list[str]) -> str:
        name = self.new_name(op.partition(".")[0])
        self.add([name], op, arguments)
        return name

    def write(self, outputs: list[str], folder: Path) -> dict[str, str]:
        """Gives the paths of the `graph`, and of a `blind` one that does not know its draws."""
        for number, slope in self._slopes.items():
            self._lines[number] = self._lines[number].replace("?", f"{slope():.3g}", 1)
        inputs, prelude = dict(self._constants), []
        for memory in self._memories.values():
            prelude += self._declare(memory, inputs)
        text.write_safetensors(folder / "call.safetensors", inputs)
        specs = {name: _spec_of(name, tensor) for name, tensor in inputs.items()}
        arguments = [name for name in specs if name not in self._parameters]

        def save(name: str, lines: list[str]) -> str:
            body = [*prelude, *lines, f"return {', '.join(outputs)}"]
            parts = ["# strain 2", 'recordings("call.safetensors")']
            parts += [f"{n} = parameter({s})" for n, s in specs.items() if n in self._parameters]
            parts += [f"def graph({', '.join(arguments)}):", *(f"    {line}" for line in body)]
            parts.append(f"call({', '.join(map(specs.__getitem__, arguments))})\n")
            (folder / name).write_text("\n".join(parts), encoding="utf-8", errors="replace")
            return str(folder / name)

        paths = {"graph": save("call.graph", self._lines)}
        if self._draws:
            lines = [self._draws.get(number, line) for number, line in enumerate(self._lines)]
            paths["blind"] = save("blind.graph", ["unknown_draws = empty([1])", *lines])
        return paths

    def _declare(self, memory: Memory, inputs: dict[str, torch.Tensor]) -> list[str]:
        """Each view is an input of its own, unless it matters that they share the storage."""
        views = {like: name for like, name in memory.views.items() if name not in self._derived}
        if memory.given is None or not views:
            return []
        first = _view(memory.given, next(iter(views)))
        is_all = (
            len(views) == 1 and first.nbytes == memory.given.nbytes() and 0 not in first.stride()
        )
        if is_all or not (memory.is_written or memory.is_addressed):
            inputs.update({name: _view(memory.given, like) for like, name in views.items()})
            return []
        dtype = first.dtype
        if any(like[0] != dtype for like in views):
            raise Untraceable("it writes to memory that it is given in two dtypes")
        flat = self.new_name("storage")
        inputs[flat] = torch.empty(0, dtype=dtype).set_(memory.given)
        return [
            f"{name} = as_strided.default({', '.join(_view_of(flat, like))})"
            for like, name in views.items()
        ]


def _view_of(base: str, layout: Layout) -> list[str]:
    return [base, str(list(layout[1])), str(list(layout[2])), str(layout[3])]


def _view(storage: torch.UntypedStorage, layout: Layout) -> torch.Tensor:
    dtype, shape, strides, offset = layout
    return torch.empty(0, dtype=dtype).set_(storage, offset, shape, strides)


def _spec_of(name: str, tensor: torch.Tensor) -> str:
    # Of a column of a large table, the strides would cost more than they tell.
    is_compact = tensors.extent(tensor.shape, tensor.stride(), 0) <= 4 * tensor.numel() + 1024
    strides = f", strides={list(tensor.stride())}" if is_compact else ""
    return f'{DTYPE_NAMES[tensor.dtype]}({list(tensor.shape)}{strides}, values="{name}")'
