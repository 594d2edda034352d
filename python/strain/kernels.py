"""Checks a hand-written kernel against its plain PyTorch version."""

import dataclasses
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import launcher
from .attendant import judge_in_fork
from .kernel_cases import Case, Operand, Space
from .results import Result

if TYPE_CHECKING:
    import torch

    from strain_torch.programs.watcher import Watcher

Function = Callable[..., Any]

_MOST_SHRINKS = 60
_LEAST_AGREEING_SHARE = 0.9
_REFUSED = "the reference refuses it"
_DECLINED = "the kernel raises NotImplementedError"
_BAD_INPUT = 2


def check_kernel(
    kernel: Function,
    reference: Function,
    *arguments: Any,
    dtypes: "Sequence[torch.dtype] | None" = None,
    strided: bool = True,
    empty: bool = True,
    edges: bool = True,
    cases: int = 90,
    seed: int = 0,
) -> Result:
    """Judges `kernel(*arguments)` against `reference(*arguments)`, and shrinks a case that fails.

    An argument that is an `Operand`, or a string of dimensions such as "rows columns", is drawn in
    many shapes, layouts and values, and in each of `dtypes` (by default float32, float16 and
    bfloat16). Any other is passed as it is. `strided`, `empty` and `edges` say whether the kernel
    is meant for any layout, for empty tensors, and for infinities and NaN.

    It gets CPU tensors, and the Triton kernels that it launches are interpreted.
    """
    # Tracing the reference imports this, which would take seconds in each case's fork.
    import torch._dynamo

    operands = [Operand(one) if isinstance(one, str) else one for one in arguments]
    if cases < 1 or not any(isinstance(one, Operand) for one in operands):
        raise launcher.StrainError(
            'it needs at least one case, and an argument to draw, such as "rows columns"',
            _BAD_INPUT,
        )
    dtypes = dtypes or (torch.float32, torch.float16, torch.bfloat16)
    trial = _Trial(kernel, reference, Space(operands, dtypes, strided, empty, edges))
    result, words = trial.run(drawn := trial.space.draw(cases, seed))
    if result.verdict == "finding":
        return trial.shrunk(drawn[len(words)], result)
    if len(words) < cases:
        return result
    counts = Counter(words)
    judged = cases - counts[_REFUSED] - counts[_DECLINED]
    agrees = counts["agree"] >= max(_LEAST_AGREEING_SHARE * judged, 1)
    lines = [
        f"{'agree' if agrees else 'undecided'}: {counts.pop('agree', 0)} of {cases} cases agree"
    ]
    lines += [f"  {count} not judged: {why}" for why, count in counts.most_common()]
    return Result("agree" if agrees else "undecided", None, "\n".join(lines))


@dataclasses.dataclass
class _Trial:
    kernel: Function
    reference: Function
    space: Space

    def run(self, cases: list[Case], kind: str | None = None) -> tuple[Result, list[str]]:
        """Stops at the first finding, or the first of that kind. Has a word for each before."""

        def work(watcher: "Watcher", note: Callable[[Any], None]) -> None:
            if "triton" in sys.modules:
                from strain_torch.backends.sim.target import simulate_for_program

                simulate_for_program()
            for case in cases:
                verdict = self._judge(watcher, case)
                if verdict["verdict"] == "finding" and kind in (None, verdict["kind"]):
                    return
                note(verdict.get("reason") or verdict["verdict"])

        report, words = judge_in_fork(work)
        if len(words) == len(cases):
            return Result("agree", None, ""), words
        result = Result.of(report)
        # Of a program's report, only the finding itself says anything here.
        start = max(result.text.rfind("\nfinding ("), -1) + 1
        return dataclasses.replace(result, text=result.text[start:]), words

    def shrunk(self, case: Case, result: Result) -> Result:
        for _ in range(_MOST_SHRINKS):
            candidates = list(self.space.simpler_than(case))
            while candidates:
                smaller, words = self.run(candidates, result.kind)
                if smaller.kind == result.kind:
                    break
                # A candidate may kill the fork in another way.
                del candidates[: len(words) + 1]
            if not candidates:
                break
            case, result = candidates[len(words)], smaller
        inputs = self.space.build(case)
        lines = [f"  {_describe(one)}" for one in inputs]
        text = "\n".join([result.text, "", "with the arguments", *lines])
        return dataclasses.replace(result, text=text, inputs=inputs)

    def _judge(self, watcher: "Watcher", case: Case) -> dict[str, Any]:
        from strain_torch.programs.calls import Call, Compiled
        from strain_torch.programs.hooks import origin_of

        try:
            self.reference(*self.space.build(case))
        except Exception as error:
            if isinstance(error, TypeError):
                raise
            return {"verdict": "unsupported", "reason": _REFUSED}

        def run(*arguments: Any) -> Any:
            watcher.note_graph(0)
            return self.kernel(*arguments)

        origin = origin_of(self.reference, ("", 0), "the kernel")
        promises = {"strides": False, "aliasing": False}
        compiled = Compiled(origin, run, self.reference, tuple, None, "", list, promises)
        try:
            watcher.call(Call(compiled, self.space.build(case), {}))
        except NotImplementedError:
            watcher.take_summaries()
            return {"verdict": "unsupported", "reason": _DECLINED}
        except Exception as error:
            if error is not watcher.last_failure:
                raise
        verdict: dict[str, Any] = watcher.take_summaries()[0]["verdict"]
        return verdict


def _describe(argument: Any) -> str:
    if not hasattr(argument, "stride"):
        return repr(argument)
    parts = [f"{str(argument.dtype).removeprefix('torch.')}{list(argument.shape)}"]
    if not argument.is_contiguous():
        parts.append(f"strides {list(argument.stride())}")
    if argument.storage_offset():
        parts.append(f"offset {argument.storage_offset()}")
    if 0 < argument.numel() <= 8:
        parts.append(f"values [{', '.join(f'{one:.6g}' for one in argument.flatten().tolist())}]")
    elif argument.numel() > 0:
        parts.append(f"values from {argument.min().item():.6g} to {argument.max().item():.6g}")
    return ", ".join(parts)
