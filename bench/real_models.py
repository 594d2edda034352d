"""The oracle on pretrained models: honest verdicts on Inductor, and planted errors.

    python3 bench/real_models.py honest|planted --python EXE --out DIR [--models ...] [--kinds ...]

EXE is a Python with transformers; it only imports the models. `honest` runs each on
`inductor`. Memory is the proportional set size of all the processes together, and the compiler's
time is that of the supervisor's wait for it, both sampled. `planted` makes one statement wrong,
drawn from those that the kind applies to, in tests/models/planting.py. It counts as caught if the
finding names that statement's module, or one around or within it.
"""

import argparse
import itertools
import json
import os
import random
import re
import subprocess
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MODELS = ["minilm", "distilgpt2", "resnet18", "smollm2"]
LAYER = r"(linear|addmm|conv2d)\."
# By kind, the statements that it can be planted in.
PLACES = {
    "row": r"scaled_dot_product_attention\.",
    "scale": r"scaled_dot_product_attention\.",
    "epsilon": r"layer_norm\.|batch_norm\.|add\.Tensor\(mean",
    "side": r"conv2d\.default\(\w+, \w+, None, \[\d, \d\], \[1, 1\]",
    "tanh": r"gelu\.",
    **dict.fromkeys(["tail", "swap", "coarse", "drift", "clip", "shift"], LAYER),
}


def processes_under(root: int) -> list[int]:
    tree = [root]
    for process in tree:
        for task in Path(f"/proc/{process}/task").glob("*/children"):
            tree += map(int, task.read_text().split())
    return tree


def sample(root: int) -> tuple[float, bool]:
    """The GiB in use, and whether the target's Python has a child at work."""
    try:
        processes = processes_under(root)
        texts = [Path(f"/proc/{one}/smaps_rollup").read_text() for one in processes]
        commands = [Path(f"/proc/{one}/cmdline").read_text() for one in processes]
    except OSError:
        return 0, True
    kibibytes = sum(int(size) for text in texts for size in re.findall(r"^Pss: +(\d+)", text, re.M))
    return kibibytes / 2**20, sum("serve" in one and "keeper" not in one for one in commands) > 1


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    def graph(self, model: str, dtype: str) -> Path:
        path: Path = self.options.out / f"{model}-{dtype}.graph"
        if not path.exists():
            command = [self.options.strain, "import", ROOT / "bench/models/pretrained.py"]
            command += ["--python", self.options.python, "-o", path, "--unchecked"]
            subprocess.run(command, env={**os.environ, "MODEL": model, "DTYPE": dtype}, check=True)
        return path

    def run(self, graph: Path, target: object, **variables: str) -> dict[str, Any]:
        command = [self.options.strain, "run", graph, "--target", target, "--json"]
        start, peak, compiling = time.monotonic(), 0.0, 0.0
        with (
            graph.with_suffix(".json").open("w+") as output,
            graph.with_suffix(".log").open("w") as log,
        ):
            process = subprocess.Popen(
                command, stdout=output, stderr=log, env={**os.environ, **variables}
            )
            while process.poll() is None:
                before = time.monotonic()
                memory, is_compiling = sample(process.pid)
                time.sleep(0.3)
                peak = max(peak, memory)
                compiling += is_compiling * (time.monotonic() - before)
            output.seek(0)
            verdict = json.load(output)
        return {**verdict, "seconds": time.monotonic() - start, "compiling": compiling, "GiB": peak}

    def cases(self) -> list[tuple[str, str]]:
        return list(itertools.product(self.options.models, self.options.dtypes))

    def honest(self) -> None:
        print("| Model | Dtype | Verdict | Judged | Seconds | Of those, compiling | Peak GiB |")
        for model, dtype in self.cases():
            result = self.run(self.graph(model, dtype), "inductor")
            print(
                f"| {model} | {dtype} | {result['verdict']} | "
                f"{result['judged'] / result['elements']:.1%} | {result['seconds']:.0f} | "
                f"{result['compiling']:.0f} | {result['GiB']:.1f} |",
                flush=True,
            )

    def planted(self) -> None:
        for (model, dtype), kind in itertools.product(self.cases(), self.options.kinds):
            graph = self.graph(model, dtype)
            pattern = rf"^    (\w+) = (?:{PLACES[kind]}).* in (\S+)$"
            places = [(m[1], m.groups()[-1]) for m in re.finditer(pattern, graph.read_text(), re.M)]
            if not places or (kind == "tanh" and dtype != "float32"):
                continue
            variable, module = random.Random(f"{self.options.seed} {model} {kind}").choice(places)
            result = self.run(graph, ROOT / "tests/models/planting.py", PLANT=f"{kind} {variable}")
            named = result.get("source", {}).get("module", "")
            is_caught = named and any(
                f"{a}.".startswith(f"{b}.") for a, b in [(named, module), (module, named)]
            )
            outcome = "caught" if is_caught else f"MISSED: {result['verdict']} {named}"
            print(
                f"{model} {dtype} {kind} in {module}: {outcome}, {result['seconds']:.0f} s",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=["honest", "planted"])
    parser.add_argument("--python", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bfloat16"])
    parser.add_argument("--kinds", nargs="+", choices=PLACES, default=list(PLACES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    getattr(Bench(options), options.measure)()


if __name__ == "__main__":
    main()
