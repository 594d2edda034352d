"""Inductor's C++ toolchain: its vector instruction set, and the slow set-up that workers share."""

import os
import platform
import re
from pathlib import Path
from typing import Any

from torch._inductor import codecache, cpu_vec_isa

from ..setup import cache
from ..setup.installation import installation_key

# A precompiled header takes about 170 MB.
_HEADERS_KEPT = 16


def prepare() -> str:
    """Points Inductor at the shared cache, and returns the instruction set that it really uses."""
    _remember_probes(cache.folder() / f"probes-{cache.digest(installation_key(), processor())}")
    headers = header_folder()
    trim_headers()
    if hasattr(codecache, "_HEADER_DIR"):
        # By default these lie in the temporary folder, which is new for every test.
        codecache._HEADER_DIR = str(headers / cache.digest(installation_key(), processor()))
        codecache._HEADER_LOCK_DIR = str(headers / "locks")
    isa = cpu_vec_isa.pick_vec_isa()
    return str(isa).split()[0] if isa.bit_width() else "scalar"


def trim_headers() -> None:
    cache.keep_newest(header_folder(), "**/*.gch", _HEADERS_KEPT)


def header_folder() -> Path:
    return cache.folder() / "headers"


def processor() -> str:
    """Identifies what `-march=native` means here, since machines may share a home folder."""
    description = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    features = re.findall(r"^(?:model name|flags|Features)\s*:.*", description, re.MULTILINE)
    return cache.digest(platform.machine(), features)


def _remember_probes(folder: Path) -> None:
    """Each probe compiles and loads a library. Only successes are kept: a failure may pass."""
    check_build = getattr(cpu_vec_isa.VecISA, "check_build", None)
    if check_build is None:
        return
    folder.mkdir(exist_ok=True)
    has_sleef = "sleef" in os.environ.get("LD_PRELOAD", "")

    def check_once(isa: Any, code: str) -> bool:
        marker = folder / cache.digest(type(isa).__name__, isa._arch_flags, code, has_sleef)
        if not marker.exists() and check_build(isa, code):
            marker.touch()
        return marker.exists()

    cpu_vec_isa.VecISA.check_build = check_once  # type: ignore[method-assign,assignment]
