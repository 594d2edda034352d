"""ONNX Runtime as a target, through `torch.onnx.export`. docs/guides/own-target.md explains it."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

# Without this, ONNX Runtime reports each session to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import torch

REQUIRES = ["onnxruntime==1.32.0", "onnxscript==0.7.2"]
RELEASE = onnxruntime.__version__
PROMISES = {"dtypes": ["bool", "i32", "i64", "f16", "f32"], "operators": "probe"}
UNSUPPORTED = {
    r"TorchExportError": "torch.export cannot capture it",
    r"No ONNX function found for <OpOverload\(op='([\w.]+)'": r"no ONNX function for \1",
    r"NOT_IMPLEMENTED.* for (\w+)\(": r"no kernel of \1 for this dtype",
    r"data type is not supported with (\w+)": r"no kernel of \1 for this dtype",
    r"only 4D query": "attention that is not four-dimensional",
}


def compile(model: torch.nn.Module, examples: Any, optimize: bool = True) -> Callable[..., Any]:
    program: Any = torch.onnx.export(model, examples, optimize=optimize, verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString(), options)

    def run(*tensors: torch.Tensor) -> list[torch.Tensor]:
        feeds = {i.name: x.numpy() for i, x in zip(session.get_inputs(), tensors, strict=True)}
        return [torch.tensor(array) for array in session.run(None, feeds)]

    return run


STAGES = {"unoptimized": partial(compile, optimize=False)}


def warm_up() -> None:
    torch.onnx.export(torch.nn.ReLU(), (torch.ones(1),), verbose=False)
