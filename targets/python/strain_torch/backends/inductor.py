"""Inductor, the default back end of `torch.compile`."""

import inspect
from pathlib import Path
from typing import Any

import torch
import torch._functorch.config
import torch._inductor.compile_fx
from torch._inductor import config
from torch._inductor.compiler_bisector import CompilerBisector

from ..errors import Refused
from ..language.graph import Test
from ..setup import environment
from ..worker.forks import Ask
from . import kernels, overhead, threads, toolchain
from .base import Function, ScriptPart, Variant
from .decomposed import decomposing
from .dynamo import TorchCompile, check_confined
from .passes import passes_only

GRAPH_PASSES = ("pre_grad_passes", "joint_graph_passes", "post_grad_passes")
NO_FUSION = {"max_fusion_size": 1, "allow_buffer_reuse": False, "inplace_buffers": False}
_SABOTAGE = {f"{code}.inject_relu_bug_TESTING_ONLY": "accuracy" for code in ("cpp", "triton")}
_CPU_OPTIONS = {
    "cpp__simdlen=256": 0.1,
    "cpp__enable_tiling_heuristics=False": 0.1,
    "random: fallback_random=True": 0.3,
    # With these, a small graph gives the scheduler the choices that a large one does by default.
    "realize_reads_threshold=1, realize_cpu_opcount_threshold=2": 0.15,
    "unroll_reductions_threshold=1": 0.1,
    "aggressive_fusion=True": 0.04,
    "expand_dimension_for_pointwise_nodes=True": 0.04,
    "force_pointwise_cat=True": 0.04,
    "memory_planning=True": 0.04,
    "emulate_precision_casts=True": 0.04,
}


class InductorSettings(TorchCompile):
    """What its C++ and its Triton generators have in common."""

    registered_name = "inductor"
    # Its C++ has plain signed arithmetic, and is built without -fwrapv. Triton's may be wider.
    wrapping = False

    def compile_arguments(self, test: Test, variant: Variant) -> dict[str, Any]:
        arguments = super().compile_arguments(test, variant)
        if arguments["backend"] not in (self.registered_name, passes_only):
            return arguments
        options = given_options(test)
        options.update(variant.settings.get("options", {}))
        options.update(_SABOTAGE if variant.sabotage else {})
        if (mode := test.graph.options.get("mode")) not in (None, "default"):
            modes = torch._inductor.list_mode_options()
            if not isinstance(mode, str) or mode not in modes:
                raise Refused(f"the option mode is one of {', '.join(modes)}, not {mode!r}")
            if not options and arguments["backend"] == self.registered_name:
                return {**arguments, "mode": mode}
            # torch.compile takes a mode or options, never both.
            options = {**modes[mode], **options}
        return {**arguments, "options": options} if options else arguments

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        apply_globally(variant)
        # Dynamo decides which parameters are constants before the options take effect.
        config.freezing = _freezes(test)
        return super().compile(function, test, variant)

    def script_compile(self, test: Test) -> ScriptPart:
        part = super().script_compile(test)
        part.setup += ["torch._inductor.config.freezing = True"] * _freezes(test)
        return part


class Inductor(InductorSettings):
    name = "inductor"
    batch = 32
    builds_kernels = True

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self._facts = {"compiler": environment.compiler_version(), "isa": toolchain.prepare()}
        self._builder = kernels.BatchBuilder(scratch / "kernels")
        if device == "cpu":
            self.depths = {
                "operators": Variant(mode=decomposing, shares_a_fork=True),
                "passes": Variant(settings={"backend": passes_only}, shares_a_fork=True),
            }
            self.options |= _CPU_OPTIONS | threads.shares()

    def has_eager_draws(self, test: Test) -> bool:
        return self.device == "cpu" and test.graph.options.get("fallback_random") is True

    def facts(self) -> dict[str, str]:
        return self._facts

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        compiled = super().compile(function, test, variant)
        if "threads" in test.graph.options:
            compiled = threads.on_threads(compiled, *threads.counts_of(test))
        return compiled

    def script_compile(self, test: Test) -> ScriptPart:
        part = super().script_compile(test)
        if "threads" not in test.graph.options:
            return part
        first, later = threads.counts_of(test)
        if first == later:
            return ScriptPart(part.expression, [*part.setup, f"torch.set_num_threads({first})"])
        helper = inspect.getsource(threads.on_threads).replace("Any", "object").strip()
        return ScriptPart(f"on_threads({part.expression}, {first}, {later})", [*part.setup, helper])

    def variants(self) -> list[Variant]:
        return stages(self.device)

    def take_shortcuts(self, test: Test, ask: Ask) -> None:
        super().take_shortcuts(test, ask)
        overhead.trim_inductor()
        self._builder.defer_builds(ask)
        breaks = any(s.op in ("graph_break", "item") or s.blocks for s in test.graph.statements)
        if len(test.calls) == 1 and not breaks:
            # The caches start empty, and only a second compilation could hit them.
            _disable_caches()

    def answer_all(self, questions: list[Any]) -> list[Any]:
        return self._builder.build_all(questions)

    def warm_up(self, thoroughly: bool) -> None:
        self._builder.trim()
        toolchain.trim_headers()
        super().warm_up(thoroughly)

    def rehearse(self, thoroughly: bool) -> None:
        with kernels.skipping_kernels():
            super().rehearse(thoroughly)
        with decomposing():
            torch.ones(3).hypot(torch.ones(1)).logit()


def given_options(test: Test) -> dict[str, Any]:
    """Those of the graph's options that are settings of this release's Inductor."""
    known = config._config  # type: ignore[attr-defined]
    given = {name.replace("__", "."): value for name, value in test.graph.options.items()}
    options = {name: value for name, value in given.items() if name in known}
    for name, value in options.items():
        _check_type(name, value)
        check_confined(name, value)
        if isinstance(known[name].default, dict):
            options[name] = _as_dictionary(name, value)
    return options


def stages(device: str) -> list[Variant]:
    uncached = {"caches": False}
    unfused = {**uncached, "options": NO_FUSION}
    steps = [
        Variant("stage", "dynamo", {"backend": "eager"}),
        Variant("stage", "aot_eager", {"backend": "aot_eager"}),
        Variant("stage", "decompositions", {"backend": "aot_eager_decomp_partition"}),
        Variant("stage", "inductor lowering", {**unfused, "skip": GRAPH_PASSES}),
        Variant("stage", "inductor passes", unfused),
        Variant("stage", "inductor scheduling", uncached),
        Variant("stage", "inductor caches"),
    ]
    if device != "cpu":
        return steps
    scalar = Variant("code", "scalar", {"options": {"cpp.simdlen": 1}})
    return [*steps, scalar, Variant("code", "vector")]


def apply_globally(variant: Variant) -> None:
    """Those of its settings that are no options of `torch.compile`."""
    if skipped := variant.settings.get("skip"):
        CompilerBisector.disable_subsystem = staticmethod(  # type: ignore[method-assign]
            lambda backend, subsystem, *rest, **keywords: subsystem in skipped
        )
    if not variant.settings.get("caches", True):
        _disable_caches()


def _freezes(test: Test) -> bool:
    return test.graph.options.get("freezing") is True


def _check_type(name: str, value: Any) -> None:
    default = config._config[name].default  # type: ignore[attr-defined]
    if isinstance(default, bool | int | str) and not isinstance(value, type(default) | None):
        raise Refused(f"the option {name} is like {default!r}, not {value!r}")


def _as_dictionary(name: str, pairs: Any) -> dict[Any, Any]:
    """A value that is a list of pairs is a dictionary too, and so is an empty list."""

    def are_pairs(value: Any) -> bool:
        return isinstance(value, list) and all(type(i) is list and len(i) == 2 for i in value)

    if not are_pairs(pairs):
        raise Refused(f"the option {name} is a list of pairs, not {pairs!r}")
    return {key: _as_dictionary(name, one) if are_pairs(one) else one for key, one in pairs}


def _disable_caches() -> None:
    config.fx_graph_cache = False
    torch._functorch.config.enable_autograd_cache = False
