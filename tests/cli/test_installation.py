"""The program as `cmake --install` leaves it, and its help."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest


def test_an_installed_copy_uses_its_own_files(strain):
    if "CMAKE" not in os.environ:
        pytest.skip("it needs the build folder, which CTest names")
    build = Path(strain.program).parents[1]
    install = [os.environ["CMAKE"], "--install", build, "--prefix", strain.folder / "first"]
    subprocess.run(install, check=True, capture_output=True)
    prefix = (strain.folder / "first").rename(strain.folder / "moved here")
    strain.program = str(prefix / "bin/strain")

    flags = ["--fault", "wrong-stride", "--count", 60, "--seed", 5, "--target", "interp"]
    (finding,) = strain.json("fuzz", *flags, status=1)["findings"]
    strain.run("export", finding["graph"], "--as", "cuda", "-o", "kernels")
    assert (strain.folder / "kernels/check.sh").exists()
    # Were it reading the checkout's files, it would miss these changes.
    (prefix / "share/strain/corpus/0.graph").write_text("mine")
    assert "moved here/share/strain/corpus/0.graph" in strain.run("replay", status=2)[1]
    (prefix / "share/strain/targets/python/main.py").write_text("raise SystemExit('my adapter')")
    assert "my adapter" in strain.run("doctor", "--target", "export", status=3)[0]


def test_every_command_has_examples_with_flags_that_exist(strain):
    assert re.fullmatch(r"Strain \d+\.\d+\.\d+\n", strain.run("--version")[0])
    overview = strain.run("--help")[0]
    commands = re.findall(r"^  (\w+)  ", overview.partition("SUBCOMMANDS")[2], re.MULTILINE)
    assert {"fuzz", "merge", "accept"} < set(commands)
    for command in commands:
        flags, _, examples = strain.run(command, "--help")[0].partition("Examples:")
        lines = re.findall(rf"^  strain {command}\b.*", examples, re.MULTILINE)
        assert lines
        for word in shlex.split(" ".join(line.partition(" -- ")[0] for line in lines)):
            assert not word.startswith("-") or word in flags
