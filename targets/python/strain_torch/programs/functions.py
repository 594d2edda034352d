"""What is known about each compiled function, and which of its calls are worth judging."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ..protocol import Json
from . import verdicts
from .calls import Origin

_EARLY_CALLS = 8
_SPACING = 1.5


@dataclass
class Function:
    origin: Origin
    calls: int = 0
    judged_calls: int = 0
    forms: set[Any] = field(default_factory=set)
    graphs: set[int] = field(default_factory=set)
    """Those that its calls have run. They stand for its variants."""
    judged: set[int] = field(default_factory=set)
    differentiable: set[int] = field(default_factory=set)
    """Those whose results need gradients, and whose backward pass has not been judged."""
    differentiated: set[int] = field(default_factory=set)
    last_judged: int = 0
    cost: float = 0
    """The seconds that judging its last call took."""
    finding: Json | None = None
    _open: dict[Any, Json] = field(default_factory=dict)
    _counts: dict[str, int] = field(default_factory=lambda: {"elements": 0, "judged": 0})
    _unjudged: Counter[str] = field(default_factory=Counter)
    _notes: dict[str, str] = field(default_factory=dict)
    _has_agreed: bool = False

    def is_due(self) -> bool:
        """Whether the present call would make a good sample."""
        return self.calls <= _EARLY_CALLS or self.calls >= _SPACING * self.last_judged

    def add(self, verdict: Json, variant: Any, is_required: bool) -> None:
        """A sample without a verdict is as good as no sample."""
        if verdicts.is_finding(verdict):
            self.finding = verdicts.gravest(*filter(None, [self.finding, verdict]))
        elif verdict["verdict"] == "agree":
            self._has_agreed = True
            self._notes.update(verdict.get("notes", {}))
        elif is_required:
            self._open[variant] = verdict
        else:
            return
        for name in self._counts:
            self._counts[name] += verdict[name]
        self._unjudged.update(verdict.get("unjudged", {}))

    def summary(self) -> Json:
        return {
            "name": self.origin.name,
            "file": self.origin.file,
            "line": self.origin.line,
            "calls": self.calls,
            "judged_calls": self.judged_calls,
            "verdict": {**self._verdict(), **self._counts, "unjudged": self._unjudged},
        }

    def _verdict(self) -> Json:
        if self.finding or self._open:
            return self.finding or verdicts.gravest(*self._open.values())
        if self.graphs - self.judged:
            return verdicts.undecided(
                "a variant was compiled in a call that was not watched; --all-calls watches all"
            )
        if self._has_agreed:
            return {"verdict": "agree", "notes": self._notes}
        if self.graphs:
            return verdicts.undecided("each call raised an exception, as it does in eager")
        return verdicts.of_failure({"status": "unsupported", "message": "it ran no compiled code"})


class Budget:
    """Some seconds at first, and then a share of the program's own time."""

    _start = time.monotonic()
    _all_spent = 0.0

    def __init__(self, seconds: float, share: float) -> None:
        self._seconds = seconds
        self._share = share

    def allows(self, cost: float = 0) -> bool:
        own_time = time.monotonic() - Budget._start - Budget._all_spent
        return cost < self._seconds + self._share * own_time

    def spend(self, seconds: float) -> None:
        self._seconds -= seconds
        Budget._all_spent += seconds
