"""Runs a program as `python PROGRAM` or `python -m MODULE` would."""

import atexit
import faulthandler
import importlib.util
import os
import random
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from ..errors import Broken, Failed, Unsupported
from ..protocol import Channel, Json
from ..setup import triton_package
from .attach import Attachment
from .supervisor import Supervisor

_USERS_INPUT = 3
"""The descriptor on which the supervisor hands on its own standard input."""
_SEED = 0


def run_program(program: str, is_module: bool, arguments: list[str], simulates: bool) -> int:
    supervisor = Supervisor(Channel.from_standard_streams())
    os.dup2(_USERS_INPUT, 0)
    os.close(_USERS_INPUT)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if "ASAN_OPTIONS" not in os.environ:
        faulthandler.enable(2)
    sys.path[0] = os.getcwd() if is_module else str(Path(program).resolve().parent)
    sys.argv = [program, *arguments]
    if importlib.util.find_spec("torch") is None:
        supervisor.tell({"broken": f"{sys.executable}: cannot import torch: it is not installed"})
    if simulates:
        _simulate_gpu(supervisor)
    random.seed(_SEED)
    attachment = Attachment(supervisor, _seed)
    ending: Json = {"event": "end"}
    pid = os.getpid()

    # The program's threads and its own exit handlers come before this one.
    @atexit.register
    def finish() -> None:
        if os.getpid() == pid:
            if attachment.watcher is not None:
                attachment.watcher.finish()
            supervisor.tell(ending)

    try:
        if is_module:
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(program, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            ending["failure"] = f"the program exited with {stop.code!r}"
            print(stop.code if isinstance(stop.code, str) else "", end="", file=sys.stderr)
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if not _is_ours(f.filename)]
        if is_module and not frames:
            supervisor.tell({"refused": str(error)})
        traceback.print_exception(error)
        if attachment.watcher is not None and error is attachment.watcher.last_failure:
            return 0
        if attachment.watcher is not None and isinstance(error, Failed | Unsupported) and frames:
            attachment.watcher.note_launch(error, frames[-1])
        else:
            ending["failure"] = f"the program raised {_describe(error, frames)}"
    return 0


def _simulate_gpu(supervisor: Supervisor) -> None:
    try:
        triton_package.add_to_path()
        from ..backends.sim import target

        target.simulate_for_program()
        supervisor.notes["doubts"] = "strides"
    except Broken as error:
        supervisor.tell({"broken": str(error)})


def _seed(_: Any) -> None:
    """A program that sets no seed then gives the same verdict each time."""
    sys.modules["torch"].default_generator.manual_seed(_SEED)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random").seed(_SEED)


def _is_ours(file: str) -> bool:
    return file.startswith(("<frozen", str(Path(__file__).parents[2]), runpy.__file__))


def _describe(error: Exception, frames: list[traceback.FrameSummary]) -> str:
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" at line {own[-1].lineno}" if own else ""
    return f"{type(error).__name__}{place}: {str(error).strip().partition(chr(10))[0]}".rstrip(": ")
