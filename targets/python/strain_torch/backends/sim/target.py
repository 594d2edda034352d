"""The target `inductor-sim`."""

import os
from pathlib import Path

import torch
import triton

from ...language.graph import Test
from ...worker.forks import Ask
from .. import overhead
from ..base import Function, Variant
from ..inductor import InductorSettings, stages
from . import compiler, h100, launches
from .self_test import prove_simulation


class InductorSim(InductorSettings):
    name = "inductor-sim"
    batch = 8
    simulates = "cuda"

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        compiler.install()
        prove_simulation()
        # The reference follows the CPU's rules of autocast, and a GPU's failed check is fatal.
        del self.extensions["autocast"], self.extensions["refusals"]
        self.extensions = dict.fromkeys(self.extensions, 0.0)
        self.options |= {
            "triton__persistent_reductions=False": 0.2,
            "triton__prefer_nd_tiling=True": 0.08,
            "triton__max_tiles=3": 0.1,
            "triton__use_block_ptr=True": 0.08,
            "unroll_reductions_threshold=1": 0.2,
            "combo_kernels=True": 0.05,
            "max_autotune_pointwise=True": 0.1,
            "emulate_precision_casts=True": 0.05,
            "triton__native_matmul=True": 0.1,
            "triton__multi_kernel=1": 0.05,
        }

    def facts(self) -> dict[str, str]:
        return {"triton": triton.__version__, "device": "a simulated H100"}

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        # The same in each run of a graph, and others in other graphs.
        launches.choice = len(test.calls)
        return super().compile(function, test, variant)

    def variants(self) -> list[Variant]:
        return stages(self.simulates)

    def take_shortcuts(self, test: Test, ask: Ask) -> None:
        super().take_shortcuts(test, ask)
        overhead.trim_inductor()
        # Building takes a third of a graph's time, and neither of these changes a result.
        launches.builds_each_config = False
        os.environ["TRITON_DISABLE_LINE_INFO"] = "1"


def simulate_for_program() -> None:
    """A tensor that the program asks for on the GPU is made on the CPU."""
    compiler.install()
    prove_simulation()
    torch.cuda._lazy_init = lambda: None
    h100.accept_device_for_good()
