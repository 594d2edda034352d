"""The Triton of a PyTorch that came without one. It lies in the cache, and is added to the path."""

import importlib.metadata
import importlib.util
import shutil
import sys
from pathlib import Path

from ..errors import Broken
from . import cache, packages

TARGET = "inductor-sim"
_BY_PYTORCH = {"2.10": "3.6.0", "2.14": "3.8.0"}


def _release() -> str:
    try:
        pytorch = ".".join(importlib.metadata.version("torch").split(".")[:2])
    except ImportError as error:
        raise Broken("cannot import torch: it is not installed") from error
    if pytorch not in _BY_PYTORCH:
        raise Broken(
            f"{TARGET} knows the Triton of PyTorch {' and '.join(_BY_PYTORCH)}. For {pytorch}, "
            "install the triton package that it names into its own environment"
        )
    return _BY_PYTORCH[pytorch]


def _folder() -> Path:
    name = f"triton-{_release()}-{sys.implementation.cache_tag}"
    # By that last part, its code is told from a program's own.
    return cache.folder().with_name("targets") / name / "site-packages"


def install() -> Path:
    """Returns where it is."""
    if own := importlib.util.find_spec("triton"):
        return Path(str(own.origin)).parent

    def download(folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        packages.pip_install(
            sys.executable, ["--no-deps", "--target", str(folder)], [f"triton=={_release()}"]
        )

    return cache.built_once(_folder(), download)


def add_to_path() -> None:
    """PyTorch looks for Triton only once, so this comes before it is imported."""
    if importlib.util.find_spec("triton") is None:
        if not _folder().exists():
            raise Broken(
                f"{TARGET} is not installed. This installs it, and takes the same --python:\n"
                f"  {packages.PROGRAM} install {TARGET}"
            )
        sys.path.append(str(_folder()))
