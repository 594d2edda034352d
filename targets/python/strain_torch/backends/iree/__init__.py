"""IREE: `torch.export`, IREE's FX importer, `iree-compile`, and its runtime."""

import importlib.metadata
from pathlib import Path

import torch

from ...errors import NotRun, Refused
from ...language.graph import Test
from ...protocol import Json
from ...setup import cache
from ..ahead_of_time import AheadOfTime, Tensors
from ..base import Function, InFork, ScriptPart, Variant
from . import importing, reproducer, runtime
from .compiler import Compiler


class Iree(AheadOfTime):
    name = "iree"
    batch = 4
    wrapping = True
    # Its kernels have no math library for f64, which by default it demotes to f32.
    dtypes = ("bool", "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32")

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__("cpu", scratch)
        self._compiler = Compiler(device)
        self._binaries: dict[str, bytes] = {}
        installed = importlib.metadata.version("iree-base-runtime")
        # The runtime loads only what its own release has compiled.
        self._driver = runtime.driver_for(device) if installed == self._compiler.release else None
        self.runs = self._driver is not None
        self.probe_key = cache.digest(installed, Path(importing.__file__).read_bytes())
        self.options = {"dynamic=True": 0.1, "iree_opt_level=3": 0.25}

    def release(self) -> str:
        return self._compiler.release

    def facts(self) -> dict[str, str]:
        facts = {"pytorch": str(torch.__version__), "device": self._compiler.device}
        facts["guard zones"] = "no"  # IREE allocates for itself.
        facts["isa"] = self._compiler.architecture or super().facts()["isa"]
        return facts if self.runs else {**facts, "runs": "no, it only compiles"}

    def build(
        self, model: torch.nn.Module, examples: Tensors, test: Test, variant: Variant
    ) -> Function:
        program = importing.core_program(model, examples, test)
        if variant.value == "export":
            return program.module()
        module = importing.to_mlir(program)
        if variant.probes:
            self._compiler.convert_input(module.text)
            raise NotRun
        # With dynamic sizes, calls of other sizes give the same text, and so share one binary.
        if module.text not in self._binaries:
            self._binaries[module.text] = self._compiler.compile(module.text, test.graph.options)
        if self._driver is None:
            # Eager's results are dropped. They only let the later calls be compiled too.
            return model
        return runtime.load(self._binaries[module.text], self._driver, module.result_dtypes)

    def variants(self) -> list[Variant]:
        return [Variant("stage", "export"), Variant("stage", "iree")]

    def script_compile(self, test: Test) -> ScriptPart:
        raise Refused("iree writes mlir reproducers, not python")

    def own_reproducer(self, test: Test, request: Json, in_fork: InFork) -> Json | None:
        if request.get("format") != "mlir":
            return None
        return in_fork(lambda: reproducer.write(test, request, self._compiler, self._driver))

    def rehearse(self, thoroughly: bool) -> None:
        importing.warm_up()
