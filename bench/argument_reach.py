"""The operators, overloads and optional arguments that the generator never draws.

    python bench/argument_reach.py [--count 20000] [--seed 1] [--list]

Run it with the bundled Python. It reads the graphs that `gen` writes, and compares them with the
schemas of the operators in them. An optional argument is drawn if it is given, and is not its
default. Overloads that only TorchScript has, those for named dimensions and `out=` are left out.
"""

import argparse
import ast
import contextlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch

ROOT = Path(__file__).resolve().parents[1]
NOT_IN_THE_LANGUAGE = ("device", "layout", "pin_memory", "generator")


def is_default(given: ast.expr, formal: Any) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ast.literal_eval(given) == formal.default_value)
    return False


def drawn_in(text: str) -> set[tuple[str, ...]]:
    drawn: set[tuple[str, ...]] = set()
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Call(ast.Attribute(ast.Name(op), name)) if op not in ("math", "python"):
                formals = getattr(getattr(torch.ops.aten, op), name)._schema.arguments
                given = dict(zip((formal.name for formal in formals), node.args, strict=False))
                given.update({str(keyword.arg): keyword.value for keyword in node.keywords})
                drawn |= {(op,), (op, name)}
                drawn |= {
                    (op, name, f.name)
                    for f in formals
                    if f.name in given and not is_default(given[f.name], f)
                }
    return drawn


def possible_for(op: str) -> set[tuple[str, ...]]:
    packet, possible = getattr(torch.ops.aten, op), set[tuple[str, ...]]()
    for name in packet.overloads():
        overload = getattr(packet, name)
        formals = overload._schema.arguments
        is_ours = "name" not in name.lower() and not any(formal.is_out for formal in formals)
        if is_ours and torch._C._dispatch_has_kernel(overload.name()):
            optional = [f.name for f in formals if f.has_default_value()]
            possible |= {
                (op, name),
                *((op, name, f) for f in optional if f not in NOT_IN_THE_LANGUAGE),
            }
    return possible


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    parser.add_argument("--count", default="20000")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--list", action="store_true", help="name what was never drawn")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [options.strain, "gen", "--count", options.count, "--seed", options.seed]
        files = json.loads(subprocess.check_output([*command, "--out", folder, "--json"]))["files"]
        drawn = set().union(*(drawn_in(Path(file).read_text()) for file in files))
    operators = {one[0] for one in drawn if not one[0].endswith("_") or one[0].endswith("__")}
    print(f"{len(operators)} operators, without in-place forms")
    possible = set().union(*map(possible_for, operators))
    for length, what in ((2, "overloads"), (3, "optional arguments")):
        these = {one for one in possible if len(one) == length}
        print(f"{len(these & drawn)} of their {len(these)} {what}")
        if options.list:
            print("  never drawn:", *sorted(map(".".join, these - drawn)))


if __name__ == "__main__":
    main()
