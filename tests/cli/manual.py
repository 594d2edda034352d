"""Runs the examples of the README and the guides as they are written."""

import re
import subprocess
import sys
from pathlib import Path

from conftest import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted((ROOT / "docs/guides").glob("*.md")),
    ROOT / "docs/reference/python.md",
]
# These install Strain, or run this very test.
ELSEWHERE = re.compile(r"^(pip|git|cmake|rattler-build|micromamba|tests/run)\b| +-D")
SLOW = re.compile(r"inductor|onnxruntime|bisect|--python|my_backend|strain-out/ours|reduce|merge")
# So that a status such as 2 fails the example, and a finding does not.
PRELUDE = 'strain() { "$STRAIN" "$@" || [ $? = 1 ]; }\n'
PRELUDE += 'pytest() { "$PYTHON" -m pytest -p strain.pytest_plugin "$@" || [ $? = 1 ]; }\n'


def examples_of(page):
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "sh":
            lines = [line for line in text.splitlines() if not ELSEWHERE.search(line)]
            yield from [("sh", "\n".join(lines))] if lines else []
        elif text.startswith("import "):
            yield "python", text


def run_example(strain, language, text):
    folder = Path(strain.folder)
    for name in ("examples", "corpus"):
        if not (folder / name).exists():
            (folder / name).symlink_to(ROOT / name)
    if "def compile(" in text:
        (folder / "my_backend.py").write_text(text)
    paths = f"{ROOT / 'python'}:{ROOT / 'targets/python'}"
    variables = {"STRAIN": strain.program, "PYTHON": sys.executable, "PYTHONPATH": paths}
    shell = ["bash", "-ec", PRELUDE + text.replace("./strain", "strain")]
    done = subprocess.run(
        shell if language == "sh" else [sys.executable, "-c", text],
        cwd=folder,
        env={**strain.environment, **variables},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, text + done.stdout + done.stderr


def make_nightly(strain):
    """A campaign with two findings, of which the first has two variants."""
    flags = ["--target", "interp", "--jobs", 1, "--out", "nightly", "--fault", "tail-store"]
    strain.run("fuzz", *flags, "--count", 60, "--seed", 5, status=1)
    second = ["--fault", "any-gives-bool", "--from", ROOT / "corpus/faults/any-gives-bool.graph"]
    strain.run("fuzz", *flags, "--count", 0, *second, status=1)
