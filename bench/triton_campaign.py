"""A campaign on `inductor-sim`: its speed, its skips, and what it reaches of Triton's generator.

    python bench/triton_campaign.py --out DIR [--time 1h] [--seed 1] [FLAG...]

The search is charged the CPU time of all the campaign's processes,
for the share of the run that it searched. Lines are those within functions of Inductor's
codegen/triton.py. Other flags go to `strain fuzz`.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GENERATOR = "_inductor/codegen/triton.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--time", default="1h")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options, flags = parser.parse_known_args()
    subprocess.run([options.strain, "install", "inductor-sim"], check=True)
    command = [options.strain, "fuzz", "--target", "inductor-sim", "--jobs", "1", "--json", *flags]
    command += ["--time", options.time, "--seed", options.seed, "--out", options.out]
    start = sum(os.times()[2:4])
    campaign = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    seconds = sum(os.times()[2:4]) - start
    report = json.loads(campaign.stdout)

    searching = report["search_seconds"] / (report["search_seconds"] + report["triage_seconds"])
    reached, lines = (report["reach"]["files"][GENERATOR][key] for key in ("covered", "lines"))
    graphs, skipped = report["graphs"], report["unsupported"] + report["undecided"]
    print(f"{graphs} graphs in {seconds:.0f} CPU-seconds, of which {searching:.0%} were the search")
    print(f"{graphs / (seconds * searching):.2f} graphs for each CPU-second of search")
    print(f"{skipped / graphs:.1%} unsupported or undecided; {len(report['findings'])} findings")
    print(f"{reached} of {lines} lines, or {reached / lines:.1%}")


if __name__ == "__main__":
    main()
