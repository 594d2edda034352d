"""The CPU time that a campaign takes to find each planted fault, guided and unguided.

    python3 bench/fault_detection.py --out DIR [--seeds 1 2 3 4 5] [--seconds 300]

For each seed and mode, a one-job campaign runs with all the faults that it has not yet found, and
stops at its first failing graph. That graph finds each fault that fails it alone. Those are
switched off, and the campaign goes on in the same folder. Faults that `cpu` lacks get a campaign on
`cuda-sim`. A campaign is charged its processes' CPU time for the share of the run that it searched:
start-up and the replay of a working corpus are left out, since a real campaign is not restarted.
Each find is then reduced with its fault alone. DIR keeps the graphs and results, so the same
command resumes.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MODES = {"unguided": [], "guided": ["--guided"]}

Json = dict[str, Any]


class Bench:
    def __init__(self, program: str, out: Path, seconds: float) -> None:
        self.program, self.out, self.seconds = program, out, seconds

    def strain(self, *words: object, faults: list[str] | None = None) -> Json:
        command = [self.program, *map(str, words), "--json"]
        command += ["--fault", ",".join(faults)] if faults else []
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if not result.stdout:
            raise RuntimeError(result.stderr)
        answer: Json = json.loads(result.stdout)
        return answer

    def faults_by_target(self) -> dict[str, list[str]]:
        targets: dict[str, list[str]] = {"cpu": [], "cuda-sim": []}
        for fault in self.strain("doctor")["faults"]:
            command = [self.program, "gen", "--count", "0", "--out", str(self.out)]
            command += ["--target", "cpu", "--fault", fault]
            refused = subprocess.run(command, capture_output=True, check=False).returncode == 2
            targets["cuda-sim" if refused else "cpu"].append(fault)
        return targets

    def culprits(self, graph: Path, target: str, faults: list[str]) -> list[str]:
        """Those that fail the graph alone, by halving."""
        verdict = self.strain("run", graph, "--target", target, faults=faults)["verdict"]
        if verdict != "finding" or len(faults) == 1:
            return faults if verdict == "finding" else []
        halves = faults[: len(faults) // 2], faults[len(faults) // 2 :]
        return [fault for half in halves for fault in self.culprits(graph, target, half)]

    def search(self, folder: Path, target: str, mode: str, seed: int, faults: list[str]) -> Json:
        """For each fault that is found, the CPU-seconds and the graphs until then."""
        finds: Json = {}
        seen: set[Path] = set()
        spent, graphs = 0.0, 0
        while (left := [f for f in faults if f not in finds]) and spent < self.seconds:
            flags = ["--target", target, "--seed", seed, "--out", folder / "campaign", *MODES[mode]]
            # A count, since a time would be by the clock. The rate is known only after a while.
            count = min(1.15 * (self.seconds - spent) * graphs / spent, 9 * graphs) if spent else 0
            flags += ["--count", max(int(count), 50), "--jobs", 1]
            cpu, wall = sum(os.times()[2:4]), time.monotonic()
            report = self.strain("fuzz", *flags, "--max-failures=1", "--reduce-time=0", faults=left)
            load = (sum(os.times()[2:4]) - cpu) / (time.monotonic() - wall)
            spent += report["search_seconds"] * load
            graphs += report["graphs"]
            for graph in sorted(set(folder.glob("campaign/pending/*.graph")) - seen):
                seen.add(graph)
                if self.strain("run", graph, "--target", target)["verdict"] == "finding":
                    print("a real bug:", shutil.copy(graph, folder / f"real-{graph.name}"))
                    continue
                for fault in self.culprits(graph, target, left) if spent <= self.seconds else []:
                    shutil.copy(graph, folder / f"{fault}.graph")
                    finds[fault] = {"seconds": spent, "graphs": graphs}
        return finds

    def measure(self, target: str, mode: str, seed: int, faults: list[str]) -> Json:
        folder = self.out / f"{target}-{mode}-{seed}"
        record = folder / "finds.json"
        if not record.exists():
            shutil.rmtree(folder, ignore_errors=True)
            record.write_text(json.dumps(self.search(folder, target, mode, seed, faults)))
        finds: Json = json.loads(record.read_text())
        for fault, find in finds.items():
            if "operators" not in find:
                graph, small = folder / f"{fault}.graph", folder / f"{fault}.reduced.graph"
                words = ["reduce", graph, "-o", small, "--target", target, "--jobs", 1]
                find["operators"] = self.strain(*words, faults=[fault])["operators"]
                record.write_text(json.dumps(finds))
        return finds


def median_seconds(runs: list[Json], fault: str) -> float:
    return float(statistics.median(run.get(fault, {}).get("seconds", math.inf) for run in runs))


def print_row(fault: str, runs: dict[str, list[Json]]) -> None:
    cells = []
    for of_mode in runs.values():
        median, found = median_seconds(of_mode, fault), sum(fault in run for run in of_mode)
        cells += [f"{median:.1f}" if median < math.inf else "", f"{found} of {len(of_mode)}"]
    sizes = [run[fault]["operators"] for each in runs.values() for run in each if fault in run]
    print(f"| `{fault}` | {' | '.join(cells)} | {max(sizes, default='')} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--modes", nargs="+", choices=list(MODES), default=list(MODES))
    parser.add_argument("--targets", nargs="+", default=["cpu", "cuda-sim"])
    parser.add_argument("--faults", nargs="+", help="look for these alone")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    bench = Bench(options.strain, options.out, options.seconds)
    headings = " | ".join(f"Median {mode}, CPU-s | Found" for mode in options.modes)
    print(f"| Fault | {headings} | Most operators, reduced |")
    faults = bench.faults_by_target()
    if unknown := set(options.faults or []).difference(*faults.values()):
        parser.error(f"there is no fault {', '.join(sorted(unknown))}")
    for target in options.targets:
        wanted = [fault for fault in faults[target] if fault in (options.faults or [fault])]
        if not wanted:
            continue
        runs = {
            mode: [bench.measure(target, mode, seed, wanted) for seed in options.seeds]
            for mode in options.modes
        }
        for fault in wanted:
            print_row(fault, runs)


if __name__ == "__main__":
    main()
