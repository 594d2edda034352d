import subprocess
import sys

import pytest

STRIDED = """def graph(x, y):
    a = sin(x)
    b = mul(a, y)
    c = sum(b, [0])
    d = relu(b)
    return c, d

call(f32([30, 40], strides=[1, 30]), f32([40]))
"""


@pytest.mark.parametrize("target", ["cpu", "interp"])
@pytest.mark.parametrize(
    "case",
    [
        "heap_overrun_minimal",
        "offset_expand",
        "overlap_on_second_call",
        "copysign_stride",
        "mixed_precision_norm",
    ],
)
def test_the_founding_cases_agree_on_our_compiler(strain, corpus, case, target):
    assert (
        strain.json("run", corpus / f"pytorch/{case}.graph", "--target", target)["verdict"]
        == "agree"
    )


def test_reduce_writes_a_smaller_graph_with_the_same_failure(strain):
    (strain.folder / "big.graph").write_text(STRIDED)
    result = strain.json(
        "reduce", "big.graph", "--fault", "wrong-stride", "-o", "small.graph", status=1
    )
    assert (result["kind"], result["operators"]) == ("stride", 1)
    assert "f32([2, 2], strides=[1, 2])" in (strain.folder / "small.graph").read_text()
    assert "nothing to reduce" in strain.run("reduce", "big.graph", "-o", "x.graph", status=2)[1]
    assert "would be lost" in strain.run("reduce", "big.graph", "-o", "./big.graph", status=2)[1]


def test_eagers_refusal_points_at_the_users_own_line(strain):
    text = (
        "def graph(x):\n\n    # why\n\n    y = view(x,\n        [7])\n    return y\ncall(f32([2]))"
    )
    (strain.folder / "g.graph").write_text(text)
    assert "g.graph:5:9: eager refuses view" in strain.run("run", "g.graph", status=2)[1]


def test_a_limitation_is_unsupported_and_no_verdict(strain):
    (strain.folder / "g.graph").write_text(STRIDED.replace("sin", "special_airy_ai"))
    result = strain.json("run", "g.graph", status=4)
    assert result["verdict"] == "unsupported"
    assert strain.run("run", "g.graph", status=4)[0] == f"unsupported: {result['reason']}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.graph"], "cannot read missing.graph"),
        (["run", "g.graph", "--target", "gpu"], "no target 'gpu'"),
        (["run", "g.graph", "--fault", "typo"], "typo"),
        (["compile", "g.graph", "--emit", "typo"], "functionalize"),
        (["fuzz", "--time", "soon"], "not a length of time"),
        (["fuzz", "--only", "addd"], "'addd'"),
        (["fuzz", "--shard", "0/2"], "not a shard"),
        (["frobnicate"], "subcommand"),
    ],
)
def test_bad_usage_is_status_2_with_the_cause(strain, arguments, cause):
    (strain.folder / "g.graph").write_text(STRIDED)
    assert cause in strain.run(*arguments, status=2)[1]


def test_a_broken_target_is_status_3_and_no_finding(strain):
    assert "start-up" in strain.run("fuzz", "--target", "/bin/false", "--count", 5, status=3)[1]
    assert (
        "cannot start"
        in strain.run("fuzz", "--target", "inductor", "--python", "/no/python", status=3)[1]
    )


def test_doctor_lists_the_faults(strain):
    assert {"tail-store", "wrong-stride", "lost-offset"} <= set(strain.json("doctor")["faults"])


def test_compile_shows_instrumented_code(strain):
    (strain.folder / "g.graph").write_text(STRIDED)
    assert "__asan" in strain.run("compile", "g.graph", "--emit", "llvm-final")[0]


def test_the_instruction_set_can_be_narrowed(strain):
    (strain.folder / "g.graph").write_text(STRIDED)
    strain.environment["STRAIN_ISA"] = "sse2"
    assembly = strain.run("compile", "g.graph", "--emit", "asm")[0]
    assert "xmm" in assembly and "ymm" not in assembly and "zmm" not in assembly
    result = strain.json("fuzz", "--count", 150, "--seed", 1)
    assert result["failing"] == 0 and result["agree"] > 140
    strain.environment["STRAIN_ISA"] = "mmx"
    assert "STRAIN_ISA must be" in strain.run("run", "g.graph", status=3)[1]


def test_inductor_replays_real_bugs(strain, corpus):
    cases = ["any_uint8_dtype", "overlap_on_second_call", "copysign_stride", "offset_expand"]
    result = strain.json(
        "replay", *(corpus / f"pytorch/{case}.graph" for case in cases), "--target", "inductor"
    )
    assert result["passed"] == len(cases)


def test_from_a_users_script_to_a_reproducer(strain):
    (strain.folder / "my model.py").write_text(
        "import torch\n"
        "f = torch.compile(lambda x: (x + 1).flip(0).any(1).flip(0))\n"
        "f(torch.ones(4, 3, dtype=torch.uint8))\n"
    )
    result = strain.json(
        "reduce", "my model.py", "--target", "inductor", "-o", "small.graph", status=1
    )
    assert (result["kind"], result["operators"]) == ("dtype", 1)
    assert strain.json("export", "small.graph", "--as", "python", "-o", "bug.py")["fails"]
    script = subprocess.run(
        [sys.executable, "bug.py"], cwd=strain.folder, capture_output=True, text=True
    )
    assert script.returncode != 0
    assert "dtype" in script.stderr
