"""What the functions return. Each prints as the command line would, and shows in a notebook."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Verdict = Literal["agree", "finding", "undecided", "unsupported"]


@dataclass(frozen=True, repr=False)
class Result:
    """It is true only if it agrees, so `assert strain.check(...)` passes nothing unchecked."""

    verdict: Verdict
    kind: str | None
    """Of a finding: "value", "memory" and so on."""
    text: str
    report: dict[str, Any] = field(default_factory=dict)
    """As `strain run --json` has it."""
    graph: Path | None = None
    """From `reduce`: the smallest graph that fails."""
    inputs: tuple[Any, ...] = ()
    """From `check_kernel`: the simplest arguments that fail."""

    @classmethod
    def of(cls, report: dict[str, Any]) -> "Result":
        return cls(report["verdict"], report.get("kind"), report.pop("text").strip(), report)

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        colour = {"agree": "#1a7337", "finding": "#b3261e"}.get(self.verdict, "#8a5a00")
        style = f"border-left: 4px solid {colour}; padding-left: 1em; white-space: pre-wrap"
        return f'<pre style="{style}">{html.escape(self.text)}</pre>'


@dataclass(frozen=True)
class Finding:
    id: str
    kind: str
    title: str
    status: str
    """"new", "returned", "known" or "fixed"."""
    graph: Path


@dataclass(frozen=True, repr=False)
class Campaign:
    """It is true if no finding is new, or has returned."""

    folder: Path
    findings: tuple[Finding, ...]
    report: dict[str, Any]
    """As `strain fuzz --json` has it."""

    @classmethod
    def of(cls, report: dict[str, Any]) -> "Campaign":
        findings = tuple(
            Finding(one["id"], one["kind"], one["title"], one["status"], Path(one["graph"]))
            for one in report["findings"]
        )
        return cls(Path(report["out"]), findings, report)

    def __bool__(self) -> bool:
        return not any(one.status in ("new", "returned") for one in self.findings)

    def __repr__(self) -> str:
        counts = (f"{self.report[w]} {w}" for w in ("agree", "undecided", "unsupported", "failing"))
        lines = [f"{self.report['graphs']} graphs: {', '.join(counts)}"]
        lines += [f"{one.status} {one.kind}: {one.title}\n  {one.graph}" for one in self.findings]
        return "\n".join([*lines, f"report: {self.folder / 'report.html'}"])

    def _repr_html_(self) -> str:
        page = html.escape((self.folder / "report.html").read_text())
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40em"></iframe>'
