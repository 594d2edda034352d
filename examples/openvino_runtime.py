"""OpenVINO as a target, through `torch.export`. docs/guides/own-target.md explains each part."""

import importlib
import re
import sys
from collections.abc import Callable
from typing import Any

import torch

# Without this package, OpenVINO reports nothing to its makers.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")

REQUIRES = ["openvino==2026.5.1"]
RELEASE = openvino.__version__.partition("-")[0]
PROMISES = {"dtypes": ["bool", "i32", "f32"], "operators": "probe"}
UNSUPPORTED = {
    r"No conversion rule found for operations: ([\w.]+)": r"no conversion rule for \1",
    r"(?i)unsupported|not supported|doesn't support|supports only": "it declares a limit",
    r"set to non-existent input": "it drops an input that nothing reads",
}
# A finding's title is the first line of its error, and OpenVINO's all start alike.
PREAMBLE = r"(?m)^(Check '|Exception (from|happened)|FrontEnd|Model wasn't|While valid|-- .*:$).*\n"


def compile(model: torch.nn.Module, examples: Any) -> Callable[..., Any]:
    try:
        program = torch.export.export(model, examples, strict=False)
    except Exception as error:
        raise NotImplementedError("torch.export cannot capture it") from error
    # By default it computes in bf16 wherever the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    try:
        converted = openvino.convert_model(program, input=[x.shape for x in examples])
        compiled = openvino.Core().compile_model(converted, "CPU", settings)
    except Exception as error:
        error.args = (f"{re.sub(PREAMBLE, '', str(error)).strip()}\n\n{error}",)
        raise
    if len(compiled.inputs) != len(examples):
        raise NotImplementedError("it drops an input that nothing reads")

    def run(*tensors: torch.Tensor) -> list[torch.Tensor]:
        results = compiled([x.numpy() for x in tensors])
        return [torch.tensor(results[i]) for i in range(len(compiled.outputs))]

    return run


def warm_up() -> None:
    torch.export.export(torch.nn.ReLU(), (torch.ones(1),), strict=False).run_decompositions()
