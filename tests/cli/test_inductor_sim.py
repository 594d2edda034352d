"""Inductor's GPU kernels. The first run installs Triton, so this is no part of the usual tests."""

from pathlib import Path

import pytest

from conftest import ROOT

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
SIM = ["--target", "inductor-sim"]
HONEST = {
    "backward": "def graph(x, w):\n    y = linear(x, w)\n    z = softmax(y, 1)\n    return z\n"
    "call(f32([5, 37], grad=True), f32([9, 37], grad=True))\n",
    "convolution": "def graph(x, w):\n    y = conv2d.default(x, w)\n    z = relu(y)\n    return z\n"
    "call(f32([2, 8, 9, 9]), f32([16, 8, 3, 3]))\n",
    "split": "def graph(x):\n    y = sum(x)\n    z = cumsum(x, 0)\n    return y, z\n"
    "call(f32([70001], step=1))\n",
    "views": "def graph(x, y):\n    z = mul(x, y)\n    return z\n"
    'call(f32([9], storage="s"), f32([9], offset=3, storage="s"))\n',
    "halves": "def graph(x):\n    y = erf(x)\n    z, i = sort(y)\n    return z\n"
    "call(bf16([3, 19], offset=1))\n",
}


@pytest.fixture(autouse=True)
def installed(strain):
    strain.run("install", "inductor-sim")


def test_honest_graphs_agree(strain):
    for name, text in HONEST.items():
        strain.write(f"{name}.graph", text)
    cases = strain.json("replay", ".", *SIM)["cases"]
    assert [case["verdict"] for case in cases] == ["agree"] * len(HONEST)


def test_strides_that_eager_may_give_on_a_gpu_are_no_finding(strain):
    strain.write(
        "a.graph",
        "def graph(x):\n    y = batch_norm(x, None, None, None, None, True, 0.1, 1e-05, False)\n"
        "    return y\ncall(f32([2, 2], strides=[1, 2]))\n",
    )
    assert "strides" in strain.json("run", "a.graph", *SIM, status=4)["reason"]


def test_the_bugs_of_the_gpus_path_are_findings(strain, corpus):
    report = strain.json("replay", corpus / "gpu", *SIM)
    assert report["passed"] == len([*(corpus / "gpu").iterdir()])


def test_a_finding_gets_a_script_for_a_gpu_and_a_report_that_says_it_was_simulated(strain, corpus):
    flags = ["--count", 0, "--from", corpus / "gpu/foreach_race.graph", "--reduce-time", "5m"]
    strain.run("fuzz", *SIM, *flags, "--out", "night", status=1)
    finding = strain.folder / "night/findings/001"
    script = (finding / "reproducer.py").read_text()
    assert "cuda" in script and "triton" not in script
    assert "This was simulated" in (finding / "report.md").read_text()


def test_each_mistake_planted_in_a_kernel_is_found(strain):
    functions = strain.json("run", PROGRAMS / "planted_kernels.py", *SIM, status=1)["functions"]
    verdicts = {function["name"]: function["verdict"] for function in functions}
    assert verdicts.pop("honest") == "agree"
    assert [*verdicts.values()] == ["finding"] * 10, verdicts


def test_a_programs_own_kernel_runs_and_is_checked(strain):
    assert strain.json("run", PROGRAMS / "own_kernel.py", *SIM)["judged"] == 37
    out, _ = strain.run("run", PROGRAMS / "own_kernel.py", *SIM, "--", "wide", status=1)
    assert "out-of-bounds read" in out


def test_the_kernel_check(strain, python):
    triton = strain.run("install", "inductor-sim")[1].partition(" is installed in ")[2].strip()
    tests = ROOT / "tests/package/test_triton_kernels.py"
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, packages=[triton])
