"""Guard zones around every CPU tensor: inputs, Inductor's buffers and library results alike."""

import ctypes
from pathlib import Path

from ..errors import MemoryFault
from ..setup.native import library_from

_SOURCE = Path(__file__).with_name("guard_allocator.cpp")
_installed: list["Guards"] = []


def installed_guards() -> "Guards | None":
    return _installed[0] if _installed else None


class Guards:
    def __init__(self) -> None:
        self._library = library_from(_SOURCE)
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
