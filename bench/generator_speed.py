"""Ten-operator graphs generated and run in eager per CPU-second: `strain gen` against NNSmith.

Run it with a Python that has PyTorch and NNSmith (`pip install nnsmith`):

    python bench/generator_speed.py [--count 10000] [--peer-count 300] [--seed 1]

Strain is charged for start-up and for writing its files; NNSmith for neither. `gen` runs each
graph as it makes it, and some of its files are then read back and run again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OPERATORS = 10
REQUIRED_RATIO = 20
READ_BACK = 200


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def strain_rate(strain: str, count: int, seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [strain, "gen", "--operators", str(OPERATORS), "--count", str(count)]
        start = cpu_seconds()
        subprocess.run([*command, "--seed", str(seed), "--out", folder], check=True)
        seconds = cpu_seconds() - start
        sample = sorted(map(str, Path(folder).glob("*.graph")))[:READ_BACK]
        replay = [strain, "replay", *sample, "--target", "interp", "--json"]
        result = subprocess.run(replay, stdout=subprocess.PIPE, check=False)
    # Status 2 would be a graph that does not parse, or that eager refuses.
    if result.returncode not in (0, 1) or len(json.loads(result.stdout)["cases"]) != len(sample):
        sys.exit("not every graph runs in the reference")
    return count / seconds


def nnsmith_rate(count: int, seed: int) -> float:
    import torch
    from nnsmith.graph_gen import model_gen
    from nnsmith.materialize import Model
    from nnsmith.narrow_spec import auto_opset

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    model_type = Model.init("torch", backend_target="cpu")
    model_type.add_seed_setter()
    operators = auto_opset(model_type, None, vulops=False)
    start = cpu_seconds()
    for index in range(count):
        generated = model_gen(opset=operators, seed=seed + index, max_nodes=OPERATORS)
        model = model_type.from_gir(generated.make_concrete())
        model.refine_weights()
        model.make_oracle()
    return count / (cpu_seconds() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=10000)
    parser.add_argument("--peer-count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    subprocess.run([options.strain, "--version"], check=True)  # Any build happens here.
    theirs = nnsmith_rate(options.peer_count, options.seed)
    ours = strain_rate(options.strain, options.count, options.seed)
    print(f"Strain: {ours:.0f} graphs per CPU-second\nNNSmith: {theirs:.1f}")
    print(f"ratio: {ours / theirs:.1f} (at least {REQUIRED_RATIO} is required)")
    return 0 if ours / theirs >= REQUIRED_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
