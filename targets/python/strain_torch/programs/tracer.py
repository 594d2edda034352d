"""Follows an eager call below autograd, and writes each operator into a draft.

A backward pass, an optimizer's step and Python's own control flow leave only the operators that
they ran. What the reference cannot compute enters with its recorded result, as `opaque`.
"""

import contextlib
import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ..recorder import text
from ..recorder.places import Place, Places
from .draft import Draft, layout_of
from .gradients import next_node_number
from .sight import as_plain, is_plain
from .state import State
from .unknown import USUAL_SLOPE, Slope, Trial, tensors_in

aten = torch.ops.aten

_PLACEMENT = ("device", "layout", "pin_memory")
_IGNORED = ("_assert", "sym_", "_functional_assert", "is_same_size", "is_pinned", "_has_same")
_WITHOUT_F64 = ("mkldnn", "onednn", "_fused_", "_int_mm", "_weight_int", "_scaled_mm", "_amp_")
_LEAVING = ("tolist", "numpy", "__array__")
# NumPy's own roundings are not seen, and Dynamo compiles them too.
_NUMPY_SLOPE = 64.0
_UNWRITTEN_BYTE = 0xFF


@dataclass
class _Foreign:
    """Memory that holds what the language cannot, such as complex numbers."""

    holder: Any
    slope: Slope
    sources: list[str]


class Tracer(TorchDispatchMode):
    def __init__(self, before: State, places: Places, unknown: list[str]) -> None:
        """`unknown` has the operators that the reference has refused."""
        super().__init__()
        self.draft = Draft()
        self.has_drawn = False
        self.reads_values = False
        """Whether a shape, an integer or a branch came from a tensor's values."""
        self._places = places
        self._node_places: dict[int, Place | None] = {}
        self._unknown = unknown
        self._paths = {id(tensor): path for path, tensor in reversed(before.tensors.items())}
        self._foreign: dict[int, _Foreign] = {}
        self._escaped: list[str] = []
        """Floating tensors that Python has read. Any later float may be computed from them."""

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for name in _LEAVING:
                stack.enter_context(mock.patch.object(torch.Tensor, name, self._leaving(name)))
            yield stack.enter_context(self)

    def output(self, tensor: torch.Tensor, is_converted: bool) -> str:
        """Its variable. See State.converted."""
        self.draft.place = None
        if not is_converted:
            return self._name_of(tensor)
        return self._made_outside(as_plain(tensor), is_from_numpy=True)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(kind is not torch.Tensor for kind in types):
            return NotImplemented
        with torch._C.DisableTorchFunction():
            return self._follow(func, args, kwargs or {})

    def _place(self) -> Place | None:
        """An operator of a backward pass has the place of the one that it differentiates."""
        if (node := torch._C._current_autograd_node()) is not None:
            return self._node_places.get(node._sequence_nr())
        place = self._places.here()
        self._node_places.setdefault(next_node_number() - 1, place)
        return place

    def _leaving(self, name: str) -> Any:
        original = getattr(torch.Tensor, name)

        def leave(tensor: torch.Tensor, *arguments: Any, **keywords: Any) -> Any:
            with _disable_current_modes():
                self._note_read(tensor)
                return original(tensor, *arguments, **keywords)

        return leave

    def _note_read(self, tensor: torch.Tensor) -> None:
        name = self._name_of(tensor)
        if tensor.is_floating_point() or tensor.is_complex():
            self._escaped.append(self.draft.define("clone.default", [name]))
            return
        # If rounding could change any element, it would change this number.
        flat = self.draft.define("reshape.default", [name, "[-1]"])
        total = self.draft.define("sum.default", [self.draft.define("cumsum.default", [flat, "0"])])
        self.draft.add([], "_local_scalar_dense.default", [total])
        self.reads_values = True

    def _follow(self, operator: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        name = operator._schema.name.partition("::")[2]
        operands = tensors_in([arguments, keywords])
        if (
            name.startswith(_IGNORED)
            or operator.namespace in ("profiler", "prim")
            or any(tensor.is_meta for tensor in operands)
            or (torch.Tag.inplace_view in operator.tags and not name.startswith("resize"))
        ):
            return operator(*arguments, **keywords)
        self.draft.place = self._place()
        if operator is aten.native_dropout.default and arguments[2] is not False:
            return self._follow_dropout(*arguments)
        if name == "_local_scalar_dense" and arguments[0].is_floating_point():
            self._note_read(arguments[0])
            return operator(*arguments)
        if name == "lift_fresh":
            return self._follow_literal(arguments[0])
        self.reads_values |= bool(
            {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operator.tags}
        )
        given = dict(zip((a.name for a in operator._schema.arguments), arguments, strict=False))
        written = _written_by(operator, {**given, **keywords})
        is_known = (
            operator.namespace == "aten"
            and name not in self._unknown
            and not any(part in name for part in _WITHOUT_F64)
            and not any(map(self._is_foreign, operands))
            and all(map(text.is_literal, pytree.tree_leaves([arguments, keywords])))
        )
        may_draw = torch.Tag.nondeterministic_seeded in operator.tags and (
            "attention" not in name or given.get("dropout_p", 0) > 0
        )
        follow = self._follow_known if is_known and not may_draw else self._follow_unknown
        return follow(operator, arguments, keywords, written)

    def _follow_known(
        self, operator: Any, arguments: Any, keywords: Any, written: list[torch.Tensor]
    ) -> Any:
        draft, name = self.draft, operator._schema.name.partition("::")[2]
        operands = tensors_in([arguments, keywords])
        names = {id(tensor): self._name_of(tensor) for tensor in operands}
        sizes = [(layout_of(tensor), tensor.untyped_storage().nbytes()) for tensor in written]
        for tensor in written:
            draft.note_write(tensor)
        if name.startswith("as_strided"):
            draft.memory_of(arguments[0]).is_addressed = True
        result = operator(*arguments, **keywords)

        made = tensors_in(result)
        if any(tensor.is_meta for tensor in made):
            return result
        if not all(map(is_plain, made)):
            for tensor in made:
                self._record(tensor, lambda: 1.0, list(names.values()), written)
            return result
        if name.removeprefix("new_").startswith("empty"):
            torch.empty(0, dtype=torch.uint8).set_(made[0].untyped_storage()).fill_(_UNWRITTEN_BYTE)
        for tensor, (layout, size) in zip(written, sizes, strict=True):
            if tensor.untyped_storage().nbytes() != size:
                names[id(tensor)] = draft.renew(tensor)
            elif layout_of(tensor) != layout:
                names[id(tensor)] = draft.name_of(tensor)
        if name.startswith("resize") or (made and not written and all(map(draft.has_name, made))):
            return result

        if made and not operands and any(a.name == "dtype" for a in operator._schema.arguments):
            keywords = {**keywords, "dtype": made[0].dtype}
        spelled, doubted = self._spell(operator, arguments, keywords, names, made)
        is_new = not written or not all(map(draft.has_name, made))
        leaves = pytree.tree_leaves(result) if is_new and made else []
        results = [draft.new_name(name) if torch.is_tensor(leaf) else "_" for leaf in leaves]
        draft.add(results, f"{name}.{operator._overloadname}", spelled)
        for leaf, variable in zip(leaves, results, strict=True):
            if variable != "_":
                draft.bind(leaf, variable)
        for tensor in written or made if doubted else []:
            if tensor.is_floating_point():
                draft.add([], "mul_.Tensor", [draft.name_of(tensor), self._doubted(1.0, tensor)])
        return result

    def _spell(
        self, operator: Any, arguments: Any, keywords: Any, names: dict[int, str], made: Any
    ) -> tuple[list[str], bool]:
        """Also says whether a number may be inexact, where no tensor can stand for it."""
        is_doubted = False

        def spell(value: Any, formal: Any) -> str:
            nonlocal is_doubted
            if isinstance(value, torch.Tensor):
                return names[id(value)]
            if isinstance(value, list | tuple):
                return f"[{', '.join(spell(item, formal) for item in value)}]"
            if type(value) is float and self._escaped and not _is_in_source(value):
                if str(formal.type) == "Tensor" and made and made[0].is_floating_point():
                    return self._doubted(value, made[0])
                is_doubted = True
            return text.literal(value)

        formals = {formal.name: formal for formal in operator._schema.arguments}
        spelled = [spell(*pair) for pair in zip(arguments, formals.values(), strict=False)]
        for key, value in keywords.items():
            if key not in _PLACEMENT:
                spelled.append(f"{key}={spell(value, formals[key])}")
        return spelled, is_doubted

    def _doubted(self, number: float, like: torch.Tensor) -> str:
        value = torch.tensor(number, dtype=like.dtype)
        return self.draft.opaque(value, lambda: USUAL_SLOPE, self._escaped)

    def _follow_unknown(
        self, operator: Any, arguments: Any, keywords: Any, written: list[torch.Tensor]
    ) -> Any:
        if operator.is_view:
            result = operator(*arguments, **keywords)
            for tensor in tensors_in(result):
                if not self._has_origin(tensor) or not is_plain(tensor):
                    self._record(tensor, lambda: 1.0, [self._name_of(arguments[0])], [])
            return result
        is_sampler = torch.Tag.nondeterministic_seeded in operator.tags
        read = tensors_in([arguments, keywords])
        if is_sampler and (written or "_like" in operator._schema.name):
            read = read[1:]
        blank = [t for t in written if is_plain(t) and _unwritten_elements(t).all()]
        blank_names = [self._name_of(tensor) for tensor in blank]
        sources = [self._name_of(t) for t in read if not any(t is other for other in blank)]
        for tensor in filter(is_plain, written):
            self.draft.note_write(tensor)
        trial = Trial(operator, (arguments, keywords), written) if sources else None
        state = torch.get_rng_state()
        result = operator(*arguments, **keywords)
        has_drawn = not torch.equal(state, torch.get_rng_state())
        self.has_drawn |= has_drawn
        if not is_sampler and any(_unwritten_elements(tensor).any() for tensor in blank):
            sources += blank_names

        products = tensors_in(result) + written
        for position, tensor in enumerate(products):
            if not any(tensor is other for other in products[position + 1 :]):
                slope = trial.slope(position, tensor) if trial else lambda: 0.0
                is_exact = is_sampler and not sources
                self._record(tensor, slope, sources, written, has_drawn, is_exact)
        if not products and isinstance(result, int | float | complex):
            self._escaped += sources
        return result

    def _record(
        self,
        tensor: torch.Tensor,
        slope: Slope,
        sources: list[str],
        written: list[torch.Tensor],
        is_drawn: bool = False,
        is_exact: bool = False,
    ) -> None:
        """An unknown operator has made or written it."""
        is_written = any(tensor is other for other in written)
        if self._is_foreign(tensor):
            key, holder = _key_of(tensor)
            earlier = self._foreign[key].sources if key in self._foreign else []
            self._foreign[key] = _Foreign(holder, functools.cache(slope), [*earlier, *sources][-8:])
        elif is_written or not self.draft.knows(tensor):
            name = self.draft.opaque(tensor, None if is_exact else slope, sources, is_drawn)
            if is_written:
                self.draft.add([], "copy_.default", [self.draft.name_of(tensor), name])
            else:
                self.draft.bind(tensor, name)

    def _follow_dropout(self, tensor: torch.Tensor, share: float, train: Any) -> Any:
        source = self._name_of(tensor)
        result, mask = aten.native_dropout.default(tensor, share, train)
        self.has_drawn = True
        self._record(mask, lambda: 0.0, [], [], is_drawn=True, is_exact=True)
        kept = self.draft.define("mul.Tensor", [source, self.draft.name_of(mask)])
        scale = repr(1 / (1 - share) if share < 1 else 0.0)
        self.draft.bind(result, self.draft.define("mul.Tensor", [kept, scale]))
        return result, mask

    def _follow_literal(self, tensor: torch.Tensor) -> torch.Tensor:
        if self._is_foreign(tensor):
            self._record(tensor, lambda: USUAL_SLOPE, self._escaped, [])
        elif not self.draft.knows(tensor):
            is_from_numpy = not tensor.untyped_storage().resizable()
            self.draft.bind(tensor, self._made_outside(tensor, is_from_numpy))
        return tensor

    def _made_outside(self, tensor: torch.Tensor, is_from_numpy: bool) -> str:
        if not tensor.is_floating_point() or not (self._escaped or is_from_numpy):
            return self.draft.opaque(tensor, None, [])
        name = self.draft.opaque(tensor, lambda: USUAL_SLOPE, self._escaped)
        if not is_from_numpy:
            return name
        rounded = self.draft.opaque(tensor, lambda: 0.0, [])
        wider = self.draft.opaque(tensor, lambda: _NUMPY_SLOPE, [rounded])
        return self.draft.opaque(tensor, lambda: 1.0, [name, wider])

    def _is_foreign(self, tensor: torch.Tensor) -> bool:
        return not is_plain(tensor) or _key_of(tensor)[0] in self._foreign

    def _has_origin(self, tensor: torch.Tensor) -> bool:
        return _key_of(tensor)[0] in self._foreign or (
            is_plain(tensor) and self.draft.knows(tensor)
        )

    def _name_of(self, tensor: torch.Tensor) -> str:
        if not self._is_foreign(tensor):
            hint = self._paths.get(id(tensor), "given").removeprefix("self.")
            return self.draft.name_of(tensor, hint)
        origin = self._foreign.get(_key_of(tensor)[0])
        if origin is None:
            return self.draft.opaque(as_plain(tensor), None, [])
        return self.draft.opaque(as_plain(tensor), origin.slope, origin.sources)


def _key_of(tensor: torch.Tensor) -> tuple[int, Any]:
    if tensor.layout != torch.strided or tensor.is_nested or tensor._is_zerotensor():
        return id(tensor), tensor
    storage = tensor.untyped_storage()
    return storage._cdata, StorageWeakRef(storage)


def _written_by(operator: Any, given: dict[str, Any]) -> list[torch.Tensor]:
    """The norms update their running statistics, and their schemas do not say so."""
    is_training = given.get("training") is True and "backward" not in operator._schema.name
    return tensors_in(
        [
            given.get(formal.name)
            for formal in operator._schema.arguments
            if (formal.alias_info is not None and formal.alias_info.is_write)
            or (is_training and formal.name.startswith("running_"))
        ]
    )


def _unwritten_elements(tensor: torch.Tensor) -> torch.Tensor:
    elements = tensor.detach().flatten().clone(memory_format=torch.contiguous_format)
    return elements.view(torch.uint8).view(-1, tensor.itemsize).eq(_UNWRITTEN_BYTE).all(1)


def _is_in_source(number: float) -> bool:
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        if frame.f_code.co_filename != __file__ and number in frame.f_code.co_consts:
            return True
    return False
