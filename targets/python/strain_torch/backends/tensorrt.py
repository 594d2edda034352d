"""Torch-TensorRT, on its dynamo path."""

import importlib.metadata
import re
import sys
import traceback
from pathlib import Path

import torch

from ..errors import Failed, Unsupported
from ..language.expressions import argument_list
from ..language.graph import Test
from ..observation import failures
from .ahead_of_time import AheadOfTime, Tensors, export
from .base import Function, ScriptPart, Variant

# TF32 rounds operands to 10 bits, and PyTorch's half-precision products accumulate in f32. By
# default, fewer than five operators in a row stay in PyTorch.
_SETTINGS = {"ir": "dynamo", "disable_tf32": True, "use_fp32_acc": True, "min_block_size": 1}


class TensorRt(AheadOfTime):
    name = "tensorrt"
    batch = 2
    # It refuses f64 unless it may truncate it, and its i8 and u8 are for quantization.
    dtypes = ("bool", "i32", "i64", "f16", "bf16", "f32")

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self._release = importlib.metadata.version("torch-tensorrt")

    def release(self) -> str:
        return self._release

    def facts(self) -> dict[str, str]:
        return {"pytorch": str(torch.__version__)}

    def build(
        self, model: torch.nn.Module, examples: Tensors, test: Test, variant: Variant
    ) -> Function:
        # Only in a fork: importing it may touch CUDA.
        import torch_tensorrt

        if not examples or any(x.numel() == 0 for x in examples):
            raise Unsupported("TensorRT needs inputs that are not empty")
        # Its own tracer matches inputs to the names in `forward`, which has none.
        program = export(model, examples, dynamic=False)
        try:
            compiled: torch.nn.Module = torch_tensorrt.compile(
                program, arg_inputs=list(examples), **_SETTINGS
            )
        except AssertionError as error:
            raise _failure_to_build(error) from error
        # The partitioner gives this name to each part that becomes an engine.
        if not any("_run_on_acc" in name for name, _ in compiled.named_modules()):
            raise Unsupported("the whole graph fell back to PyTorch")
        return compiled

    def script_compile(self, test: Test) -> ScriptPart:
        lines = [
            "def with_tensorrt(model, examples):",
            "    import torch_tensorrt",
            "",
            f"    settings = dict({argument_list([], _SETTINGS)})",
            "    program = torch.export.export(model, examples, strict=False)",
            "    return torch_tensorrt.compile(program, arg_inputs=[*examples], **settings)",
        ]
        return self.script_around("with_tensorrt", ["\n".join(lines)])


def _failure_to_build(error: AssertionError) -> Failed:
    """Torch-TensorRT only asserts that it has an engine. The job's log has TensorRT's reason."""
    sys.stderr.flush()
    log = Path("/proc/self/fd/2").read_text(errors="replace")
    reason = re.search(r"Error Code \d+: (.*)", log)
    title = failures.title_of(error) + (f": {failures.normalize(reason[1])}" if reason else "")
    return Failed("error", title, log + "".join(traceback.format_exception(error)))
