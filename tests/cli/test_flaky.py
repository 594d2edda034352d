"""Failures that show only at times, or never again."""

import pytest

ONE_IN_FIVE = """
import pathlib, random
def compile(model, examples):
    def run(*xs):
        counter = pathlib.Path(__file__).with_name("calls")
        with counter.open("a") as file:
            file.write(".")
        is_wrong = random.Random(counter.stat().st_size).random() < 0.2
        return [y + 1 if is_wrong and y.dtype.itemsize == 8 else y for y in model(*xs)]
    return run
"""
ONCE = """
import pathlib
def compile(model, examples):
    mark = pathlib.Path(__file__).with_name("has failed")
    if examples[0].dtype.itemsize == 8 and not mark.exists():
        mark.touch()
        raise RuntimeError("only this once")
    return model
"""
FUZZ = ["fuzz", "--only", "neg,f64", "--operators", 1, "--without", "motifs", "--jobs", 1]
NIGHT = [*FUZZ, "--seed", 1, "--out", "n", "--target", "adapter.py"]


def test_one_time_in_five_is_found_kept_and_replayed(strain):
    strain.write("adapter.py", ONE_IN_FIVE)
    (finding,) = strain.json(*NIGHT, "--count", 40, "--max-failures", 1, status=1)["findings"]
    assert 0.05 < finding["reproduces"]["failed"] / finding["reproduces"]["runs"] < 0.5
    assert strain.json(*NIGHT, "--count", 0)["findings"][0]["status"] == "known"
    replayed = strain.json("replay", *[finding["graph"]] * 3, "--target", "adapter.py", status=1)
    assert replayed["failed"] == 3
    strain.write("adapter.py", ONE_IN_FIVE.replace("0.2", "0"))
    assert strain.json(*NIGHT, "--count", 0)["findings"][0]["status"] == "fixed"


def test_reduce_tries_again_when_the_first_run_agrees(strain):
    in_turn = ONE_IN_FIVE.replace("is_wrong =", "is_wrong = counter.stat().st_size % 2 == 0  #")
    strain.write("adapter.py", in_turn)
    strain.write("a.graph", "def graph(x):\n    y = neg(x)\n    return y\ncall(f64([1]))\n")
    assert strain.json("run", "a.graph", "--target", "adapter.py")["verdict"] == "agree"
    (strain.folder / "calls").unlink()
    reduced = strain.json("reduce", "a.graph", "-o", "b.graph", "--target", "adapter.py", status=1)
    assert reduced["kind"] == "value"


def test_a_failure_that_never_repeats_is_a_finding(strain):
    strain.write("adapter.py", ONCE)
    (finding,) = strain.json(*NIGHT, "--count", 4, status=1)["findings"]
    assert (finding["state"], finding["reproduces"]["failed"]) == ("did not repeat", 0)
    assert "only this once" in finding["title"]
    assert strain.json(*NIGHT, "--count", 0)["findings"][0]["status"] == "known"


@pytest.mark.parametrize(
    "adapter",
    [
        ONCE.replace("examples[0].dtype.itemsize == 8", "True"),
        ONE_IN_FIVE.replace("8", "4").replace("0.2", "1"),
    ],
    ids=["raises once", "always wrong"],
)
def test_a_bug_on_the_canary_is_no_broken_installation(strain, adapter):
    strain.write("adapter.py", adapter)
    assert strain.json(*NIGHT, "--count", 2)["agree"] == 2
