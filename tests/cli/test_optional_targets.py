"""IREE and ONNX Runtime themselves. The first run installs them."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

DYNAMIC = """options(dynamic=True)
def graph(x, flags, bytes):
    s = softmax(x, 1)
    y = where(flags, s, 0.5)
    half = to(y, f16)
    more = add(bytes, 100)
    return half, more, flags

call(f32([3, 5]), bool([5]), i32([2]))
call(f32([4, 9]), bool([9]), i32([7]))
"""
FEW_OPERATORS = ["--only", "add,mul,sum,transpose,digamma,f32", "--count", 8, "--seed", 1]


@pytest.fixture(params=["iree", "onnxruntime"])
def target(request, strain):
    strain.run("install", request.param)
    return request.param


@pytest.fixture
def iree(strain):
    """Its programs' folders."""
    folder = Path(strain.run("install", "iree")[1].splitlines()[-1].partition(" installed in ")[2])
    (package,) = folder.glob("lib/*/site-packages/iree")
    return os.pathsep.join([f"{package}/compiler/_mlir_libs", f"{package}/_runtime_libs"])


def test_a_short_campaign_keeps_to_the_operators_that_probing_found(strain, target):
    report = strain.json("fuzz", "--target", target, *FEW_OPERATORS, "--jobs", 1)
    assert report["agree"] >= 6
    assert set(report["exercised"]) == {"add", "mul", "sum", "transpose"}


def test_calls_of_other_sizes_agree_and_a_missing_operator_is_unsupported(strain, target):
    (strain.folder / "a.graph").write_text(DYNAMIC)
    (strain.folder / "b.graph").write_text(
        DYNAMIC.replace("softmax(x, 1)", "digamma(x)") + 'expect("unsupported")'
    )
    assert strain.json("replay", ".", "--target", target)["passed"] == 2


@pytest.mark.parametrize("device", ["cuda", "rocm"])
def test_without_a_device_iree_only_compiles(strain, iree, device):
    if Path("/dev/nvidiactl" if device == "cuda" else "/dev/kfd").exists():
        pytest.skip("there is such a device")
    flags = ["--only", "add,f32", "--count", 2, "--seed", 1, "--jobs", 1, "--operators", 2]
    report = strain.json("fuzz", "--target", "iree", "--device", device, *flags)
    assert (report["agree"], report["skips"]) == (0, {"undecided: it compiles, and was not run": 2})


def test_the_commands_in_an_mlir_reproducer_show_the_bug(strain, iree, corpus):
    case = corpus / "iree/cat_promotes_u8_as_signed.graph"
    assert strain.json("export", case, "--as", "mlir", "-o", "it's a bug.mlir")["fails"]
    lines = (strain.folder / "it's a bug.mlir").read_text().splitlines()
    results = [
        subprocess.run(
            shlex.split(line[3:]), cwd=strain.folder, env={"PATH": iree}, capture_output=True
        )
        for line in lines
        if line.startswith("// iree-")
    ]
    assert [result.returncode == 0 for result in results] == [True, False]
    assert b"does not match" in results[1].stdout
