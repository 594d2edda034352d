"""A per-user cache of what is slow to build and the same for every worker."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Callable
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def folder() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("STRAIN_CACHE") or user_cache / "strain").absolute() / "pytorch"
    path.mkdir(parents=True, exist_ok=True)
    return path


def built_once(path: Path, build: Callable[[Path], object]) -> Path:
    """Has `build` write the file unless it exists. Other workers see all of it or nothing."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{path}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                partial = Path(f"{path}.partial")
                build(partial)
                partial.replace(path)
    return path


def keep_newest(parent: Path, pattern: str, count: int) -> None:
    """Deletes all but the `count` most recently touched files that match."""
    # Another worker may be doing the same.
    with contextlib.suppress(FileNotFoundError):
        for path in sorted(parent.glob(pattern), key=lambda p: -p.stat().st_mtime)[count:]:
            path.unlink()
