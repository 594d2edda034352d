"""Verdicts as the supervisor's JSON has them, and the differences that need no oracle."""

from collections.abc import Iterator

from ..protocol import Json
from .eager import Trace
from .sight import Sight

_GRAVEST_FIRST = ["memory", "crash", "error", "timeout", "shape", "dtype", "value", "mutation"]
_GRAVEST_FIRST += ["gradient", "alias", "stride", "missing-error"]
_GRAVEST_FIRST += ["undecided", "unsupported", "agree"]


def word_of(verdict: Json) -> str:
    return str(verdict.get("kind", verdict["verdict"]))


def is_finding(verdict: Json) -> bool:
    return bool(verdict["verdict"] == "finding")


def gravest(*verdicts: Json) -> Json:
    return min(verdicts, key=lambda verdict: _GRAVEST_FIRST.index(word_of(verdict)))


def undecided(reason: str, detail: str = "") -> Json:
    return {"verdict": "undecided", "reason": reason, "detail": detail, "elements": 0, "judged": 0}


def finding(kind: str, detail: str, log: str = "") -> Json:
    return {**undecided("", detail), "verdict": "finding", "kind": kind, "log": log}


def of_failure(outcome: Json) -> Json:
    """For an outcome of the protocol that is not `finished`."""
    status, message = outcome["status"], outcome.get("message", "")
    if status == "unsupported":
        return {**undecided(message), "verdict": status}
    verdict = finding(status, message, outcome.get("log", ""))
    return {**verdict, "reason": message, "notes": outcome.get("notes", {})}


def in_words_of(trace: Trace, verdict: Json, is_backward: bool) -> Json:
    """To the oracle, whatever was compared is an output of the graph."""
    variable = verdict.pop("variable", None)
    if variable not in trace.variables or not verdict["detail"].startswith(f"output {variable}"):
        return {**verdict, "kind": "gradient"} if is_backward and is_finding(verdict) else verdict
    path = trace.wanted[trace.variables.index(variable)]
    subject, kind = path, verdict["kind"]
    if is_backward:
        subject, kind = f"the gradient of {path}", "gradient"
    elif not _is_result(path):
        subject = f"after the call, {path}"
        kind = "mutation" if kind in ("shape", "dtype", "value") else kind
    detail = subject + verdict["detail"].removeprefix(f"output {variable}")
    for name, other in zip(trace.variables, trace.wanted, strict=True):
        detail = detail.replace(f"with output {name},", f"with {other},")
    return {**verdict, "kind": kind, "detail": detail, "variable": path}


def differences(trace: Trace, seen: Sight, compares_sharing: bool) -> Iterator[tuple[str, Json]]:
    """By path: Python's values, sharing of storages, and tensors that eager leaves alone."""
    eager, before = trace.sight, trace.values_before
    for path, value in eager.values.items():
        got = seen.values.get(path, "missing")
        # The compiler may keep its own notes on the program's objects.
        is_private = "._" in path or "['_" in path
        if got == value or (before.get(path) == value and (is_private or got == "missing")):
            continue
        if _is_result(path):
            are_tensors = got.startswith("a tensor") and value.startswith("a tensor")
            detail = f"{path} is {_short(got)}; eager's is {_short(value)}"
            yield path, finding("gradient" if are_tensors else "value", detail)
        else:
            detail = f"after the call, {path} is {_short(got)}; eager's is {_short(value)}"
            yield path, finding("mutation", detail)
    for path in eager.digests.keys() - trace.wanted:
        if seen.digests.get(path, eager.digests[path]) != eager.digests[path]:
            yield path, finding("mutation", f"the call changes {path}; eager leaves it alone")
    nothing = "shares no storage with what the call was given"
    for path in sorted({*eager.sharing, *seen.sharing}) if compares_sharing else ():
        wanted, got = eager.sharing.get(path, nothing), seen.sharing.get(path, nothing)
        if wanted != got:
            yield path, finding("alias", f"{path} {got}; eager's {wanted}")
    # A later change of one's shape, or a hook on it, would reach the other.
    for path, first in seen.objects.items() if compares_sharing else ():
        if eager.objects.get(path) != eager.objects.get(first):
            yield path, finding("alias", f"{path} is the same object as {first}; eager's is not")


def _is_result(path: str) -> bool:
    return path == "result" or path.startswith(("result[", "result."))


def _short(text: str) -> str:
    return text if len(text) <= 200 else text[:200] + "..."
