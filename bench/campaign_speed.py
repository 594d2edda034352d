"""Graphs checked per CPU-second on our compiler, and a campaign's memory over time.

    python3 bench/campaign_speed.py [--targets cpu interp] [--time 30s] [--jobs 1]

The campaign is charged for all its processes: generation, the oracle, compilation and the runs
under AddressSanitizer. Memory is their resident sizes together, as the median of each fifth of
the run. Any finding stays in strain-out/.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PARTS = 5


def resident_mib(pid: int) -> float:
    """Of a process and its descendants; 0 for one that has just ended."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    children = [int(child) for text in lists for child in text.split()]
    return pages * os.sysconf("SC_PAGESIZE") / 2**20 + sum(map(resident_mib, children))


def measure(command: list[str]) -> str:
    samples = []
    start = sum(os.times()[2:4])
    with tempfile.TemporaryFile() as output:
        campaign = subprocess.Popen([*command, "--json"], stdout=output, stderr=subprocess.DEVNULL)
        while campaign.poll() is None:
            samples.append(resident_mib(campaign.pid))
            time.sleep(0.5)
        if campaign.returncode not in (0, 1):
            raise SystemExit(f"the campaign ended with status {campaign.returncode}")
        output.seek(0)
        report = json.load(output)
    seconds = sum(os.times()[2:4]) - start
    checked = report["agree"] + report["failing"]
    size = max(len(samples) // PARTS, 1)
    parts = [samples[begin : begin + size] for begin in range(0, len(samples), size)][:PARTS]
    memory = " ".join(f"{statistics.median(part):.0f}" for part in parts)
    return (
        f"{report['target']}: {checked / seconds:.3g} graphs per CPU-second "
        f"({checked} of {report['graphs']} in {seconds:.0f} s), "
        f"{report['checked_share']:.2%} judged, {report['failing']} failing, MiB: {memory}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", default=["cpu", "interp"])
    parser.add_argument("--time", default="30s")
    parser.add_argument("--jobs", default="1")
    parser.add_argument("--operators", default="10")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    subprocess.run([options.strain, "--version"], check=True)  # Any build happens here.
    for target in options.targets:
        command = [options.strain, "fuzz", "--target", target, "--operators", options.operators]
        command += ["--time", options.time, "--jobs", options.jobs, "--seed", options.seed]
        print(measure(command), flush=True)


if __name__ == "__main__":
    main()
