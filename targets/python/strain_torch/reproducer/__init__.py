"""Standalone scripts that fail by themselves, and draft bug reports."""

import contextlib
import io
import runpy
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..backends.base import Backend, InFork
from ..errors import Refused, Unsupported
from ..language.graph import Test
from ..language.tensors import is_tensor
from ..protocol import Json
from .report import draft_report
from .script import Style, script_text

_MAIN = "reproducer.py"
_KINDS_BLIND_TO_VALUES = ("memory", "crash", "error", "shape", "dtype", "alias", "stride")
_NARROW_FLOATS = ("f16", "bf16", "f32")
_KINDS_OF_VALUES = (None, "value", "mutation", "gradient")


def write_reproducer(
    test: Test,
    backend: Backend,
    finding: Json | None,
    check: bool,
    facts: dict[str, str],
    in_fork: InFork,
) -> Json:
    """The reply to a `reproducer` request: of the scripts that fail, the most readable one."""
    chosen: Json | None = None
    tried = set()
    for style in dict.fromkeys(_styles(test, None if backend.simulates else finding)):
        draft = in_fork(lambda style=style: _draft(test, backend, finding, style))  # type: ignore[misc]
        if "refused" in draft:
            raise Refused(draft["refused"])
        if "text" not in draft or draft["text"] in tried:
            continue
        tried.add(draft["text"])
        if backend.simulates:
            chosen = draft
            break
        if finding or check:
            draft.update(_try_script(draft["text"], in_fork))
        if chosen is None or draft.get("fails"):
            chosen = draft
        if draft.get("fails") or not finding:
            break
    if chosen is None:
        raise Refused("no script can be written: the graph fails in eager mode of this release")

    reply: Json = {"main": _MAIN, "files": {_MAIN: chosen["text"]}}
    if finding:
        reply["files"]["report.md"] = draft_report(test, backend.name, finding, facts, chosen)
    if check and "fails" in chosen:
        reply["fails"] = chosen["fails"]
    return reply


def _styles(test: Test, finding: Json | None) -> Iterator[Style]:
    """From the most readable to the most literal."""
    kind = finding["kind"] if finding else None
    values = [value for frame in (test.parameters, *test.calls) for value in frame["values"]]
    narrow = any(is_tensor(value) and value["dtype"] in _NARROW_FLOATS for value in values)
    exact = Style(
        everyday=True,
        baseline=narrow and kind in _KINDS_OF_VALUES and "seed" not in test.graph.options,
        guard_zones=kind in (None, "memory"),
    )
    if kind in _KINDS_BLIND_TO_VALUES:
        yield replace(exact, random_inputs=True)
    for everyday in (True, False):
        yield replace(exact, everyday=everyday)
        # The float64 run may be impossible, or may mean something else.
        yield replace(exact, everyday=everyday, baseline=False)
    if kind == "memory":
        yield replace(exact, guard_zones=False, malloc_check=True)
    elif kind in _KINDS_OF_VALUES:
        yield replace(exact, guard_zones=True, baseline=False)


def _draft(test: Test, backend: Backend, finding: Json | None, style: Style) -> Json:
    """A script that passes when nothing is compiled, so that only the compiler can fail it."""
    try:
        text = script_text(test, backend, finding, style)
        if not _run_script(script_text(test, backend, finding, style, compiles=False))["fails"]:
            return {"text": text}
    except (Refused, Unsupported) as error:
        return {"refused": str(error)}
    return {}


def _try_script(text: str, in_fork: InFork) -> Json:
    result = in_fork(lambda: _run_script(text))
    if "fails" in result:
        return result
    # The process died, or it replaced itself and then ended.
    return {
        "fails": result["message"] != "exit status 0",
        "output": result["log"] or result["message"],
    }


def _run_script(text: str) -> Json:
    path = Path(_MAIN).absolute()
    path.write_text(text)
    sys.argv = [str(path)]
    output = io.StringIO()
    try:
        with contextlib.redirect_stdout(output):
            runpy.run_path(str(path), run_name="__main__")
    except Exception as error:
        return {
            "fails": True,
            "output": output.getvalue() + "".join(traceback.format_exception_only(error)),
        }
    return {"fails": False, "output": output.getvalue()}
