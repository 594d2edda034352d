"""Campaigns that follow Inductor's coverage, or the user's own graphs."""

import json

LAYER = (
    "    h{1} = linear(h{0}, w)\n    v{1} = view(h{1}, [4, 12, 64])\n    s{1} = hardswish(v{1})\n"
)
MODEL = (
    "w = parameter(f32([768, 768], range=[-0.1, 0.1]))\ndef graph(h0):\n"
    + "".join(
        LAYER.format(f"{i}" if i == 0 else f"{i}_", i + 1)
        + f"    h{i + 1}_ = reshape(s{i + 1}, [4, 768])\n"
        for i in range(8)
    )
    + "    return h8_\ncall(f32([4, 768]))\n"
)
ATTENTION = """def graph(q, k, v):
    t = transpose(k, -2, -1)
    s = matmul(q, t)
    z = div(s, 4.0)
    p = softmax(z, -1)
    y = matmul(p, v)
    return y
call(f32([2, 4, 8, 16]), f32([2, 4, 8, 16]), f32([2, 4, 8, 16]))
"""
FROZEN = """options(freezing=True, no_grad=True)
w = parameter(f32([4, 4, 3, 3]))
c = parameter(f32([4, 1, 1]))
def graph(x):
    y = conv2d.default(x, w)
    z = add(y, c)
    return z
call(f32([2, 4, 7, 7]))
"""


def test_the_night_goes_to_the_operators_of_the_given_model(strain):
    flags = ["--from", strain.write("model.graph", MODEL), "--count", 60, "--seed", 1, "--jobs", 1]
    aimed = strain.json("fuzz", *flags, "--out", "aimed")
    plain = strain.json("fuzz", *flags, "--out", "plain", "--unguided")
    assert aimed["exercised"]["hardswish"] > 3 * plain["exercised"]["hardswish"]
    assert aimed["agree"] >= 55


def test_a_near_miss_of_a_given_graph_is_found(strain):
    # The fault needs u8.
    near = strain.write(
        "near.graph", "def graph(x):\n    y = any(x, 1)\n    return y\ncall(i8([3, 5]))"
    )
    flags = ["--fault", "any-gives-bool", "--target", "interp", "--only", "any,relu", "--seed", 1]
    strain.run("run", near, *flags[:4])
    report = strain.json("fuzz", *flags, "--from", near, "--count", 200, "--jobs", 1, status=1)
    assert [finding["kind"] for finding in report["findings"]] == ["dtype"]


def test_what_inductor_has_reached_lasts_and_is_reported(strain):
    def night(count):
        flags = ["--count", count, "--seed", 1, "--jobs", 1, "--reduce-time", 0, "--out", "nightly"]
        return strain.parse(strain.start("fuzz", "--target", "inductor", *flags, "--json"))

    report = night(8)
    assert report["sieved"] > report["graphs"] == 8
    first = report["reach"]
    kept = set((strain.folder / "nightly/corpus").glob("*.graph"))
    assert kept
    second = night(1)["reach"]
    assert all(second["files"][f]["covered"] >= n["covered"] for f, n in first["files"].items())
    lowering = second["files"]["_inductor/lowering.py"]
    assert 0 < lowering["covered"] < lowering["lines"]
    assert strain.json("coverage", "nightly")["patterns"] == second["patterns"]
    assert second["patterns"]["missed"][0] in (strain.folder / "nightly/report.html").read_text()
    merged = strain.parse(strain.start("merge", "nightly", "--out", "merged", "--json"))
    assert merged["reach"] == second


def test_the_sieves_keep_to_what_is_left_out(strain):
    flags = ["--count", 8, "--seed", 1, "--jobs", 1, "--reduce-time", 0, "--without", "f32,add"]
    report = strain.parse(strain.start("fuzz", "--target", "inductor", *flags, "--json"))
    assert report["sieved"] > 0
    assert not {"add", "add_"} & set(report["exercised"])


def test_coverage_names_the_pattern_that_a_graph_fires(strain):
    out, _ = strain.run(
        "coverage", strain.write("a.graph", ATTENTION), "--target", "inductor", "--json"
    )
    missed = json.loads(out)["patterns"]["missed"]
    assert "_sfdp_pattern_1_inference" not in missed
    assert "_sfdp_pattern_1_training" in missed
    assert not [name for name in missed if name.startswith("b2b_gemm.")]
    assert "cannot tell" in strain.run("coverage", "a.graph", "--target", "export", status=2)[1]


def test_freezing_turns_parameters_into_constants(strain):
    graph = strain.write("frozen.graph", FROZEN)
    missed = strain.json("coverage", graph, "--target", "inductor")["patterns"]["missed"]
    assert not [name for name in missed if name.endswith("binary_folding_init.folded_op")]
    assert [name for name in missed if name.startswith("mkldnn_fusion.")]
