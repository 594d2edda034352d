import subprocess
import sys

import pytest

HONEST = "def compile(model, example_inputs):\n    return model\n"
# Right in its values, but its results are dense copies and it writes to no input.
FUNCTIONAL = """import torch

def compile(model, example_inputs):
    def run(*tensors):
        results = model(*[x.clone() for x in tensors])
        return [y.clone(memory_format=torch.contiguous_format) for y in results]
    return run
"""
WRONG_SINE = """import torch

class Wrong(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        if function is torch.ops.aten.tan.default:
            raise NotImplementedError("no tangent") from KeyError("tan")
        result = function(*arguments, **(keywords or {}))
        return result + 1 if function is torch.ops.aten.sin.default else result

def compile(model, example_inputs):
    def run(*tensors):
        with Wrong():
            return model(*tensors)
    return run
"""


def graph(statements, call="f32([2, 3])"):
    lines = "".join(f"    {line}\n" for line in statements.split("; "))
    return f"def graph(x):\n{lines}    return y\ncall({call})\n"


def verdicts(strain, adapter, graphs):
    (strain.folder / "my backend.py").write_text(adapter)
    for name, text in graphs.items():
        (strain.folder / f"{name}.graph").write_text(text)
    process = strain.start("replay", ".", "--target", "my backend.py", "--json")
    cases = strain.parse(process)["cases"]
    return {case["graph"][2:-6]: case.get("kind", case["verdict"]) for case in cases}


BEHAVIOURS = {
    "stride": graph("y = sin(x)", "f32([2, 3], strides=[1, 2])"),
    "alias": graph("y = view(x, [6])"),
    "mutation": graph("y = sin(x); add_(x, 1)"),
}


def test_only_what_is_promised_is_judged(strain):
    beyond = {
        "gradient": graph("y = sin(x)", "f32([2], grad=True)"),
        "layout": graph("y = as_strided(x, [2], [3])"),
        "dtype": graph("y = to(x, f16)"),
    }
    adapter = FUNCTIONAL + 'PROMISES = {"dtypes": ["f32"]}'
    assert verdicts(strain, adapter, BEHAVIOURS | beyond) == (
        dict.fromkeys(BEHAVIOURS, "agree") | dict.fromkeys(beyond, "unsupported")
    )


def test_a_broken_promise_is_a_finding(strain):
    adapter = FUNCTIONAL + "PROMISES = dict(strides=True, aliasing=True, mutation=True)"
    assert verdicts(strain, adapter, BEHAVIOURS) == {kind: kind for kind in BEHAVIOURS}


def test_a_sum_that_saturates_is_wrong_only_if_wrapping_is_promised(strain):
    adapter = (
        "def compile(model, example_inputs):\n"
        "    return lambda x: [x.sum().clamp_max(2**31 - 1).int()]\n"
    )
    graphs = {"sum": graph("y = sum(x, dtype=i32)", "i32([2], values=[2147483647, 5])")}
    assert verdicts(strain, adapter, graphs) == {"sum": "undecided"}
    assert verdicts(strain, adapter + "PROMISES = dict(wrapping=True)", graphs) == {"sum": "value"}


def test_the_generator_keeps_to_the_promises(strain):
    promises = 'PROMISES = {"dtypes": ["i32", "bool"], "operators": ["add", "add_", "cumsum"]}'
    (strain.folder / "a.py").write_text(HONEST + promises)
    strain.run("gen", "--target", "a.py", "--count", 60, "--out", "graphs")
    text = "".join(path.read_text() for path in (strain.folder / "graphs").iterdir())
    assert "add.Tensor" in text and "cumsum" in text
    for unpromised in ("add_", "mul.", "out=", "f32", "strides=", "offset=", "storage=", "grad="):
        assert unpromised not in text


def test_from_an_adapter_to_a_reproducer_with_probed_operators(strain):
    strain.environment["STRAIN_CACHE"] = str(strain.folder / "cache")
    (strain.folder / "a.py").write_text(WRONG_SINE + 'PROMISES = {"operators": "probe"}')
    campaign = ["--target", "a.py", "--only", "sin,tan,neg,f32", "--count", 8, "--seed", 1]
    process = strain.start("fuzz", *campaign, "--jobs", 1, "--json")
    report = strain.parse(process)
    assert (set(report["exercised"]), report["unsupported"]) == ({"sin", "neg"}, 0)
    (finding,) = report["findings"]
    assert finding["title"] == "wrong values in sin"

    script = (strain.folder / finding["graph"]).with_name("reproducer.py")
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "not close" in result.stderr
    assert "probing" not in strain.run("gen", *campaign, "--out", "graphs")[1]


@pytest.mark.parametrize(
    ("adapter", "status", "cause"),
    [
        ("", 2, "no function compile"),
        ("def compile(:", 2, "line 1"),
        (HONEST + 'PROMISES = {"stride": True}', 2, "stride=True"),
        ("import nothing_like_it", 3, "nothing_like_it"),
        ('REQUIRES = ["nothing-like-it"]', 3, "./strain install a.py"),
    ],
)
def test_a_bad_adapter_is_refused_before_a_folder_is_made(strain, adapter, status, cause):
    (strain.folder / "a.py").write_text(adapter)
    assert cause in strain.run("fuzz", "--target", "a.py", "--out", "out", status=status)[1]
    assert not (strain.folder / "out").exists()


def test_a_back_end_that_a_package_registers_is_a_target(strain):
    package = strain.folder / "site"
    (package / "mine-1.dist-info").mkdir(parents=True)
    (package / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "mine-1.dist-info/entry_points.txt").write_text(
        "[torch_dynamo_backends]\nnegating = mine:backend\n"
    )
    (package / "mine.py").write_text(
        "def backend(module, examples):\n    return lambda *x: [-y for y in module(*x)]\n"
    )
    strain.environment["PYTHONPATH"] = str(package)
    (strain.folder / "g.graph").write_text(graph("y = sin(x)"))
    assert strain.json("run", "g.graph", "--target", "negating", status=1)["kind"] == "value"


@pytest.mark.parametrize("target", ["iree", "onnxruntime", "tensorrt"])
def test_a_target_that_is_not_installed_names_the_command(strain, target):
    strain.environment["STRAIN_CACHE"] = str(strain.folder / "cache")
    assert f"./strain install {target}" in strain.run("fuzz", "--target", target, status=3)[1]
