"""Graphs per CPU-second: a campaign on Inductor against plain `torch.compile` calls.

Run it with the Python whose PyTorch is to be measured:

    python bench/inductor_throughput.py [--count 128] [--seed 1] [--strain ./strain]

Both sides get the same ten-operator, one-call, forward graphs. The campaign is charged for all of
its processes: start-up, generation, the oracle, eager runs and guard zones. The plain side is one
process that compiles and calls each graph, and its start-up and first compilation are free. It
leaves out the graphs that would kill it.
"""

import argparse
import ctypes
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "targets/python"))

from strain_torch.protocol import Channel, Json  # noqa: E402
from strain_torch.setup import environment  # noqa: E402

GRAPHS = ["--operators", "10", "--without", "calls,gradients"]
REQUIRED_RATIO = 2
PR_SET_CHILD_SUBREAPER = 36


def cpu_seconds() -> float:
    """Of this process and of all descendants that have been waited for."""
    return sum(os.times()[:4])


def run_campaign(strain: str, count: int, seed: int, folder: Path) -> tuple[float, Json, Path]:
    """The campaign's CPU time and report, and a file with all that it sent to its worker."""
    folder.mkdir()
    requests, python = folder / "requests", folder / "python"
    python.write_text(
        f'#!/bin/bash\nexec {shlex.quote(sys.executable)} "$@" '
        f"< <(tee -a {shlex.quote(str(requests))})\n"
    )
    python.chmod(0o755)
    command = [strain, "fuzz", "--target", "inductor", "--python", str(python), *GRAPHS]
    command += ["--count", str(count), "--seed", str(seed), "--jobs", "1", "--reduce-time", "0s"]
    start = cpu_seconds()
    result = subprocess.run(
        [*command, "--out", str(folder / "out"), "--json"], stdout=subprocess.PIPE, check=False
    )
    if result.returncode not in (0, 1):
        sys.exit(f"the campaign ended with status {result.returncode}")
    wait_for_orphans()
    return cpu_seconds() - start, json.loads(result.stdout), requests


def wait_for_orphans() -> None:
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return


def tests_in(requests: Path) -> list[Json]:
    tests = {}
    with requests.open("rb") as reader:
        channel = Channel(reader, sys.stdout.buffer)
        while (request := channel.receive()) is not None:
            tests.update({test["graph"]: test for test in request.get("tests", [])})
    # The first is the canary, with which a target proves itself.
    return list(tests.values())[1:]


def deadly_graphs(campaign: Path) -> set[str]:
    """Those that corrupted memory or crashed, which one process for all tests would not survive."""
    return {
        record.with_suffix(".graph").read_text().partition("# strain seal")[0]
        for record in campaign.glob("pending/*.json")
        if json.loads(record.read_text())["kind"] in ("memory", "crash")
    }


def run_plainly(tests: list[Json], folder: Path) -> float:
    """The CPU time of `torch.compile` and one call, for all tests."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder)
    import torch

    from strain_torch.language import source, tensors
    from strain_torch.language.graph import Test

    torch.compile(lambda x: (x + 1).sum(0))(torch.ones(3, 19))
    total = 0.0
    for test in map(Test.from_json, tests):
        parameters = tensors.load_parameters(test, "cpu").values
        arguments = tensors.load_frame(test.calls[0], test.graph.call_grads[0], "cpu").values
        function = source.instantiate(test.graph, parameters, "cpu")
        torch._dynamo.reset()
        start = cpu_seconds()
        try:
            torch.compile(function, dynamic=test.graph.options.get("dynamic"))(*arguments)
        except Exception as error:
            # The campaign meets the same bug, and counts the graph too.
            print(f"plain torch.compile raised {type(error).__name__}", file=sys.stderr)
        total += cpu_seconds() - start
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=128)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--strain", default=str(ROOT / "strain"), help="the program to measure")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("--count must be positive")
    environment.enter(hides_gpus=True, sanitize=False)
    # Workers that outlive their parent must still be charged to the campaign.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Neither side pays for what is built once per installation.
        run_campaign(arguments.strain, 1, arguments.seed, folder / "first")
        campaign, report, requests = run_campaign(
            arguments.strain, arguments.count, arguments.seed, folder / "measured"
        )
        tests = tests_in(requests)
        if len(tests) > report["graphs"]:
            sys.exit("the campaign reduced findings, so its time is not that of the search")
        deadly = deadly_graphs(folder / "measured/out")
        tests = [test for test in tests if test["graph"] not in deadly]
        print(f"the plain side runs {len(tests)} graphs, and not the {len(deadly)} deadly ones")
        plain = run_plainly(tests, folder / "inductor")

    rates = {"campaign": report["graphs"] / campaign, "plain": len(tests) / plain}
    ratio = rates["campaign"] / rates["plain"]
    print(f"{report['graphs']} graphs, {report['unsupported']} of them unsupported")
    for side, rate in rates.items():
        print(f"{side:>8}: {rate:.2f} graphs per CPU-second ({1 / rate:.2f} s a graph)")
    print(f"   ratio: {ratio:.2f} (at least {REQUIRED_RATIO} is required)")
    return 0 if ratio >= REQUIRED_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
