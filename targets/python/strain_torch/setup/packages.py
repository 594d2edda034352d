"""The optional compilers' environments: where each one is, and how it is installed."""

import ast
import fcntl
import shlex
import shutil
import site
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..backends import adapter_file
from ..errors import Broken, Refused
from . import cache

PROGRAM = "./strain" if (Path(__file__).parents[4] / "strain").is_file() else "strain"


@dataclass(frozen=True)
class Environment:
    target: str
    requirements: tuple[str, ...]
    shares_torch: bool = True
    """Whether it sees the packages of the Python that made it, PyTorch among them."""

    @property
    def folder(self) -> Path:
        key = cache.digest(sys.prefix, self.requirements, self.shares_torch)
        return cache.folder().with_name("targets") / key

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    @property
    def is_installed(self) -> bool:
        return (self.folder / ".installed").exists()

    def missing(self) -> Broken:
        return Broken(
            f"{self.target} is not installed. This installs it in an environment of its own:\n"
            f"  {PROGRAM} install {shlex.quote(self.target)}"
        )

    def install(self) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{self.folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.is_installed:
                return
            shutil.rmtree(self.folder, ignore_errors=True)
            _run([sys.executable, "-m", "venv", str(self.folder)])
            if self.shares_torch:
                # --system-site-packages would pass over a virtual environment's own.
                (own,) = self.folder.glob("lib/python*/site-packages")
                lines = [f"import site; site.addsitedir({f!r})\n" for f in site.getsitepackages()]
                (own / "strain.pth").write_text("".join(lines))
            pip_install(str(self.python), [], self.requirements)
            (self.folder / ".installed").touch()


def pip_install(python: str, flags: list[str], requirements: Sequence[str]) -> None:
    quiet = ["--disable-pip-version-check", "--no-cache-dir"]
    _run([python, "-m", "pip", "install", *quiet, *flags, "--", *requirements])


def _run(command: list[str]) -> None:
    if subprocess.run(command, check=False).returncode != 0:
        raise Broken(f"{shlex.join(command)} failed; its message is above")


_BUILT_IN = [
    Environment("iree", ("iree-base-compiler==3.14.0", "iree-base-runtime==3.14.0", "ml_dtypes")),
    # The bundled PyTorch has no CUDA.
    Environment("tensorrt", ("torch-tensorrt==2.14.0",), shares_torch=False),
]


def environment_of(target: str) -> Environment | None:
    """None for a target that needs nothing beside PyTorch."""
    if (path := adapter_file(target)) is None:
        return next((known for known in _BUILT_IN if known.target == target), None)
    requirements = _requirements_in(path)
    return Environment(target, requirements) if requirements else None


def _requirements_in(adapter: Path) -> tuple[str, ...]:
    """Read without running the file, whose imports are what is missing."""
    try:
        for node in ast.parse(adapter.read_bytes(), adapter).body:
            match node:
                case ast.Assign([ast.Name("REQUIRES")], value) | ast.AnnAssign(
                    ast.Name("REQUIRES"), _, ast.expr() as value
                ):
                    items = ast.literal_eval(value)
                    if not isinstance(items, list | tuple):
                        raise ValueError("REQUIRES is not a list")
                    return tuple(map(str, items))
    except (OSError, SyntaxError, ValueError) as error:
        raise Refused(f"cannot read the adapter {adapter}: {error}") from error
    return ()
