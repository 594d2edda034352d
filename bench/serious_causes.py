"""Serious causes for each CPU-hour on `inductor`, triage included, beside a baseline.

    python3 bench/serious_causes.py --out DIR [--baseline PROGRAM] [--seeds 1 2 3] [--minutes 60]

For each seed, each program runs a one-job campaign from an empty folder, side by side, and is
interrupted once its processes have used that much CPU time. A reduced finding of critical or high
severity counts as a cause. Two findings may share one, so read the titles that are printed, and
report the count that remains. DIR keeps the campaigns.
"""

import argparse
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SERIOUS = ("memory", "crash", "value", "shape", "dtype", "mutation", "gradient")
AREAS = ("_inductor/fx_passes/", "_inductor/lowering.py", "_inductor/scheduler.py")

Json = dict[str, Any]


def cpu_seconds(process: int) -> float:
    """Of it, its descendants, and those that they have waited for."""
    try:
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        lists = [path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds(int(child)) for children in lists for child in children.split())


def campaign(program: str, folder: Path, seed: int, minutes: float, flags: list[str]) -> Json:
    record = folder.with_suffix(".json")
    if not record.exists():
        command = [program, "fuzz", "--target", "inductor", "--jobs", "1", "--time", "100h", *flags]
        with subprocess.Popen([*command, f"--seed={seed}", f"--out={folder}"], stdout=2) as process:
            while process.poll() is None and cpu_seconds(process.pid) < 60 * minutes:
                time.sleep(2)
            process.send_signal(signal.SIGINT)
        record.write_text((folder / "report.json").read_text())
    report: Json = json.loads(record.read_text())
    return report


def describe(name: str, report: Json) -> str:
    serious = [one for one in report["findings"] if one["kind"] in SERIOUS]
    causes = [one for one in serious if one.get("state", "reduced") == "reduced"]
    triage = report["triage_seconds"] / (report["search_seconds"] + report["triage_seconds"])
    lines = [f"{name}: {len(causes)} serious, {report['graphs']} graphs, {triage:.0%} in triage"]
    lines += [f"  {one['id']} {one['kind']}: {one['title']}" for one in causes]
    if reach := report.get("reach"):
        for area in AREAS:
            files = [file for path, file in reach["files"].items() if path.startswith(area)]
            share = sum(file["covered"] for file in files) / sum(file["lines"] for file in files)
            lines.append(f"  {share:.1%} of {area}")
        lines.append("  {reached} of {total} patterns".format(**reach["patterns"]))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    parser.add_argument("--baseline", help="another build's program")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--minutes", type=float, default=60)
    options, flags = parser.parse_known_args()
    options.out.mkdir(parents=True, exist_ok=True)
    programs = {"today": options.strain, "baseline": options.baseline}
    for seed in options.seeds:
        with ThreadPoolExecutor() as pool:
            reports = {
                f"{name}-{seed}": pool.submit(
                    campaign, program, options.out / f"{name}-{seed}", seed, options.minutes, flags
                )
                for name, program in programs.items()
                if program
            }
        for name, report in reports.items():
            print(describe(name, report.result()), flush=True)


if __name__ == "__main__":
    main()
