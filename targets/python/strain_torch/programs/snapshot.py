"""A fork of the program from just before a call. Each job runs in a fresh fork of that one."""

import builtins
import contextlib
import ctypes
import io
import mmap
import os
import random
import shutil
import signal
import stat
import sys
import tempfile
import warnings
from collections.abc import Callable
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import torch

from ..protocol import Json
from ..setup import cache
from ..worker import limits
from ..worker.forks import Forks

_MAP_FIXED = 0x10
_USUAL_SECONDS = 900


class Snapshot:
    def __init__(self, subject: Any, scratch: Path) -> None:
        """`subject` is handed to each job, as it is now."""
        self._pipe, theirs = Pipe()
        # `random` is seeded anew in a fork.
        python_random = random.getstate()
        sys.stdout.flush()
        sys.stderr.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if self._pid == 0:
            try:
                self._pipe.close()
                _serve(theirs, subject, scratch, python_random)
            finally:
                os._exit(0)
        theirs.close()
        self._pipe.recv()

    def run(self, job: Callable[..., Json], *arguments: Any) -> Json:
        """What `job(subject, *arguments)` returns, or the outcome of its death."""
        self._pipe.send((job, arguments))
        reply: Json = self._pipe.recv()
        return reply

    def close(self) -> None:
        self._pipe.close()
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def _serve(pipe: Any, subject: Any, scratch: Path, python_random: Any) -> None:
    # OpenMP's threads are gone, and a team of one never looks for them.
    torch.set_num_threads(1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    _unshare_memory()
    _unshare_descriptors(pipe.fileno())
    pipe.send(None)
    folder, kernels = os.getcwd(), os.environ.get("TORCHINDUCTOR_CACHE_DIR")
    forks = Forks(scratch)
    while True:
        job, arguments = pipe.recv()

        def work(job: Any = job, arguments: Any = arguments) -> Json:
            _divert_writes(Path.cwd(), [scratch, cache.folder(), *filter(None, [kernels])])
            os.chdir(folder)
            if kernels:
                os.environ["TORCHINDUCTOR_CACHE_DIR"] = kernels
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
            random.setstate(python_random)
            return dict(job(subject, *arguments))

        pipe.send(forks.run_one(work, limits.seconds_or(_USUAL_SECONDS)))


def _unshare_memory() -> None:
    """Tensors in shared memory, such as a DataLoader's batches, would not be copied by a fork."""
    remap = ctypes.CDLL(None).mmap
    remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    for line in Path("/proc/self/maps").read_text().splitlines():
        if " rw-s " in line:
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            content = ctypes.string_at(start, end - start)
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
            remap(start, len(content), mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
            ctypes.memmove(start, content, len(content))


def _unshare_descriptors(spared: int) -> None:
    """A file that is being read gets a position of its own. All else leads nowhere."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for entry in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(OSError):
            if (number := int(entry.name)) in (spared, nowhere):
                continue
            if entry.is_file() and not entry.lstat().st_mode & stat.S_IWUSR:
                with entry.open("rb", buffering=0) as own:
                    own.seek(os.lseek(number, 0, os.SEEK_CUR))
                    os.dup2(own.fileno(), number)
            else:
                os.dup2(nowhere, number)


def _divert_writes(into: Path, allowed: list[Any]) -> None:
    """A call that appends to a log must not do so twice."""
    original = io.open
    copies: dict[Path, str] = {}

    def divert(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(file, int):
            path = Path(os.fsdecode(file)).absolute()
            is_ours = any(map(path.is_relative_to, [*allowed, "/dev", "/proc"]))
            if {*mode} & {*"wax+"} and not (
                is_ours or path in copies or "torchinductor" in str(path)
            ):
                copies[path] = f"{tempfile.mkdtemp(dir=into)}/copy"
                if path.is_file() and "w" not in mode:
                    with original(path, "rb") as old, original(copies[path], "wb") as new:
                        shutil.copyfileobj(old, new)
            file = copies.get(path, file)
        return original(file, mode, *arguments, **keywords)

    builtins.open = io.open = divert
