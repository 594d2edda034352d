"""A campaign on a back end of `torch.compile`."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from . import launcher
from .results import Campaign

Backend = str | Callable[..., Any]

_HEAD = "# A back end of torch.compile, as the strain package has saved it.\n"
_BAD_INPUT = 2


def fuzz(
    backend: Backend = "inductor",
    *,
    out: str | os.PathLike[str] = "strain-out/campaign",
    time: str | None = None,
    count: int | None = None,
    seed: int | None = None,
    only: Sequence[str] = (),
    without: Sequence[str] = (),
    jobs: int | None = None,
) -> Campaign:
    """As `strain fuzz`, whose flags these are. `backend` is a target's name, or a function
    `backend(graph_module, example_inputs)`. The same `out` continues a campaign.
    """
    out = Path(out).absolute()
    flags = {"time": time, "count": count, "seed": seed, "jobs": jobs}
    words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    words += [f"--only={name}" for name in _as_names(only)]
    words += [f"--without={name}" for name in _as_names(without)]
    return Campaign.of(
        launcher.run("fuzz", f"--target={target_for(backend, out)}", f"--out={out}", *words)
    )


def target_for(backend: Backend, beside: Path) -> str:
    """A function is saved next to that path, so that its findings can be run again later."""
    if isinstance(backend, str):
        return backend
    path = beside.with_name(f"{beside.stem}_backend.py")
    if path.exists() and not path.read_text(errors="replace").startswith(_HEAD):
        raise launcher.StrainError(f"{path} is in the way; choose another `out`", _BAD_INPUT)
    folders = [os.path.abspath(folder) for folder in sys.path]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"{_HEAD}import pickle\nimport sys\n\nsys.path += {folders!r}\n"
        f"BACKEND = pickle.loads({cloudpickle.dumps(backend)!r})\n"
    )
    return str(path)


def _as_names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
