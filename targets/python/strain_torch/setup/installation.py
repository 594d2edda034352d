"""Tells one state of a PyTorch installation from another, for the caches that depend on it."""

import functools
import os
import sys
from pathlib import Path

import torch

from . import cache, environment


@functools.cache
def installation_key() -> str:
    """Changes when something built against this PyTorch with this compiler would."""
    installed = Path(torch.__file__)
    return cache.digest(
        str(installed),
        installed.stat().st_mtime,
        str(torch.__version__),
        environment.require_compiler(),
        environment.compiler_version(),
        state_of_headers(installed.parent),
    )


def state_of_headers(package: Path) -> str:
    """A source build changes them under one version number, and g++ trusts a precompiled header."""
    # conda-forge keeps most of them outside the package.
    roots = [Path(sys.base_prefix, "include", name) for name in ("ATen", "c10", "torch")]
    roots += [package / "include", package / "_inductor/codegen"]
    headers = []
    for root in roots:
        for folder, _, names in os.walk(root, followlinks=True):
            for path in (os.path.join(folder, name) for name in names if name.endswith(".h")):
                if os.path.exists(path):
                    status = os.stat(path)
                    headers.append((path, status.st_size, status.st_mtime_ns))
    return cache.digest(sorted(headers))
