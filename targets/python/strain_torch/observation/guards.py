"""Guard zones around every CPU tensor: inputs, Inductor's buffers and library results alike."""

import ctypes
import subprocess
import sys
from pathlib import Path

import torch

from ..errors import Broken, MemoryFault
from ..setup import cache, environment
from ..setup.installation import installation_key

_SOURCE = Path(__file__).with_name("guard_allocator.cpp")
_installed: list["Guards"] = []


def installed_guards() -> "Guards | None":
    return _installed[0] if _installed else None


class Guards:
    def __init__(self) -> None:
        name = f"guards-{cache.digest(installation_key(), _SOURCE.read_text())}.so"
        self._library = ctypes.CDLL(str(cache.built_once(cache.folder() / name, _build)))
        self._library.strain_find_damage.restype = ctypes.c_int64

    def install(self) -> None:
        """Guards all tensors that this process makes from now on."""
        self._library.strain_install_guards()
        _installed[:] = [self]
        self.widen(True)

    def widen(self, is_wide: bool, paint: int | None = None) -> None:
        """Otherwise new tensors get short zones, and are not filled. `paint` refills all zones."""
        self._library.strain_widen_guards(is_wide, -1 if paint is None else paint)

    def check(self, is_thorough: bool = True) -> None:
        """Raises MemoryFault, once, if a guard zone has been written to.

        Unless it is thorough, only those of freed tensors count.
        """
        offset = ctypes.c_int64()
        size = self._library.strain_find_damage(ctypes.byref(offset), is_thorough)
        if size >= 0:
            side = "before the start" if offset.value < 0 else "past the end"
            raise MemoryFault(
                f"write {side} of a buffer",
                f"byte {offset.value} of a buffer of {size} bytes was written",
            )


def _build(output: Path) -> None:
    package = Path(torch.__file__).parent
    command = [environment.require_compiler(), str(_SOURCE), "-o", str(output)]
    command += ["-std=c++20", "-O2", "-shared", "-fPIC", "-w"]
    command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    for root in (package, Path(sys.base_prefix)):
        command += [f"-I{root / 'include'}", f"-L{root / 'lib'}"]
    result = subprocess.run([*command, "-lc10"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Broken(f"{command[0]} cannot build against this PyTorch:\n{result.stderr[-2000:]}")
