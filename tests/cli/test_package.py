"""The Python package, in processes of its own: its API, and its plugin for pytest."""

from pathlib import Path

import pytest

from conftest import ROOT

SUITE = """
import pytest, torch

def wrong(graph, examples):
    return lambda *tensors: [result + 0.01 for result in graph(*tensors)]

def double(x):
    return x * 2

def broken(graph, examples):
    raise RuntimeError("expected")

@pytest.mark.parametrize("backend", ["aot_eager", wrong, "eager"], ids=["before", "wrong", "after"])
def test_shape(backend):
    assert torch.compile(double, backend=backend)(torch.ones(3)).shape == (3,)

@pytest.mark.strain_known("reported")
def test_excused():
    torch.compile(double, backend=wrong)(torch.ones(4))

@pytest.mark.strain_known("reported", kinds=["stride"])
def test_excused_for_another_kind():
    torch.compile(double, backend=wrong)(torch.ones(5))

def test_expects_an_error():
    with pytest.raises(Exception, match="expected"):
        torch.compile(double, backend=broken)(torch.ones(3))
"""


@pytest.mark.parametrize("flags", [[], ["-n", 2]], ids=["alone", "xdist"])
def test_a_miscompiled_call_fails_its_own_test(strain, python, flags):
    suite = strain.write("test_suite.py", SUITE)
    out = python("-m", "pytest", "-p", "strain.pytest_plugin", "--strain", suite, *flags, status=1)
    failed = {line.split()[1] for line in out.splitlines() if line.startswith("FAILED")}
    assert failed == {f"{suite}::test_shape[wrong]", f"{suite}::test_excused_for_another_kind"}
    assert "result is wrong in 3 of 3 elements" in out
    assert "6 of 6 compiled calls judged" in out
    assert f"excused: double in {suite}::test_excused" in out


def test_the_api(python):
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", Path(ROOT, "tests/package/test_api.py"))


def test_the_kernel_check(python):
    python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(ROOT, "tests/package/test_kernels.py")
    )
