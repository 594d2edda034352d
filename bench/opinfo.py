"""Runs PyTorch's own operator samples (OpInfo) on a target, and counts the verdicts.

Run it with a Python that has PyTorch and expecttest (`pip install expecttest`):

    python bench/opinfo.py [--target cpu] [--only NAME,...] [--samples 3] [--keep DIR]

An OpInfo takes part if the target lists its name, or every ATen operator that its first sample
calls. A seeded choice of its samples runs in each of the dtypes that it has, most in the first.
A sample's graph is the ATen calls that it makes, before any decomposition.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "targets/python"))

from strain_torch.errors import Refused  # noqa: E402
from strain_torch.language.dtypes import DTYPE_NAMES, DTYPES  # noqa: E402
from strain_torch.recorder.trace import (  # noqa: E402
    Recording,
    Snapshot,
    Step,
    Trace,
    Variable,
    unrepresentable,
)
from strain_torch.recorder.writer import write_graph  # noqa: E402

REQUIRED_SHARE = 0.9
MAX_RANK = 16


class Recorder(TorchDispatchMode):
    """Notes each ATen call as a step. A tensor that no step made is an argument."""

    def __init__(self) -> None:
        super().__init__()
        self.trace = Trace(grad_enabled=False)
        self._variables: dict[int, Variable] = {}
        self._alive: list[torch.Tensor] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        # These end the making of a constant outside the dispatcher, which is an argument here.
        if name in ("lift_fresh", "detach_"):
            return args[0]
        arguments = [self.operand(value) for value in args]
        keywords = {key: self.operand(value) for key, value in kwargs.items()}
        state = torch.get_rng_state()
        result = func(*args, **kwargs)
        if not torch.equal(state, torch.get_rng_state()):
            raise Refused("a random operator")
        results = [self._name(leaf) for leaf in tree_leaves(result) if leaf is not None]
        self.trace.steps.append(Step(f"{name}.{func._overloadname}", arguments, keywords, results))
        return result

    def operand(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            if value._cdata not in self._variables:
                self._bind(value, Variable("argument", len(self.trace.arguments)))
                self.trace.names.append("x")
                self.trace.arguments.append(Snapshot.of(value))
            return self._variables[value._cdata]
        if isinstance(value, list | tuple):
            return [self.operand(item) for item in value]
        if isinstance(value, torch.memory_format | torch.layout | torch.device):
            return str(value).removeprefix("torch.")
        if value is None or isinstance(value, int | float | str) or value in DTYPE_NAMES:
            return value
        raise Refused(f"an argument of type {type(value).__name__}")

    def _name(self, result: Any) -> Variable | None:
        if not isinstance(result, torch.Tensor):
            raise Refused("a result that is not a tensor")
        return self._bind(result, Variable("result", len(self._alive)))

    def _bind(self, tensor: torch.Tensor, variable: Variable) -> Variable:
        if problem := unrepresentable(tensor):
            raise Refused(problem)
        if tensor.dim() > MAX_RANK:
            raise Refused(f"more than {MAX_RANK} dimensions")
        self._alive.append(tensor)
        self._variables[tensor._cdata] = variable
        return variable


def trace_of(info: Any, sample: Any) -> Trace:
    recorder = Recorder()
    try:
        # Without autograd, composite operators reach the recorder whole.
        with torch.inference_mode(), recorder:
            result = info(sample.input, *sample.args, **sample.kwargs)
    except Exception as error:
        raise Refused("eager raises an error") from error
    if not recorder.trace.steps:
        raise Refused("no ATen operator is called")
    tensors = [leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
    recorder.trace.outputs = [recorder.operand(tensor) for tensor in tensors]
    return recorder.trace


def takes_part(info: Any, dtype: torch.dtype, known: set[str]) -> bool:
    if info.name.removeprefix("nn.functional.").replace(".", "_") in known:
        return True
    try:
        trace = trace_of(info, next(iter(info.sample_inputs("cpu", dtype))))
    except (Refused, StopIteration):
        return False
    return all(step.op.partition(".")[0] in known for step in trace.steps)


def samples_of(
    options: argparse.Namespace, info: Any, dtypes: list[str]
) -> Iterator[tuple[str, Any]]:
    for dtype in dtypes:
        count = options.samples if dtype == dtypes[0] else options.other_samples
        # Pools have thousands of samples, and making them all would take most of the time.
        made = list(enumerate(islice(info.sample_inputs("cpu", DTYPES[dtype]), 20 * count)))
        chooser = random.Random(f"{info.full_name} {dtype}")
        for number, sample in chooser.sample(made, min(count, len(made))):
            yield f"{info.full_name}-{dtype}-{number}", sample


def write_graphs(options: argparse.Namespace, known: set[str], folder: Path) -> Counter[str]:
    """Returns the reasons for the samples that were left out."""
    left_out: Counter[str] = Counter()
    for info in op_db:
        if options.only and info.name not in options.only.split(","):
            continue
        dtypes = [d for d in options.dtypes.split(",") if DTYPES[d] in info.supported_dtypes("cpu")]
        if not dtypes or not takes_part(info, DTYPES[dtypes[0]], known):
            continue
        for name, sample in samples_of(options, info, dtypes):
            try:
                write_graph(Recording({}, [trace_of(info, sample)]), name, folder / f"{name}.graph")
            except Refused as reason:
                left_out[str(reason)] += 1
    return left_out


def ask_strain(options: argparse.Namespace, *arguments: str) -> Any:
    command = [options.strain, *arguments, "--target", options.target, "--json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode not in (0, 1):
        sys.exit(f"strain {arguments[0]} ended with status {result.returncode}")
    return json.loads(result.stdout)


def print_reasons(title: str, reasons: Counter[str]) -> None:
    print(f"{title}: {reasons.total()}")
    for reason, count in reasons.most_common():
        print(f"  {count:5} {reason}")


def report(cases: list[Any], left_out: Counter[str]) -> bool:
    verdicts = Counter(case["verdict"] for case in cases)
    print(f"operators: {len({Path(case['graph']).name.partition('-')[0] for case in cases})}")
    print(f"samples: {len(cases) + left_out.total()}")
    print_reasons("not held by the language", left_out)
    print(f"agree: {verdicts['agree']}\nundecided: {verdicts['undecided']}")
    print_reasons(
        "unsupported", Counter(c["reason"] for c in cases if c["verdict"] == "unsupported")
    )
    print(f"disagree: {verdicts['finding']}")
    for case in cases:
        if case["verdict"] == "finding":
            print(f"  {Path(case['graph']).stem}: {case['kind']}: {case['detail']}")
    supported = 1 - verdicts["unsupported"] / len(cases)
    print(f"supported: {supported:.1%} of the graphs")
    return verdicts["finding"] == 0 and supported >= REQUIRED_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--dtypes", default="f32,f16,bf16,i64")
    parser.add_argument("--samples", type=int, default=3, help="in the first dtype")
    parser.add_argument("--other-samples", type=int, default=1, help="in each other dtype")
    parser.add_argument("--only", help="names of OpInfos, between commas")
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the graphs")
    options = parser.parse_args()

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    known = set(ask_strain(options, "doctor")["targets"][options.target]["operators"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        left_out = write_graphs(options, known, folder)
        cases = ask_strain(options, "replay", str(folder))["cases"]
    return 0 if report(cases, left_out) else 1


if __name__ == "__main__":
    sys.exit(main())
