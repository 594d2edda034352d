import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HAS_GPU = Path("/dev/nvidiactl").exists()
# The environment's own g++ is too new for nvcc.
SYSTEM_PATH = os.pathsep.join(p for p in os.get_exec_path() if not p.startswith(sys.prefix))

COPY = "def graph(x):\n    y = clone(x)\n    return y\ncall(f32([16]))\n"
NORM = """def graph(x, w):
    e = softmax(x, 1)
    y = mm(e, w)
    mul_(x, 2)
    return y

call(f32([5, 70]), f32([70, 3]))
call(f32([6, 1100]), f32([1100, 3]))
"""


def test_a_campaign_on_the_simulator_gives_no_finding(strain):
    report = strain.json("fuzz", "--target", "cuda-sim", "--count", 40, "--seed", 1)
    assert report["findings"] == []
    assert report["agree"] >= 38


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
@pytest.mark.parametrize("flags", [[], ["--sanitize"]])
def test_without_a_gpu_the_message_points_to_the_simulator(strain, flags):
    assert "cuda-sim" in strain.run("fuzz", "--target", "cuda", *flags, status=3)[1]


@pytest.fixture
def on_mock_driver(strain):
    (strain.folder / "copy.graph").write_text(COPY)
    strain.environment["LD_LIBRARY_PATH"] = str(Path(strain.program).with_name("mock"))

    def run(behaviour, *arguments, status):
        strain.environment["MOCK_CUDA"] = behaviour
        return strain.run(*(arguments or ["run", "copy.graph"]), "--target", "cuda", status=status)

    return run


def test_the_driver_layer_moves_buffers_and_watches_their_guard_zones(on_mock_driver):
    assert "agree" in on_mock_driver("", status=0)[0]
    assert "guard zone behind a buffer of 64 bytes" in on_mock_driver("overrun", status=1)[0]


@pytest.mark.parametrize(
    "function",
    [
        "cuLaunchKernel",
        "cuMemAlloc",
        "cuMemcpyDtoH",
        "cuMemcpyHtoD",
        "cuMemsetD8",
        "cuModuleGetFunction",
        "cuModuleLoadData",
    ],
)
def test_a_failing_driver_call_is_named(on_mock_driver, function):
    assert f"CUDA_ERROR_INVALID_VALUE in {function}" in on_mock_driver(function, status=1)[0]


@pytest.mark.parametrize("behaviour", ["cuInit", "cuDevicePrimaryCtxRetain", "old"])
def test_an_unusable_driver_is_a_broken_environment(on_mock_driver, behaviour):
    assert "cuda-sim" in on_mock_driver(behaviour, status=3)[1]


def test_a_lost_context_is_reported_once(on_mock_driver):
    assert on_mock_driver("fault", status=1)[0].count("CUDA_ERROR_") == 1


def test_a_poisoned_context_costs_one_graph(strain, on_mock_driver):
    (strain.folder / "copy.graph").write_text(COPY + 'expect("memory")')
    # It launches nothing, and a poisoned context would fail it all the same.
    (strain.folder / "view.graph").write_text(COPY.replace("clone", "t"))
    assert "2 passed" in on_mock_driver("fault", "replay", ".", status=0)[0]


def export(strain, *flags):
    (strain.folder / "graphs").mkdir()
    (strain.folder / "graphs/my norm.graph").write_text(NORM)
    (strain.folder / "graphs/offset.graph").write_text(COPY.replace("[16]", "[1031], offset=1"))
    assert strain.json("export", "graphs", "--as", "cuda", "-o", "out", *flags)["graphs"] == 2
    return strain.folder / "out"


def check_on_simulator(strain, folder):
    compiler = [Path(sys.prefix, "bin/clang++"), "-x", "c++", "-shared", "-fPIC", "-w"]
    compiler += ["-I", ROOT / "tests/cuda/mock"]
    compiler += ["-include", ROOT / "compiler/cuda/sim/builtins.cuh"]
    subprocess.run([*compiler, *folder.glob("units/*.cu"), "-o", folder / "units.so"], check=True)
    checker = Path(strain.program).with_name("simulated-checker")
    return subprocess.run([checker], cwd=folder, capture_output=True, text=True)


def test_the_checker_accepts_honest_kernels_and_times_them_beside_eager(strain):
    folder = export(strain)
    (folder / "build").mkdir()
    timer = [sys.executable, "checker/time_eager.py", "--device", "cpu"]
    (folder / "build/eager.txt").write_bytes(subprocess.check_output(timer, cwd=folder))
    result = check_on_simulator(strain, folder)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 of 2 cases agree" in result.stdout
    assert result.stdout.count(" eager ") == 3
    assert "% of a copy" in result.stdout


@pytest.mark.parametrize(
    ("fault", "report"),
    [
        ("lost-offset", "FAILED offset: in call 1, output-0"),
        ("missing-bounds-check", "a write outside a buffer"),
        ("missing-barrier", "FAILED my_norm: in call 2"),
    ],
)
def test_the_checker_catches_a_planted_fault(strain, fault, report):
    result = check_on_simulator(strain, export(strain, "--fault", fault))
    assert result.returncode == 1
    assert report in result.stdout


def test_export_leaves_a_folder_that_is_not_its_own_alone(strain):
    (strain.folder / "copy.graph").write_text(COPY)
    (strain.folder / "mine").mkdir()
    (strain.folder / "mine/check.sh").write_text("mine")
    strain.run("export", "copy.graph", "--as", "cuda", "-o", "mine", status=2)
    assert (strain.folder / "mine/check.sh").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("nvcc", path=SYSTEM_PATH), reason="there is no nvcc")
def test_an_exported_folder_builds_with_nvcc_alone(strain):
    script = export(strain) / "check.sh"
    environment = {**os.environ, "PATH": SYSTEM_PATH, "ARCH": "native" if HAS_GPU else "sm_90"}
    subprocess.run([script, "--build-only"], env=environment, check=True)
    result = subprocess.run([script], env=environment, capture_output=True, text=True)
    assert result.returncode == (0 if HAS_GPU else 3), result.stdout + result.stderr
