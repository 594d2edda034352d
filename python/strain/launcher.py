"""Finds Strain's program, and gives it this Python as the one whose PyTorch is under test.

A wheel's programs need LibTorch for the reference, and a few other libraries. Those are installed
into the cache on first use, apart from the user's own PyTorch.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from strain_torch.setup import cache

_PACKAGE = Path(__file__).parent
_PROGRAMS, _SOURCE = _PACKAGE / "programs", _PACKAGE / "source"
_BROKEN_ENVIRONMENT = 3


class StrainError(Exception):
    """Strain could not do what was asked. A finding is a result, and never this."""

    def __init__(self, message: str, status: int = _BROKEN_ENVIRONMENT) -> None:
        super().__init__(message)
        self.status = status
        """As the command's: 2 for bad input, 3 for a broken environment."""


def main() -> None:
    try:
        program, environment = command()
    except StrainError as error:
        print(f"strain: {error}", file=sys.stderr)
        sys.exit(error.status)
    os.execve(program, [program, *sys.argv[1:]], environment)


def command() -> tuple[str, dict[str, str]]:
    """The program, and the environment to start it in."""
    environment = {**os.environ, "STRAIN_PYTHON": sys.executable}
    if not _PROGRAMS.exists():
        return os.environ.get("STRAIN", str(_PACKAGE.parents[1] / "strain")), environment
    prefix = _installed_prefix()
    environment["STRAIN_BUILD"] = str(prefix / "build")
    environment["STRAIN_BUILDER"] = str(_SOURCE / "packaging/build_on_demand")
    return str(prefix / "libexec/strain/strain"), environment


def run(*words: object) -> dict[str, Any]:
    """What that command prints with --json."""
    program, environment = command()
    done = subprocess.run(
        [program, *map(str, words), "--json"],
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode not in (0, 1, 4):
        raise StrainError(done.stderr.rpartition("strain: ")[2].strip(), done.returncode)
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer


@functools.cache
def _installed_prefix() -> Path:
    """Laid out as `cmake --install` does, since the programs find all else from their own place."""
    try:
        root = cache.folder().parent
        lines = (_SOURCE / "packaging/runtime.txt").read_text().splitlines()
        packages = [line for line in lines if not line.startswith("#")]
        runtime = root / f"runtime-{cache.digest(packages)}"
        if not (runtime / ".installed").exists():
            _install(runtime, packages)

        def lay_out(prefix: Path) -> None:
            shutil.rmtree(prefix, ignore_errors=True)
            shutil.copytree(_PROGRAMS, prefix / "libexec/strain")
            (prefix / "lib").symlink_to(Path("..", runtime.name, "lib"))
            (prefix / "share").mkdir()
            (prefix / "share/strain").symlink_to(_SOURCE)

        key = cache.digest(str(_PACKAGE), (_PROGRAMS / "strain").stat().st_mtime_ns)
        return cache.built_once(root / f"wheel-{key}", lay_out)
    except OSError as error:
        raise StrainError(
            f"cannot set up the cache; set STRAIN_CACHE to a folder: {error}"
        ) from error


def _install(prefix: Path, packages: list[str]) -> None:
    words = ["bash", str(_SOURCE / "scripts/install_packages"), str(prefix), *packages]
    environment = {**os.environ, "STRAIN_PYTHON": sys.executable}
    if subprocess.run(words, env=environment, check=False).returncode != 0:
        raise StrainError("the reference's libraries could not be installed; the cause is above")
