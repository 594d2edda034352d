"""compute-sanitizer around a worker and its forks, and what it says of a test."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..errors import Broken
from ..protocol import Json

_LOG = "STRAIN_TORCH_GPU_LOG"
_FLAGS = "--tool memcheck --padding 256 --print-limit 0 --show-backtrace device"
_FLAGS += " --target-processes all --report-api-errors no"
_REPORT = re.compile(r"^=+ Invalid \S+ (\w+) .*\n(?:=+ {2,}.*\n)*", re.MULTILINE)
_PLACE = re.compile(r"^=+ +at ([^+\s]+)", re.MULTILINE)
_BYTES_READ = 1 << 16


def launcher() -> tuple[list[str], dict[str, str]]:
    """The words that go before the worker's command, and the variables that it needs."""
    program = shutil.which("compute-sanitizer")
    if program is None:
        raise Broken("--sanitize on a GPU needs the CUDA Toolkit's compute-sanitizer on PATH")
    descriptor, log = tempfile.mkstemp(".log", "memcheck-", os.environ.get("STRAIN_SCRATCH"))
    os.close(descriptor)
    # PyTorch's allocator would keep all tensors in a few blocks, within which no access is stray.
    variables = {_LOG: log, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    return [program, *_FLAGS.split(), "--log-file", log], variables


def is_watching() -> bool:
    return _LOG in os.environ


def watched(run_test: Callable[[], Json]) -> Json:
    """The test's outcome, or in its place the first stray access of its compiled code."""
    log = Path(os.environ[_LOG])
    start = log.stat().st_size
    outcome = run_test()
    with log.open("rb") as file:
        file.seek(start)
        report = _REPORT.search(file.read(_BYTES_READ).decode(errors="replace"))
    # An access in eager has ended the test as unsupported.
    if report is None or outcome.get("status") == "unsupported":
        return outcome
    access = "misaligned access" if "is misaligned" in report[0] else f"out-of-bounds {report[1]}"
    place = _PLACE.search(report[0])
    notes = {"line": place[1]} if place else {}
    return {"status": "memory", "message": access, "log": report[0], "notes": notes}


def prove_that_it_sees(in_fork: Callable[[Callable[[], Json]], Json]) -> None:
    """It does not work with every driver and sandbox, and would then pass every kernel."""

    def read_past_the_end() -> Json:
        import torch

        short = torch.ones(4, device="cuda")
        with contextlib.suppress(RuntimeError):
            torch.ops.aten._reshape_alias(short, [8], [1]).neg().cpu()
        return {"status": "finished"}

    if watched(lambda: in_fork(read_past_the_end))["status"] != "memory":
        said = Path(os.environ[_LOG]).read_text(errors="replace")[-2000:]
        raise Broken(f"compute-sanitizer misses a read that was planted on purpose\n{said}")
