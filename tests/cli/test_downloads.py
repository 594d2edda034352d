"""What needs gigabytes from the package indexes: the wheel, `bisect`, OpenVINO and TVM."""

import json
import shutil
import subprocess
import sys

import pytest
from manual import PAGES, SLOW, examples_of, make_nightly, run_example

from conftest import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, ROOT], check=True
    )
    (built,) = folder.glob("strain-*.whl")
    return built


@pytest.mark.parametrize("release", ["2.10.0", "2.14.1"])
def test_the_wheel_tests_the_pytorch_that_is_there(strain, wheel, release):
    def run(program, *words, status=0):
        # Most users of pip have no conda client on their path.
        variables = {"STRAIN_CACHE": str(strain.folder / "cache"), "PATH": "/usr/bin:/bin"}
        environment = {**strain.environment, **variables}
        command = [strain.folder / "venv/bin" / program, *words]
        done = subprocess.run(
            command, cwd=strain.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    subprocess.run([sys.executable, "-m", "venv", strain.folder / "venv"], check=True)
    run("pip", "install", f"torch=={release}", "numpy", "pytest")
    run("pip", "install", wheel)
    shutil.copytree(ROOT / "examples", strain.folder / "examples")
    verdict = json.loads(run("strain", "run", "examples/model.py", "--json", status=1))
    assert (verdict["release"], verdict["kind"]) == (release, "dtype")
    assert "1 failed, 1 passed" in run("pytest", "--strain", "examples/test_model.py", status=1)
    assert not list((strain.folder / "cache").glob("env-*"))


def test_bisect_gives_the_range_of_the_heap_overrun(strain, corpus):
    found = strain.json("bisect", corpus / "pytorch/heap_overrun_minimal.graph", status=1)
    assert (found["kind"], found["first_bad"], found["fixed_in"]) == ("memory", "2.7.1", "2.13.0")


@pytest.mark.parametrize("target", ["openvino", "tvm"])
def test_an_optional_target_agrees_on_plain_graphs(strain, target):
    strain.run("install", target)
    flags = ["--only", "add,mul,transpose,f32", "--count", 8, "--seed", 1, "--jobs", 1]
    assert strain.parse(strain.start("fuzz", "--target", target, *flags, "--json"))["agree"] >= 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_slow_examples_run(strain, page, corpus):
    examples = [one for one in examples_of(page) if "--ray" not in one[1]]
    if not any(SLOW.search(text) for _, text in examples):
        pytest.skip("all its examples are quick")
    for name in ("old", "new"):
        (strain.folder / name).symlink_to(sys.prefix)
    of_findings = [text for _, text in examples if "nightly/findings" in text]
    if any("inductor" in text for text in of_findings):
        flags = ["--target", "inductor", "--count", 0, "--out", "nightly"]
        strain.run("fuzz", *flags, "--from", corpus / "found/any_of_uint8.graph", status=1)
    elif of_findings:
        make_nightly(strain)
    for language, text in examples:
        run_example(strain, language, text)
