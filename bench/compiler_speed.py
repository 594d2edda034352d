"""Our compiler beside eager PyTorch and Inductor, on the graphs in workloads/.

Run it with the Python whose PyTorch is to be measured, on an idle machine:

    python bench/compiler_speed.py [--threads 2] [--seconds 0.5] [NAME...]

Each time is the median call, in the best of three interleaved rounds. Compile time is the first
call less a later one, once each compiler has started up, with Inductor's caches empty.
"""

import argparse
import ast
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "targets/python"))

from strain_torch.setup import environment  # noqa: E402

ROUNDS = 3
COLUMNS = ("eager", "inductor", "ours")


def timer() -> Path:
    subprocess.run([ROOT / "scripts/build", "strain-time-compiler"], check=True)
    return Path(os.environ.get("STRAIN_BUILD", ROOT / "build"), "bin/strain-time-compiler")


def time_ours(program: Path, graph: Path, threads: int, seconds: float) -> dict[str, float]:
    command = [str(program), str(graph), str(threads), str(seconds)]
    # Both sides take their threads from the command line, and not from a worker's settings.
    variables = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    output = subprocess.run(command, stdout=subprocess.PIPE, env=variables, check=True).stdout
    return dict(json.loads(output))


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_call(work: Callable[[], Any], seconds: float) -> float:
    times = [seconds_of(work)]
    while sum(times) < seconds:
        times.append(seconds_of(work))
    return statistics.median(times)


def arguments_of(text: str) -> list[Any]:
    """f32 tensors of the shapes and ranges in the graph's call."""
    import torch

    call = ast.parse(text[text.index("\ncall(") :].strip(), mode="eval").body
    assert isinstance(call, ast.Call)
    tensors = []
    for tensor in call.args:
        assert isinstance(tensor, ast.Call)
        low, high = ast.literal_eval(tensor.keywords[0].value) if tensor.keywords else (-4, 4)
        tensors.append(torch.empty(ast.literal_eval(tensor.args[0])).uniform_(low, high))
    return tensors


def measure(program: Path, path: Path, threads: int, seconds: float) -> dict[str, float]:
    import torch

    from strain_torch.language import graph, source

    text = path.read_text()
    arguments = arguments_of(text)
    with tempfile.TemporaryDirectory() as folder:
        exported = Path(folder, "structure.json")
        command = [program.with_name("strain"), "export", path, "--as", "json", "-o", exported]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        structure = json.loads(exported.read_text())
    eager = source.instantiate(graph.Graph.from_json(structure), [], "cpu")
    compiled = torch.compile(eager)
    first_call = seconds_of(lambda: compiled(*arguments))
    rounds = []
    for _ in range(ROUNDS):
        row = {"eager": median_call(lambda: eager(*arguments), seconds)}
        row["inductor"] = median_call(lambda: compiled(*arguments), seconds)
        time.sleep(0.25)  # OpenMP's threads spin this long before they rest.
        ours = time_ours(program, path, threads, seconds)
        rounds.append({**row, "ours": ours["call"], "our_first": ours["first_call"]})
    best = {name: min(row[name] for row in rounds) for name in rounds[0]}
    best["inductor_compile"] = first_call - best["inductor"]
    best["our_compile"] = best["our_first"] - best["ours"]
    torch._dynamo.reset()
    return best


def report(rows: dict[str, dict[str, float]]) -> None:
    print(f"{'':22}{'ms: eager':>10}{'Inductor':>10}{'ours':>8}", end="")
    print(f"{'x eager':>9}{'x Inductor':>12}{'compile s: Inductor':>21}{'ours':>7}")
    for name, row in rows.items():
        eager, inductor, ours = (1000 * row[column] for column in COLUMNS)
        print(f"{name:22}{eager:10.2f}{inductor:10.2f}{ours:8.2f}{eager / ours:9.2f}", end="")
        print(f"{inductor / ours:12.2f}{row['inductor_compile']:21.2f}{row['our_compile']:7.3f}")

    def mean(over: str, under: str) -> float:
        return statistics.geometric_mean(row[over] / row[under] for row in rows.values())

    print(f"geometric mean: {mean('eager', 'ours'):.2f} times eager's speed, ", end="")
    print(f"{mean('inductor', 'ours'):.2f} times Inductor's, ", end="")
    print(f"{mean('our_compile', 'inductor_compile'):.3f} of its compile time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.5)
    options = parser.parse_args()
    paths = sorted((ROOT / "bench/workloads").glob("*.graph"))
    if unknown := set(options.names) - {path.stem for path in paths}:
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    environment.enter(hides_gpus=True, sanitize=False)
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        os.environ[name] = str(options.threads)
    program = timer()

    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
        import torch

        from strain_torch.backends import toolchain

        torch.set_num_threads(options.threads)
        print(f"PyTorch {torch.__version__}, {toolchain.prepare()}, {options.threads} threads")
        torch.compile(lambda x: (x + 1).sum(0))(torch.ones(3, 19))
        rows = {
            path.stem: measure(program, path, options.threads, options.seconds)
            for path in paths
            if path.stem in options.names or not options.names
        }
    report(rows)


if __name__ == "__main__":
    main()
