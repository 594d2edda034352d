"""Our few lines of C++ that must be built against the PyTorch under test."""

import ctypes
import functools
import subprocess
import sys
from pathlib import Path

import torch

from ..errors import Broken
from . import cache, environment
from .installation import installation_key


def library_from(source: Path) -> ctypes.CDLL:
    name = f"{source.stem}-{cache.digest(installation_key(), source.read_text())}.so"
    built = cache.built_once(cache.folder() / name, functools.partial(_build, source))
    return ctypes.CDLL(str(built))


def _build(source: Path, output: Path) -> None:
    package = Path(torch.__file__).parent
    command = [environment.require_compiler(), str(source), "-o", str(output)]
    command += ["-std=c++20", "-O2", "-shared", "-fPIC", "-w"]
    command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    for root in (package, Path(sys.base_prefix)):
        command += [f"-I{root / 'include'}", f"-L{root / 'lib'}"]
    result = subprocess.run(
        [*command, "-lc10", "-ltorch_cpu"], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise Broken(f"{command[0]} cannot build against this PyTorch:\n{result.stderr[-2000:]}")
