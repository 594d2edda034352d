"""Threads, the sizes of real models, AOTInductor, and what there is of GPUs without one."""

import re
from pathlib import Path

import pytest

SUM = "def graph(x):\n    y = sin(x)\n    z = sum(y)\n    return z\n"


def test_inductor_runs_on_a_graphs_threads_and_its_reproducer_keeps_them(strain):
    calls = "call(f32([70, 90]))\ncall(f32([70, 90]))\n"
    strain.write("a.graph", "options(threads=[3, 2], cpp__min_chunk_size=1)\n" + SUM + calls)
    assert strain.json("run", "a.graph", "--target", "inductor")["verdict"] == "agree"
    strain.run("export", "a.graph", "--as", "python", "-o", "a.py")
    assert re.search(
        r"on_threads\(torch\.compile\(.*, 3, 2\)", (strain.folder / "a.py").read_text()
    )
    assert strain.json("run", "a.graph")["verdict"] == "agree"
    strain.write("b.graph", "options(threads=[3, 0])\n" + SUM + calls)
    assert "threads must be" in strain.run("run", "b.graph", status=2)[1]


def test_aoti_agrees_on_dynamic_sizes(strain):
    calls = "call(f32([7, 9]))\ncall(f32([5, 19]))\n"
    strain.write("a.graph", "options(dynamic=True, threads=[2, 3])\n" + SUM + calls)
    assert strain.json("run", "a.graph", "--target", "aoti")["judged"] > 0


def test_a_campaign_finds_a_fault_that_needs_a_size_and_reduces_it_to_the_threshold(strain):
    flags = ["--only", "large,sum,f32", "--operators", 1, "--seed", 1, "--max-failures", 1]
    report = strain.json("fuzz", "--fault", "drops-last-block", *flags, "--jobs", 1, status=1)
    reduced = (strain.folder / report["findings"][0]["graph"]).read_text()
    assert re.search(r"f32\(\[4097\]", reduced), reduced


def test_doctor_says_which_targets_lack_a_gpu(strain):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("there is a GPU")
    checks = strain.json("doctor", "--gpu", status=3)["gpu"]
    assert [(check["check"], check["ok"]) for check in checks] == [
        ("cuda", False),
        ("inductor", False),
    ]
    assert "needs a GPU" in checks[1]["detail"]
