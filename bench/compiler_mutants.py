"""The share of small mechanical changes to our compiler that a campaign catches.

    scripts/build && python3 bench/compiler_mutants.py --out DIR [--mutants 100] [--seed 1]

Each mutant changes one operator or constant in a copy of one file. The copy is compiled with the
build's own command, and linked into a copy of the worker. A campaign on `cpu` then gets 4,000
graphs. It has caught the mutant if one fails that the real compiler gets right, or if the target
cannot even prove itself. The checkout and its build stay as they are. DIR keeps each result, so the
same command resumes, and more --graphs try the survivors again. With --guided, libFuzzer's program
is mutated too, and searches.

Read the survivors. One that cannot change a result goes into harmless_mutants.tsv, with the reason,
and no longer counts.
"""

import argparse
import csv
import functools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("STRAIN_BUILD", ROOT / "build"))
FOLDERS = ("cpu", "operators", "passes")
CHANGES = {
    r" < ": " <= ",
    r" <= ": " < ",
    r" > ": " >= ",
    r" >= ": " > ",
    r" == ": " != ",
    r" != ": " == ",
    r" \+ ": " - ",
    r" - ": " + ",
    r" \* ": " + ",
    r" && ": " || ",
    r" \|\| ": " && ",
    r"\btrue\b": "false",
    r"\bfalse\b": "true",
    r"(?<=[ (])0(?=[,;)])": "1",
    r"(?<=[ (])1(?=[,;)])": "2",
}


@dataclass(frozen=True)
class Mutant:
    file: Path
    number: int
    line: str

    def __str__(self) -> str:
        return f"{self.file.relative_to(ROOT)}:{self.number + 1}: {self.line.strip()}"


def all_mutants() -> Iterator[Mutant]:
    for file in sorted(f for folder in FOLDERS for f in (ROOT / "compiler" / folder).glob("*.cpp")):
        for number, line in enumerate(file.read_text().splitlines()):
            if re.match(r"\s*(//|#)", line) or '"' in line:
                continue
            for pattern, other in CHANGES.items():
                for match in re.finditer(pattern, line):
                    yield Mutant(file, number, line[: match.start()] + other + line[match.end() :])


def harmless_mutants() -> set[tuple[Path, str]]:
    with Path(__file__).with_name("harmless_mutants.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {(ROOT / "compiler" / row["file"], row["mutated line"]) for row in rows}


@functools.cache
def commands_for(program: str) -> list[list[str]]:
    script = f'source "$0"; in_environment ninja -C "$STRAIN_BUILD" -t commands {program}'
    listed = subprocess.check_output(["bash", "-c", script, ROOT / "scripts/setup.sh"], text=True)
    return [[w for w in shlex.split(line) if w not in (":", "&&")] for line in listed.splitlines()]


def build(mutant: Mutant, program: str, folder: Path) -> bool:
    """The linker takes the mutant's object first, and so never the original from its library."""
    commands = commands_for(program)
    lines = mutant.file.read_text().splitlines()
    lines[mutant.number] = mutant.line
    source, compiled = str(folder / mutant.file.name), str(folder / "mutant.o")
    Path(source).write_text("\n".join(lines) + "\n")
    words = next(words for words in commands if words[-1] == str(mutant.file))
    flags = [word for word in words[: words.index("-MD")] if word not in ("ccache", "-Werror")]
    link = [word for word in commands[-1] if "--dependency-file" not in word]
    link[link.index("-o") + 1] = str(folder / program)
    steps = [*flags, "-O1", "-w", "-c", source, "-o", compiled], [link[0], compiled, *link[1:]]
    return all(
        subprocess.run(step, cwd=BUILD, capture_output=True, check=False).returncode == 0
        for step in steps
    )


def search(folder: Path, seed: int, options: argparse.Namespace) -> dict[str, object]:
    start, graphs = time.monotonic(), 0
    while graphs < options.graphs:
        command = [
            str(folder / "strain"),
            "fuzz",
            "--json",
            "--jobs=1",
            f"--seed={seed}",
            "--timeout=10s",
        ]
        command += [f"--count={options.graphs - graphs}", "--max-failures=1", "--reduce-time=0"]
        command += [f"--out={folder / 'campaign'}", *["--guided"] * options.guided]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        is_caught = bool(re.search("cannot run a trivial graph|during start-up", done.stderr))
        graphs += 0 if is_caught else json.loads(done.stdout)["graphs"]
        for graph in folder.glob("campaign/pending/*.graph"):
            real = subprocess.run([BUILD / "bin/strain", "run", graph], capture_output=True)
            is_caught |= real.returncode != 1
        if is_caught:
            return {"result": "caught", "graphs": graphs, "seconds": time.monotonic() - start}
    return {"result": "survived", "graphs": graphs, "seconds": time.monotonic() - start}


def try_mutant(mutant: Mutant, seed: int, options: argparse.Namespace) -> dict[str, object]:
    folder = options.out.resolve() / "bin"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for program in ("strain", "strain-keeper", "strain-reference-worker"):
        shutil.copy(BUILD / "bin" / program, folder)
    guided = ["strain-guided-fuzzer", "strain-checked-worker"] * options.guided
    if not all(build(mutant, program, folder) for program in ["strain-native-worker", *guided]):
        return {"result": "does not compile"}
    return search(folder, seed, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--mutants", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--graphs", type=int, default=4000)
    parser.add_argument("--guided", action="store_true")
    options = parser.parse_args()
    mutants = list(all_mutants())
    random.Random(options.seed).shuffle(mutants)
    harmless = harmless_mutants()
    results: Counter[str] = Counter()
    for number, mutant in enumerate(mutants):
        if results["caught"] + results["survived"] == options.mutants:
            break
        if (mutant.file, mutant.line.strip()) in harmless:
            results["harmless"] += 1
            continue
        record = options.out / f"{options.seed}-{number}{'-guided' * options.guided}.json"
        outcome = json.loads(record.read_text()) if record.exists() else {}
        if not outcome or (outcome["result"] == "survived" and outcome["graphs"] < options.graphs):
            outcome = try_mutant(mutant, number, options)
            record.write_text(json.dumps(outcome))
        results[str(outcome["result"])] += 1
        if "graphs" in outcome:
            print(f"{outcome['result']} after {outcome['graphs']} graphs: {mutant}", flush=True)
    print(", ".join(f"{count} {result}" for result, count in results.most_common()))


if __name__ == "__main__":
    main()
