"""The compilers under test. To add one, subclass `base.Backend` and list it here."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import Backend

# By name, since each needs imports that take seconds or may not be installed.
BACKENDS = {
    "aot_eager": ("dynamo", "AotEager"),
    "export": ("export", "Export"),
    "inductor": ("inductor", "Inductor"),
}


def load(name: str, device: str, scratch: Path) -> "Backend":
    module, class_name = BACKENDS[name]
    backend: Backend = getattr(importlib.import_module(f".{module}", __name__), class_name)(
        device, scratch
    )
    return backend
