"""Runs the shards of a campaign on a Ray cluster, for `strain fuzz --ray`.

A shard runs in slices. Each takes the shard's folder to some node and brings it back, so the nodes
need no shared disk, and the death of one costs only the slices that it was running.
"""

import argparse
import ctypes
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BAD_INPUT = 2
BROKEN = 3
PR_SET_PDEATHSIG = 1
MAX_LOSSES_IN_A_ROW = 5
POLL_SECONDS = 5
SHARDS_FOLDER = "cluster"

Files = dict[str, bytes]


class Stopped(Exception):
    def __init__(self, message: str, status: int = BROKEN) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    print(f"strain: {message}", file=sys.stderr, flush=True)


def read_folder(folder: Path) -> Files:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        str(name): (folder / name).read_bytes() for name in names if name.parts[0] != SHARDS_FOLDER
    }


def write_folder(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def run_slice(command: list[str], files: Files) -> tuple[int, str, Files]:
    """On a node: the exit status, what was printed, and the folder afterwards."""
    program = command[0] if os.access(command[0], os.X_OK) else shutil.which("strain")
    if program is None:
        return BROKEN, f"a node has neither {command[0]} nor a strain on its PATH", {}
    prctl = ctypes.CDLL(None).prctl
    with tempfile.TemporaryDirectory(prefix="strain-") as scratch:
        # Locked and named as Strain's own are, so that it is cleared away if this is killed.
        lock = os.open(scratch, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        folder = Path(scratch, "strain-scratch")
        try:
            write_folder(folder, files)
            result = subprocess.run(
                [program, *command[1:], "--out", str(folder)],
                capture_output=True,
                check=False,
                preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
            )
            return result.returncode, result.stderr.decode(errors="replace"), read_folder(folder)
        finally:
            os.close(lock)


@dataclass
class Shard:
    number: int
    files: Files
    graphs: int | None
    slices: int = 0
    losses: int = 0


class Driver:
    def __init__(self, ray: Any, options: argparse.Namespace) -> None:
        self._ray = ray
        self._options = options
        # Ray hides the GPUs from a task that asks for none.
        self._resource = "GPU" if options.gpu else "CPU"
        self._task = ray.remote(num_cpus=1, num_gpus=int(options.gpu), max_retries=0)(run_slice)
        self._count = options.shards or self._processors()
        self._deadline = time.monotonic() + (options.time or 0)
        self._running: dict[Any, Shard] = {}

    def run(self) -> None:
        say(f"{self._count} shards on {self._processors()} processors")
        files = read_folder(self._options.campaign)
        total = self._options.count
        for index in range(self._count):
            share = None if total is None else len(range(index, total, self._count))
            if share != 0 or index == 0:
                self._start(Shard(index + 1, files, share))
        while self._running:
            done, _ = self._ray.wait(list(self._running), timeout=POLL_SECONDS)
            for reference in done:
                self._finish(self._running.pop(reference), reference)
            self._processors()

    def _processors(self) -> int:
        if count := int(self._ray.cluster_resources().get(self._resource, 0)):
            return count
        raise Stopped(f"the cluster has no {'GPUs' if self._options.gpu else 'processors'}")

    def _start(self, shard: Shard) -> None:
        command = [*self._options.command, "--part", "--jobs", "1"]
        command += ["--shard", f"{shard.number}/{self._count}"]
        if shard.graphs is not None:
            command += ["--count", str(shard.graphs)]
        if self._options.time is not None:
            left = max(self._deadline - time.monotonic(), 1)
            seconds = left if self._is_counted() else min(left, self._options.slice)
            command += ["--time", f"{seconds:.1f}"]
        self._running[self._task.remote(command, shard.files)] = shard

    def _is_counted(self) -> bool:
        """A number of graphs is done in one slice."""
        return self._options.count is not None

    def _finish(self, shard: Shard, reference: Any) -> None:
        try:
            status, printed, files = self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            self._repeat(shard, type(error).__name__)
            return
        if status < 0 or status > BROKEN:
            self._repeat(shard, f"status {status}")
            return
        if files:
            self._keep(shard, files)
        if status >= BAD_INPUT:
            raise Stopped(f"shard {shard.number} stopped:\n{printed.strip()}", status)
        say(f"shard {shard.number} has done slice {shard.slices}")
        if not self._is_counted() and time.monotonic() < self._deadline - 1:
            self._start(shard)

    def _repeat(self, shard: Shard, cause: str) -> None:
        shard.losses += 1
        if shard.losses > MAX_LOSSES_IN_A_ROW:
            raise Stopped(f"shard {shard.number} is lost again and again ({cause})")
        say(f"shard {shard.number} lost its slice ({cause}), and runs it again")
        self._start(shard)

    def _keep(self, shard: Shard, files: Files) -> None:
        """Folders whose names start with a dot are not whole, and are never merged."""
        parent = self._options.campaign / SHARDS_FOLDER
        partial = parent / ".partial"
        shutil.rmtree(partial, ignore_errors=True)
        write_folder(partial, files)
        partial.rename(parent / f"{shard.number:05}-{shard.slices + 1}")
        if shard.slices > 0:
            (parent / f"{shard.number:05}-{shard.slices}").rename(partial)
            shutil.rmtree(partial)
        shard.files, shard.slices, shard.losses = files, shard.slices + 1, 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", required=True)
    parser.add_argument("--campaign", type=Path, required=True)
    parser.add_argument("--slice", type=float, required=True)
    parser.add_argument("--gpu", action="store_true", help="each task needs one")
    parser.add_argument("--shards", type=int)
    parser.add_argument("--time", type=float)
    parser.add_argument("--count", type=int)
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def connect(address: str) -> Any:
    try:
        import ray
    except ImportError as error:
        raise Stopped(
            f"{sys.executable} has no Ray. Install the cluster's release of it there "
            "(pip install ray), or name another Python with --ray-python"
        ) from error
    try:
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
    except Exception as error:
        raise Stopped(f"cannot join the Ray cluster at {address}: {error}") from error
    return ray


def main() -> int:
    options = parse_arguments()
    try:
        Driver(connect(options.address), options).run()
    except Stopped as error:
        say(str(error))
        return error.status
    except OSError as error:
        say(str(error))
        return BROKEN
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
