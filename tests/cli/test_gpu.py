"""What only a real GPU shows. STRAIN_TEST_PYTHON names a Python whose PyTorch has CUDA."""

import os
import shutil
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parents[2] / "corpus"
PYTHON = os.environ.get("STRAIN_TEST_PYTHON")
ON_GPU = ["--device", "cuda", "--python", PYTHON]

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="there is no GPU")
needs_pytorch = pytest.mark.skipif(not PYTHON, reason="STRAIN_TEST_PYTHON is not set")
needs_sanitizer = pytest.mark.skipif(
    not shutil.which("compute-sanitizer"), reason="there is no compute-sanitizer"
)

NEGATION = "def graph(x):\n    y = neg(x)\n    return y\ncall(f32([37]))\n"
READS_TOO_FAR = """\
import torch, triton, triton.language as tl

@triton.jit
def negate(x, y, count):
    i = tl.arange(0, 64)
    value = tl.load(x + i)
    tl.store(y + i, tl.sum(tl.where(value == 12345.0, 1.0, 0.0)) - value, mask=i < count)

def compile(model, example_inputs):
    def run(x):
        y = torch.empty_like(x)
        negate[(1,)](x, y, x.numel())
        return y
    return run
"""


@pytest.mark.parametrize("flags", [[], pytest.param(["--sanitize"], marks=needs_sanitizer)])
def test_a_campaign_gives_no_finding(strain, flags):
    report = strain.json("fuzz", "--target", "cuda", "--count", 100, "--seed", 1, *flags)
    assert report["findings"] == []
    assert report["agree"] >= 95


def test_our_kernels_keep_clear_of_the_toolkits_bugs(strain):
    report = strain.json("replay", CORPUS / "cuda", "--target", "cuda")
    assert report["passed"] == len([*(CORPUS / "cuda").iterdir()])


@needs_sanitizer
def test_the_sanitizers_first_report_is_whole(strain):
    fault = "missing-bounds-check"
    graph = CORPUS / "faults" / f"{fault}.graph"
    out, _ = strain.run("run", graph, "--target", "cuda", "--fault", fault, "--sanitize", status=1)
    assert "\n\n========= Invalid __global__" in out
    assert out.count("Invalid") == 1 and "it was kernel0" in out


@needs_pytorch
@needs_sanitizer
def test_only_the_sanitizer_sees_a_stray_read_of_tritons(strain):
    run = ["run", strain.write("g.graph", NEGATION), *ON_GPU]
    run += ["--target", strain.write("mine.py", READS_TOO_FAR)]
    assert strain.run(*run)[0].startswith("agree")
    out, _ = strain.run(*run, "--sanitize", status=1)
    assert "out-of-bounds read" in out and "at negate" in out


@needs_pytorch
def test_a_program_on_the_cpu_is_blamed_although_there_is_a_gpu(strain):
    out, _ = strain.run("run", CORPUS.parent / "examples/model.py", "--python", PYTHON, status=1)
    assert "stage: inductor" in out
