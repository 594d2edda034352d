"""A module with the commands that show its failure, as IREE's maintainers ask for it."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

import iree.runtime
import torch

from ...errors import Failed, Unsupported
from ...language import source, tensors
from ...language.dtypes import DTYPE_NAMES
from ...language.graph import Test
from ...protocol import Json
from ..ahead_of_time import Tensors, specialized
from . import importing
from .compiler import Compiler

_MAIN = "reproducer.mlir"
_FLAGS = "flags"
_ELEMENT_TYPES = {**DTYPE_NAMES, torch.bool: "i1", torch.uint8: "i8"}


def write(test: Test, request: Json, compiler: Compiler, driver: str | None) -> Json:
    """The reply to a `reproducer` request, for the first call that fails, or else the first."""
    try:
        calls = _import_calls(test)
    except Unsupported as error:
        return {"refused": f"the graph cannot be written as MLIR: {error}"}
    options = test.graph.options
    failing = (call for call in calls if _fails(*call, compiler, options, driver))
    failed = next(failing, None) if request.get("check") else None
    mlir, run_flags = failed or calls[0]

    main = request.get("saved_as", _MAIN)
    flag_file = str(Path(main).with_suffix(f".{_FLAGS}")) if "saved_as" in request else _FLAGS
    flag_file = request.get("renamed", {}).get(_FLAGS, flag_file)
    lines = [request["finding"]["title"]] if "finding" in request else []
    lines += [f"IREE {compiler.release}; exported by PyTorch {torch.__version__}.", ""]
    lines.append(shlex.join(["iree-compile", main, *compiler.flags(options), "-o", "module.vmfb"]))
    lines.append(shlex.join(_run_command(driver or compiler.device, flag_file)))
    comment = "".join(f"// {_one_line(line)}".rstrip() + "\n" for line in lines)
    reply: Json = {"main": _MAIN, "files": {_MAIN: f"{comment}\n{mlir}", _FLAGS: run_flags}}
    return {**reply, "fails": failed is not None} if request.get("check") else reply


def _import_calls(test: Test) -> list[tuple[str, str]]:
    """For each call, the module and the flags that give its inputs and eager's results."""
    calls = []

    def build(model: torch.nn.Module, examples: Tensors) -> Any:
        mlir = importing.to_mlir(importing.core_program(model, examples, test)).text

        def record(*inputs: torch.Tensor) -> None:
            flags = [f"--input={_literal(x)}\n" for x in inputs]
            flags += [f"--expected_output={_literal(y)}\n" for y in model(*inputs)]
            calls.append((mlir, "".join(flags)))

        return record

    parameters = tensors.load_parameters(test, "cpu").values
    function = specialized(source.instantiate(test.graph, parameters, "cpu", True), build, False)
    for frame, grads in zip(test.calls, test.graph.call_grads, strict=True):
        with torch.no_grad():
            function(*tensors.load_frame(frame, grads, "cpu").values)
    return calls


def _literal(tensor: torch.Tensor) -> str:
    if not torch.is_tensor(tensor):
        raise Unsupported("it returns a number")
    kind = "x".join([*map(str, tensor.shape), _ELEMENT_TYPES[tensor.dtype]])
    if not tensor.is_floating_point():
        tensor = (tensor.view(torch.int8) if tensor.dtype == torch.uint8 else tensor).long()
    return f"{kind}={','.join(map(repr, tensor.flatten().tolist()))}"


def _run_command(driver: str, flag_file: str) -> list[str]:
    flags = ["--module=module.vmfb", f"--device={driver}", "--function=main"]
    return ["iree-run-module", *flags, f"--flagfile={flag_file}"]


def _fails(
    mlir: str, run_flags: str, compiler: Compiler, options: dict[str, Any], driver: str | None
) -> bool:
    try:
        Path("module.vmfb").write_bytes(compiler.compile(mlir, options))
    except (Failed, Unsupported):
        return True
    if driver is None:
        return False
    Path(_FLAGS).write_text(run_flags)
    tools = Path(iree.runtime.__file__).parents[1] / "_runtime_libs"
    environment = {**os.environ, "PATH": str(tools)}
    command = _run_command(driver, _FLAGS)
    return subprocess.run(command, env=environment, check=False).returncode != 0


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
