"""AOTInductor: export, compile, package, load and call."""

import inspect
from pathlib import Path
from typing import Any

import torch
import torch._inductor

from ..language.expressions import literal
from ..language.graph import Test
from ..setup import environment
from . import threads, toolchain
from .ahead_of_time import AheadOfTime, Tensors, export
from .base import Function, ScriptPart, Variant
from .dynamo import setting_names
from .inductor import NO_FUSION, given_options


def packaged(program: Any, settings: Any) -> Any:
    settings = {**settings, "aot_inductor.compile_wrapper_opt_level": "O0"}
    package = torch._inductor.aoti_compile_and_package(program, inductor_configs=settings)
    return torch._inductor.aoti_load_package(package)


class Aoti(AheadOfTime):
    name = "aoti"
    batch = 1
    seconds = 180
    builds_kernels = accuracy = mutation = True

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self._facts = {"compiler": environment.compiler_version(), "isa": toolchain.prepare()}
        self.options = {"dynamic=True": 0.3, **threads.shares()}
        self._programs: dict[str, Function] = {}

    def facts(self) -> dict[str, str]:
        return self._facts

    def option_names(self) -> list[str]:
        return setting_names()

    def build(
        self, model: torch.nn.Module, examples: Tensors, test: Test, variant: Variant
    ) -> Function:
        program = export(model, examples, dynamic=bool(test.graph.options.get("dynamic")))
        if variant.value == "export":
            return program.module()
        first, later = threads.counts_of(test)
        # With dynamic sizes, calls of other sizes give the same program, and so share one package.
        key = _identity_of(program, examples)
        if key not in self._programs:
            torch.set_num_threads(first)
            settings = {**given_options(test), **variant.settings.get("options", {})}
            self._programs[key] = packaged(program, settings)
        torch.set_num_threads(later)
        return self._programs[key]

    def variants(self) -> list[Variant]:
        return [
            Variant("stage", "export"),
            Variant("stage", "aoti lowering", {"options": NO_FUSION}),
            Variant("stage", "aoti scheduling"),
        ]

    def script_compile(self, test: Test) -> ScriptPart:
        first, later = threads.counts_of(test)
        shapes = "None"
        if test.graph.options.get("dynamic"):
            shapes = "(tuple([torch.export.Dim.AUTO] * x.dim() for x in examples),)"
        lines = [
            "def with_aoti(model, examples):",
            f"    shapes = {shapes}",
            "    program = torch.export.export(model, examples, dynamic_shapes=shapes,",
            "                                  strict=False)",
            f"    torch.set_num_threads({first})",
            f"    loaded = packaged(program, {literal(given_options(test))})",
            f"    torch.set_num_threads({later})",
            "    return loaded",
        ]
        helper = inspect.getsource(packaged).replace("Any", "object").strip()
        return self.script_around("with_aoti", [helper, "\n".join(lines)])


def _identity_of(program: torch.export.ExportedProgram, examples: Tensors) -> str:
    """A package takes its inputs' layouts for granted, and export's guards on their sizes."""
    inputs = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    tensors = [x for x in inputs if isinstance(x, torch.Tensor)]
    shapes = getattr(getattr(next(iter(tensors), None), "fake_mode", None), "shape_env", None)
    are_plain = all(x.is_contiguous() and x.storage_offset() == 0 for x in examples)
    if not are_plain or len({x.data_ptr() for x in examples}) < len(examples) or shapes is None:
        return str(id(program))
    layouts = [(x.dtype, x.shape, x.stride()) for x in tensors]
    return f"{program} {layouts} {shapes.format_guards()}"
