"""Both mistakes of grouping: a new bug called known, and a known bug called new.

    python3 bench/grouping.py pairs|nights|corpus --out DIR [--seed 1] [--target inductor]

`pairs` and `nights` begin with a first night for each planted fault: a campaign that stops at its
fifth failing graph. If 20 seconds bring fewer than two, that night and the fault's later ones draw
only the operators of its case in corpus/faults/.

pairs   A copy of the first fault's folder gets a night with both faults: 100 new graphs, and the
        graphs on which the second fault failed in its own first night. The pair passes if that
        night exits 1 with a finding that the first fault alone does not show. The pairs are all
        those whose faults are planted in one stage, and 20 random others.
nights  Each folder gets ten more nights with its fault alone, of 10 seconds or 5 failing graphs.
corpus  The target's failing cases in corpus/ go to one empty folder, in which a finding that is
        still new absorbs more than a known one would. A case counts as known if it shares a finding
        with another, unless SAME_BUG lists the two.

DIR keeps the folders and the results, so the same command resumes.
"""

import argparse
import itertools
import json
import random
import re
import shutil
import sqlite3
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# One bug, from a campaign and from its public report.
SAME_BUG = [
    {"any_of_uint8", "any_uint8_dtype"},
    {"cumsum_of_scalar_tensor", "cumsum_0d_constant"},
    {"min_of_uint8", "int8_min_zero_lanes"},
    {"product_with_one_returns_input", "neutral_op_returns_input"},
    {"unsqueeze_input_in_place", "unsqueeze_through_noop_alias"},
]

Json = dict[str, Any]


def planted_stages() -> dict[str, str]:
    rows = re.findall(
        r"^\| `([\w-]+)` \| `([\w-]+)` \|", (ROOT / "docs/design/faults.md").read_text(), re.M
    )
    return dict(rows)


def focus_on(fault: str) -> list[str]:
    text = (ROOT / f"corpus/faults/{fault}.graph").read_text()
    operators = re.findall(r"^    .*= (\w+?)_?[.(]", text, re.M)
    return ["--only", ",".join(operators)] if operators else []


def targets_of(stage: str) -> list[str]:
    if stage in ("cuda", "pack-accesses"):
        return ["cuda-sim"]
    return ["cpu"] if stage == "vectorize" else ["cpu", "cuda-sim"]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.out: Path = options.out
        self.stages = planted_stages()
        self.focus: dict[str, list[str]] = {}

    def strain(self, *words: object) -> Json:
        command = [self.options.strain, *map(str, words), "--json"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if not result.stdout:
            raise RuntimeError(result.stderr)
        return {**json.loads(result.stdout), "status": result.returncode}

    def remembered(self, name: str, measure: Callable[[Path], Any]) -> Any:
        result = self.out / f"{name}.json"
        if not result.exists():
            shutil.rmtree(self.out / name, ignore_errors=True)
            result.write_text(json.dumps(measure(self.out / name)))
        return json.loads(result.read_text())

    def each(self, work: Callable[[Any], Any], items: Any) -> list[Any]:
        with ThreadPoolExecutor(self.options.jobs) as pool:
            return list(pool.map(work, items))

    def night(self, folder: Path, target: str, faults: list[str], *flags: object) -> Json:
        words = ["--target", target, "--fault", ",".join(faults), "--jobs", 1, "--out", folder]
        return self.strain("fuzz", *words, *flags)

    def target_of(self, *faults: str) -> str | None:
        first, *others = (targets_of(self.stages[fault]) for fault in faults)
        return next((one for one in first if all(one in other for other in others)), None)

    def first_night(self, fault: str, target: str) -> Path:
        def search(folder: Path) -> list[str]:
            flags = ["--seed", self.options.seed, "--max-failures", 5, "--time", "20s"]
            report = self.night(folder, target, [fault], *flags)
            focus = focus_on(fault) if report["failing"] < 2 else []
            while not report["findings"]:
                report = self.night(folder, target, [fault], *flags, *focus)
            (folder / "met").mkdir()
            query = "SELECT text FROM failures JOIN graphs ON graph = graphs.id LIMIT 5"
            for number, (text,) in enumerate(
                sqlite3.connect(folder / "memory.sqlite").execute(query)
            ):
                if "recordings(" not in text:
                    (folder / f"met/{number}.graph").write_text(text)
            return focus

        self.focus[fault] = self.remembered(f"first-{target}-{fault}", search)
        return self.out / f"first-{target}-{fault}"

    def chosen_pairs(self) -> list[tuple[str, str]]:
        pairs = list(itertools.permutations(self.stages, 2))
        sharing = [pair for pair in pairs if self.stages[pair[0]] == self.stages[pair[1]]]
        others = [
            (first, second)
            for first, second in pairs
            if (first, second) not in sharing and self.target_of(first) == self.target_of(second)
        ]
        return sharing + random.Random(self.options.seed).sample(others, 20)

    def tells_apart(self, pair: tuple[str, str]) -> bool:
        first, second = pair
        target = str(self.target_of(first, second))

        def second_night(folder: Path) -> bool:
            shutil.copytree(self.first_night(first, target), folder)
            given = self.first_night(second, target) / "met"
            report = self.night(folder, target, [first, second], "--count", 100, "--from", given)
            alone = ["--target", target, "--fault", first]
            return report["status"] == 1 and any(
                self.strain("run", finding["graph"], *alone).get("kind") != finding["kind"]
                for finding in report["findings"]
                if finding["new"]
            )

        return bool(self.remembered(f"pair-{first}-{second}", second_night))

    def first_nights(self) -> None:
        self.each(lambda fault: self.first_night(fault, str(self.target_of(fault))), self.stages)

    def pairs(self) -> None:
        self.first_nights()
        pairs = self.chosen_pairs()
        results = self.each(self.tells_apart, pairs)
        for (first, second), is_new in zip(pairs, results, strict=True):
            if not is_new:
                print(f"a folder that knows {first} calls {second} known")
        print(f"the second fault is new in {sum(results)} of {len(pairs)} pairs")

    def further_nights(self, fault: str) -> list[list[int]]:
        target = str(self.target_of(fault))

        def ten_nights(folder: Path) -> list[list[int]]:
            shutil.copytree(self.first_night(fault, target), folder)
            flags = ["--time", "10s", "--max-failures", 5, *self.focus[fault]]
            reports = [self.night(folder, target, [fault], *flags) for _ in range(10)]
            return [[report["status"], report["failing"]] for report in reports]

        nights: list[list[int]] = self.remembered(f"nights-{fault}", ten_nights)
        return nights

    def nights(self) -> None:
        self.first_nights()
        print("| Fault | Green nights | Failing graphs |\n|---|---|---|")
        for fault, nights in zip(
            self.stages, self.each(self.further_nights, self.stages), strict=True
        ):
            green = sum(status == 0 for status, _ in nights)
            print(f"| `{fault}` | {green} | {sum(failing for _, failing in nights)} |")

    def corpus(self) -> None:
        target = self.options.target
        cases = [
            path
            for path in sorted((ROOT / "corpus").glob("*/*.graph"))
            if re.search(rf'^expect\("(?!agree|un).*target="{target}"', path.read_text(), re.M)
        ]

        def campaign(folder: Path) -> dict[str, str]:
            """By case, the finding that it went to."""
            flags = ["--target", target, "--jobs", self.options.jobs, "--reduce-time", "10h"]
            self.strain("fuzz", *flags, "--count", 0, "--out", folder, "--from", *cases)
            query = (
                "SELECT record ->> '$.origin.file', finding FROM failures "
                "WHERE NOT record ->> 'branch'"
            )
            rows = sqlite3.connect(folder / "memory.sqlite").execute(query)
            return {Path(file).stem: finding for file, finding in rows}

        findings = self.remembered(f"corpus-{target}", campaign)
        absorbed = {
            one
            for one, other in itertools.permutations(findings, 2)
            if findings[one] == findings[other] and {one, other} not in SAME_BUG
        }
        for case in sorted(absorbed):
            print(f"{case} shares finding {findings[case]} with another bug")
        print(
            f"{len(findings) - len(absorbed)} of the {len(findings)} that fail on {target} are new"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=["pairs", "nights", "corpus"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--target", default="inductor")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    getattr(Bench(options), options.measure)()


if __name__ == "__main__":
    main()
