"""Checks a function or a module under `torch.compile`, and reduces what fails."""

import dataclasses
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import launcher
from .attendant import Work, judge_in_fork
from .fuzzing import Backend, target_for
from .results import Result

_BAD_INPUT = 2


def check(
    function: Callable[..., Any],
    *inputs: Any,
    backend: Backend = "inductor",
    backward: bool = False,
    **settings: Any,
) -> Result:
    """Judges `torch.compile(function, backend=backend, **settings)(*inputs)` against eager.

    With `backward`, its gradients are judged too. It runs in a fork, so the inputs stay as they
    are, and a crash is a finding.
    """
    return Result.of(judge_in_fork(_calling(function, inputs, backend, backward, settings))[0])


def reduce(
    function: Callable[..., Any],
    *inputs: Any,
    out: str | os.PathLike[str] = "reduced.graph",
    backend: Backend = "inductor",
    backward: bool = False,
    **settings: Any,
) -> Result:
    """As `check`. If that gives a finding, the smallest graph that has it is written to `out`."""
    work, out = _calling(function, inputs, backend, backward, settings), Path(out).absolute()
    with tempfile.TemporaryDirectory(prefix="strain-") as folder:
        call = Path(folder, "call.graph")
        result = Result.of(judge_in_fork(work, "--out", str(call))[0])
        if result.verdict != "finding":
            return result
        target = ["--target", target_for(backend, out)]
        if not call.exists() or launcher.run("run", call, *target)["verdict"] != "finding":
            why = (
                "No graph of it fails by itself, so it needs the function's own Python or settings."
            )
            return dataclasses.replace(result, text=f"{result.text}\n\n{why}")
        report = launcher.run("reduce", call, "-o", out, *target)
    graph = "\n".join(line for line in out.read_text().splitlines() if not line.startswith("#"))
    text = f"finding ({report['kind']}): {report['detail']}\n\n{graph.strip()}\n\nin {out}"
    return Result("finding", report["kind"], text, report, out)


def _calling(
    function: Callable[..., Any],
    inputs: tuple[Any, ...],
    backend: Backend,
    backward: bool,
    settings: dict[str, Any],
) -> Work:
    import torch
    import torch._inductor.config
    from torch.utils._pytree import tree_leaves

    if hasattr(getattr(function, "forward", function), "_torchdynamo_orig_callable"):
        raise launcher.StrainError(
            "it is compiled already; give the function itself, and torch.compile's arguments",
            _BAD_INPUT,
        )

    def work(*_: Any) -> None:
        # What was compiled before the fork is not watched, and the compiler's workers are gone.
        torch._dynamo.reset()
        torch._inductor.config.compile_threads = 1
        results = tree_leaves(torch.compile(function, backend=backend, **settings)(*inputs))
        if backward:
            roots = [one for one in results if getattr(one, "requires_grad", False)]
            if not roots:
                raise ValueError("backward=True, and no result requires a gradient")
            draws = torch.Generator().manual_seed(0)
            cotangents = [torch.randn(r.shape, dtype=r.dtype, generator=draws) for r in roots]
            torch.autograd.backward(roots, cotangents)

    return work
