"""Runs jobs in forks of a clean parent, so that a crash or a corrupt heap costs one job only.

Jobs run one at a time. A job may stop to ask the parent for something that is cheaper in bulk;
when every job has finished or is waiting, the parent answers them all together.
"""

import contextlib
import ctypes
import faulthandler
import gc
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from ..observation import failures
from ..protocol import Json

Ask = Callable[[Any], Any]
AnswerAll = Callable[[list[Any]], list[Any]]

_PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Job:
    work: Callable[[Ask], Json]
    seconds: float
    """Its time limit, not counting the time that it waits."""


class Forks:
    def __init__(self, scratch: Path, on_fork: Callable[[], None] = lambda: None) -> None:
        self._scratch = scratch
        self._on_fork = on_fork
        # What a job leaves running becomes our child, even from another session.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def run(self, jobs: Sequence[Job], answer_all: AnswerAll = list) -> list[Json]:
        """Each job's result, or a `crash`, `memory` or `timeout` outcome in its place."""
        # A collection in a child would touch, and so copy, every page of the parent.
        gc.freeze()
        children: list[_Child] = []
        helpers = set(_children_of(os.getpid()))
        try:
            for job in jobs:
                children.append(_Child(job, self._scratch, self._on_fork))
                children[-1].advance()
            while waiting := [child for child in children if child.result is None]:
                answers = answer_all([child.question for child in waiting])
                for child, answer in zip(waiting, answers, strict=True):
                    child.resume(answer)
            return [child.result or {} for child in children]
        finally:
            for child in children:
                child.close()
            _kill_children_other_than(helpers)

    def run_one(self, work: Callable[[], Json], seconds: float) -> Json:
        return self.run([Job(lambda ask: work(), seconds)])[0]


class _Child:
    def __init__(self, job: Job, scratch: Path, on_fork: Callable[[], None]) -> None:
        self.result: Json | None = None
        self.question: Any = None
        self._seconds_left = job.seconds
        self._exit_code: int | None = None
        self._folder = Path(tempfile.mkdtemp(prefix="job-", dir=scratch))
        self._log = self._folder / "log"
        self._log.touch()
        self._pipe, theirs = Pipe()
        sys.stdout.flush()
        sys.stderr.flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._pipe.close()
            self._pipe = theirs
            self._live(job, on_fork)
        theirs.close()

    def resume(self, answer: Any) -> None:
        # If the child has been killed meanwhile, `advance` finds out.
        with contextlib.suppress(OSError):
            self._pipe.send(answer)
        self.advance()

    def advance(self) -> None:
        """Waits until the child has a result or a question."""
        start = time.monotonic()
        if not self._pipe.poll(max(self._seconds_left, 0)):
            self._stop()
            self.result = {
                "status": "timeout",
                "message": "no result in time",
                "log": self._read_log(),
            }
        else:
            self._seconds_left -= time.monotonic() - start
            try:
                finished, payload = self._pipe.recv()
            except (EOFError, OSError):
                finished, payload = True, failures.outcome_of_death(self._wait(), self._read_log())
            self.result, self.question = (payload, None) if finished else (None, payload)
        if self.result is not None:
            self.close()

    def close(self) -> None:
        self._stop()
        self._pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _live(self, job: Job, on_fork: Callable[[], None]) -> None:
        def ask(question: Any) -> Any:
            self._pipe.send((False, question))
            return self._pipe.recv()

        try:
            on_fork()
            log = os.open(self._log, os.O_WRONLY | os.O_APPEND)
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.chdir(self._folder)
            # A stale cache entry changes verdicts, so each job starts with none.
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self._folder / "inductor")
            os.environ["TRITON_CACHE_DIR"] = str(self._folder / "triton")
            os.environ["TMPDIR"] = tempfile.tempdir = str(self._folder)
            if "ASAN_OPTIONS" not in os.environ:
                faulthandler.enable(2)
            gc.set_threshold(500_000)
            gc.enable()
            self._pipe.send((True, job.work(ask)))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
        finally:
            os._exit(1)

    def _read_log(self) -> str:
        return self._log.read_text(errors="replace")

    def _wait(self) -> int:
        if self._exit_code is None:
            self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._exit_code

    def _stop(self) -> None:
        if self._exit_code is None:
            for process in _process_tree(self._pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            self._wait()


def _children_of(process: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            children += map(int, (thread / "children").read_text().split())
    return children


def _process_tree(root: int) -> list[int]:
    tree = [root]
    for process in tree:
        tree += _children_of(process)
    return tree


def _kill_children_other_than(spared: set[int]) -> None:
    while strays := set(_children_of(os.getpid())) - spared:
        for stray in strays:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(stray, signal.SIGKILL)
                os.waitpid(stray, 0)
