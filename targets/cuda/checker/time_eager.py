"""Prints eager PyTorch's seconds for each call of each case, as `CASE CALL SECONDS`."""

import argparse
import functools
import io
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

from strain_torch.language import source, tensors
from strain_torch.language.graph import Test
from strain_torch.protocol import Channel

RUNS = 5
CACHE_FLUSHING_BYTES = 256 << 20
# They keep the GPU busy for milliseconds, while Python queues the work. Otherwise the time would be
# Python's.
FLUSHES = 64


def seconds_on_gpu(work: Callable[[], object]) -> float:
    """As the checker times a kernel: between events, queued behind flushes of the cache."""
    before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    flushed = torch.empty(CACHE_FLUSHING_BYTES, dtype=torch.uint8, device="cuda")
    for _ in range(FLUSHES):
        flushed.zero_()
    before.record()
    work()
    after.record()
    after.synchronize()
    return float(before.elapsed_time(after)) / 1e3


def seconds_on_cpu(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_case(name: str, device: str) -> None:
    with Path("cases", name, "eager.bin").open("rb") as file:
        test = Test.from_json((Channel(file, io.BytesIO()).receive() or {})["test"])
    measure = seconds_on_gpu if device == "cuda" else seconds_on_cpu
    for call, frame in enumerate(test.calls):
        times = []
        for _ in range(RUNS):
            # Anew each time, since a graph may change its inputs and their layouts.
            parameters = tensors.load_parameters(test, device).values
            function = source.instantiate(test.graph, parameters, device)
            arguments = tensors.load_frame(frame, test.graph.call_grads[call], device).values
            with torch.no_grad():
                times.append(measure(functools.partial(function, *arguments)))
        print(name, call + 1, min(times), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} sees no GPU", file=sys.stderr)
        return 3
    for name in arguments.cases or sorted(path.name for path in Path("cases").iterdir()):
        try:
            time_case(name, arguments.device)
        except Exception as error:  # Eager has fewer dtypes on a GPU than on a CPU.
            print(f"{name} is not timed: {error}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
