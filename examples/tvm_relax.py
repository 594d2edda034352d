"""Apache TVM as a target, through `torch.export`. docs/guides/own-target.md explains each part."""

from collections.abc import Callable
from typing import Any

import torch
import tvm
from tvm import relax
from tvm.relax.frontend.torch import from_exported_program

REQUIRES = ["apache-tvm==0.27.0.post1", "ml_dtypes"]
RELEASE = tvm.__version__
PROMISES = {"dtypes": ["bool", "i32", "i64", "f32"], "operators": "probe"}
UNSUPPORTED = {
    r"Unsupported function types? \[?'?([\w.]+)": r"no conversion of \1",
    r"(?i)unsupported|not supported|only supports?": "it declares a limit",
}


def compile(model: torch.nn.Module, examples: Any) -> Callable[..., Any]:
    try:
        program = torch.export.export(model, examples, strict=False)
    except Exception as error:
        raise NotImplementedError("torch.export cannot capture it") from error
    machine = relax.VirtualMachine(tvm.compile(from_exported_program(program), "llvm"), tvm.cpu())

    def run(*tensors: torch.Tensor) -> list[torch.Tensor]:
        results = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in tensors))
        return [torch.tensor(result.numpy()) for result in results]

    return run


def warm_up() -> None:
    torch.export.export(torch.nn.ReLU(), (torch.ones(1),), strict=False).run_decompositions()
