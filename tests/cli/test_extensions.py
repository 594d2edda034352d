"""The language's extensions: imported, judged, reduced and exported."""

import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
WRAPPED = """options(spelling=5)
def graph(x, n):
    t = kept(n, "closure")
    with no_grad():
        def forward(a):
            def kernel(b):
                c = sin(b)
                return c
            d = custom_op(kernel, a)
            return d
        def backward(e, f, g):
            return g
        y = function(forward, backward, x)
    def body(h):
        i = add(h, t)
        j = mul(i, y)
        return i, j
    k, l = checkpoint(body, x)
    return k, l
call(f32([19]), 0.5)
call(f32([19]), 2.0)
"""
LOOP_THAT_READS = """def graph(x):
    def condition(a):
        goes_on = lt(a, 5)
        return goes_on
    def body(b):
        n = item(b)
        c = add(b, n)
        return c
    y = while_loop(condition, body, x)
    return y
call(i64([], values=[1]))
"""
WINDOW_PAST_THE_END = """import torch
torch.compile(lambda x: (x * 2).as_strided((40, 4), (2, 1)).sum(1))(torch.arange(10.0))
"""


def test_each_is_imported_and_agrees(strain):
    report = strain.json("run", TESTS / "programs/extensions.py", "--target", "aot_eager")
    assert [function["verdict"] for function in report["functions"]] == ["agree"] * 9


def test_blocks_that_do_not_matter_are_reduced_away(strain):
    graph = strain.write("wrapped.graph", WRAPPED)
    assert strain.json("run", graph)["verdict"] == "agree"
    strain.run("reduce", graph, "--fault", "tail-store", "-o", "small.graph", status=1)
    small = (strain.folder / "small.graph").read_text()
    assert small.startswith("# strain 1\n") and small.count("def ") == 1 and "spelling" not in small


def test_an_exported_script_is_everyday_pytorch(strain):
    graph = strain.write("wrapped.graph", WRAPPED.replace("options(spelling=5)\n", ""))
    strain.run("export", graph, "--as", "python", "--target", "aot_eager", "-o", "script.py")
    script = (strain.folder / "script.py").read_text()
    assert "torch.ops.aten" not in script and "with torch.no_grad():" in script
    assert "torch.autograd.Function" in script and "nonlocal" in script
    subprocess.run([sys.executable, "script.py"], cwd=strain.folder, check=True)


def test_an_answer_where_eager_refuses_is_a_finding(strain):
    script = strain.write("window.py", WINDOW_PAST_THE_END)
    strain.run("import", script, "-o", "window.graph", "--unchecked")
    exported = strain.json("export", "window.graph", "--as", "python", "-o", "script.py")
    assert (exported["kind"], exported["fails"]) == ("missing-error", True)


def test_our_compiler_has_the_numbers(strain):
    report = strain.json(
        "fuzz",
        "--target",
        "interp",
        "--only",
        "numbers",
        "--without",
        "large",
        "--count",
        300,
        "--seed",
        1,
    )
    assert report["agree"] >= 250 and report["failing"] == 0


@pytest.mark.parametrize("command", ["run", "fuzz"])
def test_what_a_target_does_not_take_is_named(strain, command):
    graph = strain.write("g.graph", "def graph(x):\n    return x\ncall(complex64([2]))\n")
    words, status = ([graph], 4) if command == "run" else (["--only", "complex"], 2)
    assert "with complex" in "".join(strain.run(command, *words, status=status))


def test_graphs_of_the_released_format_keep_their_meaning_and_verdicts(strain):
    """0.1.0 wrote these. Each `expect` has its verdict, and each comment a wrong value's detail."""
    graphs = sorted((TESTS / "cli/data/graphs-format-1").glob("*.graph"))
    assert len(graphs) >= 10
    for graph in graphs:
        text = graph.read_text()
        result = strain.parse(
            strain.start("run", graph, "--target", "interp", "--fault", "lost-offset", "--json")
        )
        assert f'expect("{result.get("kind", result["verdict"])}"' in text, graph
        assert f"# {result.get('detail', '').partition(', and honest')[0]}" in text, graph


def test_a_block_that_dynamo_is_not_set_to_capture_is_unsupported(strain):
    graph = strain.write("reads.graph", LOOP_THAT_READS)
    report = strain.json("run", graph, "--target", "aot_eager", status=4)
    assert report["verdict"] == "unsupported"
    captured = f"options(dynamo__capture_scalar_outputs=True)\n{LOOP_THAT_READS}"
    strain.run("run", strain.write("captured.graph", captured), "--target", "aot_eager")
