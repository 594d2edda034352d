"""The places in PyTorch's compiler that a test reaches.

A place is a line of a file, a pattern that fires, an operator that is lowered, or a construct in a
generated kernel. Places are grouped by that file's name, or by the kind.
"""

import fnmatch
import functools
import gc
import inspect
import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from types import CodeType
from typing import Any

import torch

from .out_of_reach import OutOfReach

Places = dict[str, set[str]]

_TORCH = os.path.dirname(torch.__file__) + os.sep
_FOLDERS = ("_decomp", "_functorch", "_inductor", "_refs")
_WATCHED = tuple(_TORCH + folder + os.sep for folder in _FOLDERS)
_TOOL = 3
# Templates with their types, Triton's functions, and the kinds of loop.
_CONSTRUCT = re.compile(
    r"\b[\w:]+<[\w:, ]+>(?:::\w+)?|\b(?:tl|libdevice|triton_helpers)\.[\w.]+|#pragma omp \w+"
)

_new: Places = defaultdict(set)


def is_available() -> bool:
    return sys.version_info >= (3, 12)


@functools.cache
def watch() -> None:
    """From now on, in forks too. Each line costs one call, the first time that it runs."""
    from torch._dynamo.eval_frame import skip_code

    monitoring = sys.monitoring

    def on_start(code: CodeType, _: int) -> object:
        if code.co_filename.startswith(_WATCHED) and code.co_flags & inspect.CO_OPTIMIZED:
            monitoring.set_local_events(_TOOL, code, monitoring.events.LINE)
        return monitoring.DISABLE

    def on_line(code: CodeType, line: int) -> object:
        _new[code.co_filename[len(_TORCH) :]].add(str(line))
        return monitoring.DISABLE

    monitoring.use_tool_id(_TOOL, "strain")
    events = monitoring.events
    for event, callback in ((events.PY_START, on_start), (events.LINE, on_line)):
        skip_code(callback.__code__)
        monitoring.register_callback(_TOOL, event, callback)
    monitoring.set_events(_TOOL, events.PY_START)
    _watch_patterns()
    _watch_lowerings()


def take_beyond(known: Places) -> dict[str, list[str]]:
    """What this process has reached since the last call, and `known` lacks."""
    taken = {group: _new.pop(group) - known.get(group, set()) for group in list(_new)}
    return {group: sorted(places) for group, places in taken.items() if places}


def reachable(left_out: OutOfReach) -> dict[str, list[str]]:
    """All places but the kernels' constructs. It registers every pattern, so it needs a fork."""
    from torch._inductor.decomposition import select_decomp_table
    from torch._inductor.lowering import lowerings
    from torch._inductor.pattern_matcher import PatternMatcherPass

    from .patterns import register_all

    register_all()
    gc.unfreeze()
    passes = [one for one in gc.get_objects() if type(one) is PatternMatcherPass]
    entries = (entry for one in passes for listed in one.patterns.values() for entry in listed)
    lowered = [op for op in lowerings if isinstance(op, torch._ops.OpOverload)]
    places = {
        "pattern": {n for n in map(_name_of_pattern, entries) if not left_out.holds_pattern(n)},
        "lowering": {
            str(op.overloadpacket)
            for op in set(lowered) - set(select_decomp_table())
            if op.namespace in ("aten", "prims")
        },
    }
    files = {
        str(f.relative_to(_TORCH)) for one in _FOLDERS for f in Path(_TORCH, one).rglob("*.py")
    }
    for name in files:
        code = compile(Path(_TORCH, name).read_bytes(), name, "exec")
        places[name] = set(map(str, _lines_in_functions(code, left_out.globs_in(name))))
    return {group: sorted(found) for group, found in places.items() if found}


def _lines_in_functions(code: CodeType, left_out: list[str]) -> set[int]:
    if any(fnmatch.fnmatchcase(code.co_qualname, glob) for glob in left_out):
        return set()
    lines: set[int] = set()
    if code.co_flags & inspect.CO_OPTIMIZED:
        lines = {line for *_, line in code.co_lines() if line} - {code.co_firstlineno}
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return lines.union(*(_lines_in_functions(one, left_out) for one in inner))


def _name_of_pattern(entry: Any) -> str:
    if name := getattr(entry, "pattern_name", None):
        return str(name)
    handler = getattr(entry, "handler", entry.extra_check)
    module = getattr(handler, "__module__", "").rpartition(".")[2]
    return f"{module}.{getattr(handler, '__qualname__', '').replace('<locals>.', '')}"


def _watch_patterns() -> None:
    from torch._inductor.pattern_matcher import PatternEntry

    def noting(apply: Any) -> Any:
        def note_and_apply(entry: Any, *arguments: Any) -> Any:
            _new["pattern"].add(_name_of_pattern(entry))
            return apply(entry, *arguments)

        return note_and_apply

    for kind in PatternEntry.__subclasses__():
        kind.apply = noting(kind.apply)  # type: ignore[method-assign]


def _watch_lowerings() -> None:
    from torch._inductor.graph import GraphLowering

    lower = GraphLowering.call_function

    def note_and_lower(graph: Any, target: Any, *arguments: Any) -> Any:
        if isinstance(target, torch._ops.OpOverload):
            _new["lowering"].add(str(target.overloadpacket))
        return lower(graph, target, *arguments)

    def note_constructs(source: str) -> None:
        _new["kernel"].update(_CONSTRUCT.findall(source))

    GraphLowering.call_function = note_and_lower  # type: ignore[method-assign,assignment]
    GraphLowering.save_output_code = staticmethod(note_constructs)
