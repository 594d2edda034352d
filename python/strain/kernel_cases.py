"""The arguments that a kernel is tried on: how they are drawn, built and simplified."""

import dataclasses
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch

# Around the widths of vectors and blocks, and past what 16 bits can count.
_SHORT = (1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33)
_LONG = (63, 64, 65, 127, 129, 255, 257, 1000, 1025, 4097, 33000, 66000)
_MOST_ELEMENTS = 150_000
_LAYOUTS = ("contiguous", "offset", "permuted", "gapped", "expanded")
_VALUES = ("plain", "positive", "large", "negative", "edges")


@dataclass(frozen=True)
class Operand:
    """A tensor argument of a kernel. A plain string stands for its `dims`."""

    dims: str
    """Such as "rows columns 4". Equal names have equal lengths, in all operands."""
    dtype: "torch.dtype | None" = None
    """By default the one that is being tried."""
    range: tuple[float, float] | None = None
    """Inclusive bounds of its values, for a kernel that takes only those."""


@dataclass(frozen=True)
class Case:
    lengths: dict[str, int]
    dtype: "torch.dtype"
    layouts: tuple[str, ...]
    """One for each argument."""
    values: str
    seed: int


@dataclass(frozen=True)
class Space:
    """All the cases that a kernel is meant for."""

    arguments: Sequence[Any]
    dtypes: "Sequence[torch.dtype]"
    strided: bool
    empty: bool
    edges: bool

    def draw(self, count: int, seed: int) -> list[Case]:
        """Every pair of a dtype and a kind of values comes in turn; the rest is chance."""
        choices = random.Random(seed)
        kinds = itertools.cycle(
            itertools.product(_VALUES[: None if self.edges else -1], self.dtypes)
        )
        return [self._draw(choices, *next(kinds)) for _ in range(count)]

    def _draw(self, choices: random.Random, values: str, dtype: "torch.dtype") -> Case:
        names = sorted({dim for one in self._operands() for dim in one.dims.split()})
        lengths = {name: choices.choice(_SHORT) for name in names if not name.isdigit()}
        if lengths and self.empty and choices.random() < 0.1:
            lengths[choices.choice([*lengths])] = 0
        elif lengths and choices.random() < 0.6:
            long = choices.choice([*lengths])
            lengths[long] = choices.choice(_LONG)
            while self._most_elements(lengths) > _MOST_ELEMENTS and max(lengths.values()) > 1:
                others = [name for name in lengths if name != long and lengths[name] > 1]
                lengths[max(others or [long], key=lengths.__getitem__)] //= 2
        is_strided = self.strided and choices.random() < 0.5
        layouts = tuple(
            choices.choice(_LAYOUTS[: None if is_strided else 1]) for _ in self.arguments
        )
        return Case(lengths, dtype, layouts, values, choices.getrandbits(32))

    def _operands(self) -> list[Operand]:
        return [one for one in self.arguments if isinstance(one, Operand)]

    def _most_elements(self, lengths: dict[str, int]) -> int:
        return max(math.prod(_shape_of(one, lengths)) for one in self._operands())

    def build(self, case: Case) -> tuple[Any, ...]:
        import torch

        draws = torch.Generator().manual_seed(case.seed)
        return tuple(
            _laid_out(_values_of(one, case, draws), layout) if isinstance(one, Operand) else one
            for one, layout in zip(self.arguments, case.layouts, strict=True)
        )

    def simpler_than(self, case: Case) -> Iterator[Case]:
        """The boldest first. Lengths close in by halves, so a threshold takes few rounds."""
        for name, length in sorted(case.lengths.items(), key=lambda item: -item[1]):
            steps = (length - (length >> shift) for shift in range(1, length.bit_length()))
            for shorter in dict.fromkeys(n for n in (1, 2, *steps) if n < length):
                yield dataclasses.replace(case, lengths={**case.lengths, name: shorter})
        for i, layout in enumerate(case.layouts):
            if layout != _LAYOUTS[0]:
                layouts = (*case.layouts[:i], _LAYOUTS[0], *case.layouts[i + 1 :])
                yield dataclasses.replace(case, layouts=layouts)
        for values in _VALUES[: _VALUES.index(case.values)]:
            yield dataclasses.replace(case, values=values)
        if case.dtype != self.dtypes[0]:
            yield dataclasses.replace(case, dtype=self.dtypes[0])


def _shape_of(operand: Operand, lengths: dict[str, int]) -> list[int]:
    return [int(dim) if dim.isdigit() else lengths[dim] for dim in operand.dims.split()]


def _values_of(operand: Operand, case: Case, draws: "torch.Generator") -> "torch.Tensor":
    import torch

    dtype, shape = operand.dtype or case.dtype, _shape_of(operand, case.lengths)
    ranges = {"positive": (0.5, 1.5), "negative": (-4, -1), "large": (-120, 120)}
    low, high = operand.range or ranges.get(case.values, (-2, 2))
    if dtype == torch.bool:
        return torch.rand(shape, generator=draws) < 0.5
    if dtype.is_floating_point:
        values = (low + (high - low) * torch.rand(shape, generator=draws)).to(dtype)
        edges = [0.0, -0.0, math.inf, -math.inf, math.nan, torch.finfo(dtype).tiny]
    else:
        limits = torch.iinfo(dtype)
        bounds = (min(max(math.ceil(bound), limits.min), limits.max) for bound in (low, high))
        values = torch.randint(next(bounds), next(bounds) + 1, shape, generator=draws).to(dtype)
        edges = [0, 1, limits.min, limits.max]
    if case.values == "edges" and operand.range is None and values.numel() > 0:
        # Only a few, or every sum would be NaN.
        places = torch.randint(values.numel(), (2,), generator=draws)
        chosen = torch.randint(len(edges), (2,), generator=draws)
        values.view(-1)[places] = torch.tensor(edges, dtype=dtype)[chosen]
    return values


def _laid_out(values: "torch.Tensor", layout: str) -> "torch.Tensor":
    if layout == "contiguous" or values.dim() == 0 or values.numel() == 0:
        return values
    if layout == "expanded":
        return values[:1].clone().expand(values.shape)
    if layout == "offset":
        room = values.new_ones(values.numel() + 1)[1:].view(values.shape)
    elif layout == "gapped" or values.dim() == 1:
        room = values.new_ones(*values.shape, 2)[..., 0]
    else:
        room = values.new_ones(values.shape[::-1]).permute(*reversed(range(values.dim())))
    return room.copy_(values)
