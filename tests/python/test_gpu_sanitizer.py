"""What the worker makes of compute-sanitizer's log. tests/cli/test_gpu.py has the real one."""

import pytest

from client import Client
from strain_torch.errors import Broken
from strain_torch.setup import gpu_sanitizer

REPORT = """\
========= Invalid __global__ write of size 4 bytes
=========     at triton_poi_fused_neg_0+0xa0 in kernel.py:9
=========     by thread (32,0,0) in block (0,0,0)
=========     Access to 0x7f7da4800080 is {}
========= \n"""
FINISHED = {"status": "finished"}


@pytest.fixture
def logging(tmp_path, monkeypatch):
    log = tmp_path / "log"
    log.write_text("========= COMPUTE-SANITIZER\n")
    monkeypatch.setenv(gpu_sanitizer._LOG, str(log))

    def watched(text, outcome):
        def run_test():
            with log.open("a") as file:
                file.write(text)
            return outcome

        return gpu_sanitizer.watched(run_test)

    return watched


@pytest.mark.parametrize(
    ("fault", "message"),
    [("out of bounds", "out-of-bounds write"), ("misaligned", "misaligned access")],
)
def test_the_first_report_is_a_finding_of_its_own_test_alone(logging, fault, message):
    outcome = logging(REPORT.format(fault) + REPORT.format("later"), {"status": "error"})
    assert (outcome["status"], outcome["message"]) == ("memory", message)
    assert outcome["notes"] == {"line": "triton_poi_fused_neg_0"}
    assert "kernel.py:9" in outcome["log"] and "later" not in outcome["log"]
    assert logging("", FINISHED) == FINISHED


def test_an_access_in_eager_is_not_the_compilers(logging):
    outcome = {"status": "unsupported", "message": "eager of this release raises"}
    assert logging(REPORT.format("out of bounds"), outcome) == outcome


def test_a_sanitizer_that_sees_nothing_is_refused(logging):
    with pytest.raises(Broken, match="planted on purpose"):
        gpu_sanitizer.prove_that_it_sees(lambda work: FINISHED)


def test_a_missing_sanitizer_is_named(tmp_path):
    with Client("inductor", "--device", "cuda", "--sanitize", PATH=str(tmp_path)) as client:
        assert "compute-sanitizer on PATH" in client.ask("hello")["broken"]
