"""Runs `iree-compile`, and tells its limitations from its failures."""

import math
import os
import re
import resource
import signal
import subprocess
from typing import Any

from iree.compiler.tools.binaries import find_tool

from ...errors import Broken, Failed, Refused, Unsupported
from ...observation.failures import normalize
from ...worker import limits

_DEFAULT_ARCHITECTURES = {"cuda": "sm_80", "rocm": "gfx942"}
_ERROR = re.compile(r"\berror: (.*)")
_NOT_LOWERED = re.compile(r"failed to legalize operation 'torch\.([\w.]+)'")
_OPERATOR = re.compile(r'torch\.operator "torch\.([\w.]+)"')
_LIMITATION = re.compile(
    r"unimplemented|unsupported|not (?:yet )?(?:support|implement)|custom op .* is unknown", re.I
)
_ASSERTION = re.compile(r"Assertion `(.*)' failed|LLVM ERROR: (.*)|UNREACHABLE executed")


class Compiler:
    """The installed `iree-compile`, or the one that STRAIN_IREE_COMPILE names."""

    def __init__(self, device: str) -> None:
        self.device, _, architecture = device.partition(":")
        self.architecture = architecture or _DEFAULT_ARCHITECTURES.get(self.device, "")
        self.program = os.environ.get("STRAIN_IREE_COMPILE") or find_tool("iree-compile")
        self.program = os.path.abspath(self.program)
        version = re.search(r"IREE compiler version ([\d.]*\d)", self._ask("--version"))
        self.release = version[1] if version else "unknown"
        self._help = self._ask("--help")

    def _ask(self, flag: str) -> str:
        try:
            return subprocess.check_output([self.program, flag], text=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise Broken(f"{self.program} does not run: {error}") from error

    def _newest(self, *spellings: str) -> str:
        return next((flag for flag in spellings if f"{flag}=" in self._help), spellings[0])

    def flags(self, options: dict[str, Any]) -> list[str]:
        backend = "llvm-cpu" if self.device == "cpu" else self.device
        flags = [f"--iree-hal-target-backends={backend}", "--iree-input-type=torch"]
        spellings = {
            "cpu": ["--iree-llvmcpu-target-cpu"],
            "cuda": ["--iree-cuda-target", "--iree-hal-cuda-llvm-target-arch"],
            "rocm": ["--iree-rocm-target", "--iree-hip-target", "--iree-rocm-target-chip"],
        }
        flags.append(f"{self._newest(*spellings[self.device])}={self.architecture or 'host'}")
        level = options.get("iree_opt_level")
        if level not in (None, 0, 1, 2, 3):
            raise Refused(f"the option iree_opt_level is 0 to 3, not {level!r}")
        if level is not None and "--iree-opt-level=" in self._help:
            flags.append(f"--iree-opt-level=O{level:d}")
        return flags

    def convert_input(self, mlir: str) -> None:
        """Only the front end, which is where an operator is supported or not."""
        self._run(mlir, [*self.flags({}), "--compile-to=input"])

    def compile(self, mlir: str, options: dict[str, Any]) -> bytes:
        """Raises Unsupported and Failed."""
        return self._run(mlir, self.flags(options))

    def _run(self, mlir: str, flags: list[str]) -> bytes:
        # Of CPU time, so that a busy machine is no hang. A small graph takes about one.
        seconds = math.ceil(limits.seconds_or(15 + mlir.count(" = torch.aten.") // 2))
        result = subprocess.run(
            [self.program, "-", *flags, "--mlir-disable-threading"],
            input=mlir.encode(),
            capture_output=True,
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1)),
            check=False,
        )
        if result.returncode != 0:
            raise failure_of(result.returncode, result.stderr.decode(errors="replace"), mlir)
        return result.stdout


def failure_of(status: int, log: str, mlir: str) -> Exception:
    """What an exit status other than 0 means. `status` is negative for a signal."""
    whole = f"{log}\nThe module:\n{mlir}"
    errors = _ERROR.findall(log)
    # A crash or a hang mostly comes of going on after an error.
    cause = _title_of(errors[0]) if errors else ""
    if status == -signal.SIGXCPU:
        return Failed("timeout", "iree-compile does not end", whole, cause)
    if status < 0:
        how = f"signal {signal.Signals(-status).name}"
        if assertion := _ASSERTION.search(log):
            how = normalize(assertion[2]) if assertion[2] else assertion[0][:120]
        return Failed("crash", f"iree-compile: {how}", whole, cause)
    first = errors[0] if errors else log
    if lowering := _NOT_LOWERED.match(first):
        unknown = _OPERATOR.search(log) if lowering[1] == "operator" else None
        return Unsupported(f"IREE has no lowering for this {(unknown or lowering)[1]}")
    title = _title_of(first)
    if _LIMITATION.search(first):
        return Unsupported(f"IREE: {title}")
    return Failed("error", f"iree-compile: {title}", whole)


def _title_of(error: str) -> str:
    """The name of the operation that a message is about tells one bug from another."""
    name = re.search(r"'([a-z_]+\.[\w.]+)'", error)
    return normalize(error).replace("_", name[1], 1) if name else normalize(error)
