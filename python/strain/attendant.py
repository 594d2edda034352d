"""`strain attend`, which judges the compiled calls of this process or of a fork of it."""

import faulthandler
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from strain_torch.programs.attach import Attachment
from strain_torch.programs.supervisor import Supervisor
from strain_torch.protocol import Channel, Json

from . import launcher

if TYPE_CHECKING:
    from strain_torch.programs.watcher import Watcher

Work = Callable[["Watcher", Callable[[Any], None]], None]
"""Makes compiled calls. What it gives the second argument reaches the parent even if it dies."""


class Attendant:
    def __init__(self, *flags: str) -> None:
        program, environment = launcher.command()
        # In a session of its own, so that an interrupt reaches only this process.
        self._process = subprocess.Popen(
            [program, "attend", *flags],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdout and self._process.stdin
        self._channel = Channel(self._process.stdout, self._process.stdin)

    def attach(self) -> tuple[Supervisor, Attachment]:
        """From now on, whatever this process compiles is watched."""
        supervisor = Supervisor(self._channel)
        return supervisor, Attachment(supervisor, lambda watcher: None)

    def report(self, ending: str, log: str) -> Json:
        """Once the process that was attached has ended in that way."""
        try:
            self._channel.send({"event": "death", "summary": ending, "log": log})
            last = self._channel.receive()
        except BrokenPipeError:
            last = None
        if last is None or "report" not in last:
            raise launcher.StrainError(f"the calls could not be judged\n{log}".strip())
        report: Json = last["report"]
        return report

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()


def judge_in_fork(work: Work, *flags: str) -> tuple[Json, list[Any]]:
    """The report on its calls, and its notes. Nothing that it does can change this process."""
    attendant = Attendant("--all-calls", *flags)
    with tempfile.TemporaryDirectory(prefix="strain-") as folder:
        log, notes = Path(folder, "log"), Path(folder, "notes")
        log.touch()
        notes.touch()
        sys.stdout.flush()
        sys.stderr.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if child == 0:
            try:
                _live(attendant, work, log, notes)
            finally:
                os._exit(0)
        try:
            report = attendant.report(_wait_for(child), log.read_text(errors="replace"))
        finally:
            attendant.close()
        return report, [json.loads(line) for line in notes.read_text().splitlines()]


def _wait_for(child: int) -> str:
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
    return f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"


def _live(attendant: Attendant, work: Work, log: Path, notes: Path) -> None:
    import torch

    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
    faulthandler.enable(2)
    note_file = os.open(notes, os.O_WRONLY | os.O_APPEND)
    modes = (
        torch.inference_mode(torch.is_inference_mode_enabled()),
        torch.is_grad_enabled(),
        torch.autocast("cpu", torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")),
    )

    def note(value: Any) -> None:
        os.write(note_file, json.dumps(value).encode() + b"\n")

    def run() -> None:
        supervisor, attachment = attendant.attach()
        assert attachment.watcher is not None
        ending = {"event": "end"}
        try:
            with modes[0], torch.set_grad_enabled(modes[1]), modes[2]:
                work(attachment.watcher, note)
        except Exception as error:
            if error is not attachment.watcher.last_failure:
                ending["failure"] = (
                    f"it raised {traceback.format_exception_only(error)[-1].strip()}"
                )
        attachment.watcher.finish()
        supervisor.tell(ending)

    # OpenMP's team belongs to a thread, and the fork has lost that of this one.
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    sys.stdout.flush()
