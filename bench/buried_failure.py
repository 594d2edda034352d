"""How long `reduce` takes for a failure that is buried in 500 operators.

    python3 bench/buried_failure.py [--faults tail-store ...] [--operators 500] [--jobs 2]

For each fault, the first generated graph of that size that fails with it is reduced on `cpu`. The
time is the whole command's, by the clock.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FAULTS = ["tail-store", "wrong-stride", "reduction-tail-store", "shares-shifted-views"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", nargs="+", default=FAULTS)
    parser.add_argument("--operators", default="500")
    parser.add_argument("--graphs", default="6", help="how many to generate")
    parser.add_argument("--jobs", default="2")
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()

    def strain(*words: str | Path) -> subprocess.CompletedProcess[str]:
        command = [options.strain, *words, "--target", "cpu", "--json"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    with tempfile.TemporaryDirectory() as folder:
        flags = ["--operators", options.operators, "--count", options.graphs, "--seed", "1"]
        graphs = json.loads(strain("gen", *flags, "--out", folder).stdout)["files"]
        for fault in options.faults:
            failing = (g for g in graphs if strain("run", g, "--fault", fault).returncode == 1)
            if (graph := next(failing, None)) is None:
                print(f"{fault}: no graph fails")
                continue
            start = time.monotonic()
            flags = ["--fault", fault, "--jobs", options.jobs, "-o", f"{folder}/small.graph"]
            operators = json.loads(strain("reduce", graph, *flags).stdout)["operators"]
            print(f"{fault}: {operators} operators in {time.monotonic() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main()
