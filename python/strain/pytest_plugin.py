"""`pytest --strain` judges every compiled call of a test suite (docs/guides/pytest.md)."""

import re
from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from .attendant import Attendant
from .launcher import StrainError

Report = pytest.TestReport | pytest.CollectReport

_MARKER = "strain_known"
_MOST_LISTED = 10


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("strain")
    group.addoption("--strain", action="store_true", help="judge each compiled call against eager")
    group.addoption(
        "--strain-sample",
        action="store_true",
        help="as --strain, but of a function's later calls in one test, judge only a sample",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{_MARKER}(reason, kinds=None): --strain excuses this test's known findings"
    )


# Before any conftest.py can compile something, and before what Strain says is captured.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    options = early_config.known_args_namespace
    if options.strain or options.strain_sample:
        try:
            attendant = Attendant(*[] if options.strain_sample else ["--all-calls"])
        except StrainError as error:
            raise pytest.UsageError(f"strain: {error}") from error
        early_config.add_cleanup(attendant.close)
        early_config.pluginmanager.register(_Judging(attendant), "strain-judging")
        early_config.pluginmanager.register(_Summary(), "strain-summary")
    return (yield)


class _Judging:
    """In the process that runs the tests. What it learns travels on each report, as xdist needs."""

    def __init__(self, attendant: Attendant) -> None:
        self._supervisor, self._attachment = attendant.attach()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        self._settle(report, None)
        return report

    # Outermost, so that it has the last word on a test that is expected to fail.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        # A fixture's call may get its backward pass in the test.
        if report.when != "setup":
            self._settle(report, item.get_closest_marker(_MARKER))
        return report

    def _settle(self, report: Report, marker: pytest.Mark | None) -> None:
        watcher = self._attachment.watcher
        functions = watcher.take_summaries() if watcher is not None else []
        entries = [self._entry(function, marker) for function in functions]
        vars(report)["strain"] = entries
        texts = "\n".join(entry["text"] for entry in entries if entry["word"] == "finding")
        if texts and (report.failed or hasattr(report, "wasxfail")):
            report.sections.append(("strain", texts))
        if texts and not report.failed and not (report.skipped and hasattr(report, "wasxfail")):
            vars(report).pop("wasxfail", None)
            report.outcome, report.longrepr = "failed", texts

    def _entry(self, function: dict[str, Any], marker: pytest.Mark | None) -> dict[str, Any]:
        verdict = function["verdict"]
        word, text = verdict["verdict"], verdict.get("reason", "")
        if word == "finding" and verdict["kind"] == "error":
            # The test has had the exception, and may well expect it.
            word, text = "unsupported", f"the compiler raised {text}"
        elif word == "finding":
            place, _, rest = self._supervisor.tell({"event": "describe", **function})[
                "text"
            ].partition("\n")
            text = f"{rest.rstrip()}\n{place.removesuffix(':')}"
            kinds = marker and (marker.kwargs.get("kinds") or [verdict["kind"]])
            word = "excused" if kinds and verdict["kind"] in kinds else word
        counts = {name: function[name] for name in ("name", "calls", "judged_calls")}
        return {"word": word, "text": text, **counts}


class _Summary:
    """In the process that prints."""

    def __init__(self) -> None:
        self._entries: list[tuple[str, dict[str, Any]]] = []

    def pytest_runtest_logreport(self, report: Report) -> None:
        self._entries += [(report.nodeid, entry) for entry in getattr(report, "strain", [])]

    pytest_collectreport = pytest_runtest_logreport

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("strain")
        say = terminalreporter.write_line
        if not self._entries:
            say("nothing was judged: no test called a compiled function", yellow=True)
            return
        calls, judged = (sum(e[key] for _, e in self._entries) for key in ("calls", "judged_calls"))
        words = Counter(entry["word"] for _, entry in self._entries)
        say(f"{judged} of {calls} compiled calls judged")
        say("functions: " + ", ".join(f"{count} {word}" for word, count in words.most_common()))
        for word in ("finding", "excused", "undecided", "unsupported"):
            these = [(test, entry) for test, entry in self._entries if entry["word"] == word]
            for test, entry in these[: None if terminalreporter.verbosity > 0 else _MOST_LISTED]:
                cause = re.sub(r"^finding \((.*?)\)", r"\1", entry["text"].partition("\n")[0])
                say(f"{word}: {entry['name']} in {test}: {cause}", yellow=word != "finding")
            if len(these) > _MOST_LISTED and terminalreporter.verbosity <= 0:
                say(f"and {len(these) - _MOST_LISTED} more {word}; -v lists them")
