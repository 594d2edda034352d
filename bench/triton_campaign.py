"""A campaign on `inductor-sim`: its speed, its skips, and what it reaches of Triton's generator.

    python bench/triton_campaign.py --out DIR [--time 1h] [--seed 1] [FLAG...]

Run it with the bundled Python. The search is charged the CPU time of all the campaign's processes,
for the share of the run that it searched. Lines are those within functions of Inductor's
codegen/triton.py. Other flags go to `strain fuzz`.
"""

import argparse
import importlib.metadata
import inspect
import json
import os
import subprocess
from pathlib import Path
from types import CodeType

ROOT = Path(__file__).resolve().parents[1]
GENERATOR = "torch/_inductor/codegen/triton.py"


def lines_in_functions(code: CodeType) -> set[int]:
    lines: set[int] = set()
    if code.co_flags & inspect.CO_OPTIMIZED:
        lines = {line for *_, line in code.co_lines() if line} - {code.co_firstlineno}
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return lines.union(*map(lines_in_functions, inner))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--time", default="1h")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options, flags = parser.parse_known_args()
    subprocess.run([options.strain, "install", "inductor-sim"], check=True)
    log = options.out.resolve().with_suffix(".lines")
    log.write_text("")
    variables = {"PYTHONPATH": ROOT / "bench/line_log", "LINE_LOG": log, "LINE_LOG_OF": GENERATOR}
    command = [options.strain, "fuzz", "--target", "inductor-sim", "--jobs", "1", "--json", *flags]
    command += ["--time", options.time, "--seed", options.seed, "--out", options.out]
    start = sum(os.times()[2:4])
    campaign = subprocess.run(
        command, env={**os.environ, **variables}, stdout=subprocess.PIPE, check=False
    )
    seconds = sum(os.times()[2:4]) - start
    report = json.loads(campaign.stdout)

    searching = report["search_seconds"] / (report["search_seconds"] + report["triage_seconds"])
    source = importlib.metadata.distribution("torch").locate_file(GENERATOR).read_text()
    lines = lines_in_functions(compile(source, GENERATOR, "exec"))
    reached = lines & set(map(int, log.read_text().split()))
    graphs, skipped = report["graphs"], report["unsupported"] + report["undecided"]
    print(f"{graphs} graphs in {seconds:.0f} CPU-seconds, of which {searching:.0%} were the search")
    print(f"{graphs / (seconds * searching):.2f} graphs for each CPU-second of search")
    print(f"{skipped / graphs:.1%} unsupported or undecided; {len(report['findings'])} findings")
    print(f"{len(reached)} of {len(lines)} lines, or {len(reached) / len(lines):.1%}")


if __name__ == "__main__":
    main()
