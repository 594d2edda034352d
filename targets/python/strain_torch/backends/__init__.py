"""The compilers under test. To build one in, subclass `base.Backend` and list it here."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import Backend

# By name, since each needs imports that take seconds or may not be installed.
BACKENDS = {
    "aot_eager": ("dynamo", "AotEager"),
    "aoti": ("aoti", "Aoti"),
    "export": ("export", "Export"),
    "inductor": ("inductor", "Inductor"),
    "inductor-sim": ("sim.target", "InductorSim"),
    "iree": ("iree", "Iree"),
    "tensorrt": ("tensorrt", "TensorRt"),
}
_EXAMPLES = {
    name: Path(__file__).parents[4] / "examples" / file
    for name, file in (
        ("onnxruntime", "onnx_runtime.py"),
        ("openvino", "openvino_runtime.py"),
        ("tvm", "tvm_relax.py"),
    )
}


def adapter_file(name: str) -> Path | None:
    """The user's file, or the example, that a target's name stands for."""
    return Path(name).resolve() if name.lower().endswith(".py") else _EXAMPLES.get(name)


def tensor_device(name: str, device: str) -> str:
    """Where PyTorch keeps the tensors. IREE moves them to its own device."""
    return {"iree": "cpu", "tensorrt": "cuda"}.get(name, device)


def load(name: str, device: str, scratch: Path) -> "Backend":
    if path := adapter_file(name):
        from .user import load_adapter

        return load_adapter(path, device, scratch)
    if name not in BACKENDS:
        from .dynamo import Registered

        return Registered(name, device, scratch)
    module, class_name = BACKENDS[name]
    backend: Backend = getattr(importlib.import_module(f".{module}", __name__), class_name)(
        device, scratch
    )
    return backend
