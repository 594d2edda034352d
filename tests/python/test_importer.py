"""Scripts and archives as graphs."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from client import MAIN, parse
from strain_torch.errors import Refused
from strain_torch.language import source
from strain_torch.recorder.files import import_program
from strain_torch.worker.forks import Forks

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

SCRIPTS = Path(__file__).with_name("scripts")
PRELUDE = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"


@pytest.fixture
def imported(tmp_path):
    """Imports a file or a script's text in a fork, since scripts change global state."""
    import torch._dynamo.repro.after_aot  # noqa: F401

    def run(script):
        if isinstance(script, str):
            (tmp_path / "script.py").write_text(PRELUDE + script)
            script = tmp_path / "script.py"

        index = Forks(tmp_path).run_one(lambda: import_program([str(script)], False, tmp_path), 120)
        assert "status" not in index, index["log"]
        result = index.get("functions", [index])[0]
        if "refused" in result:
            raise Refused(result["refused"])
        return Path(result["graph"]).read_text()

    return run


def operators(text):
    return [statement.op for statement in parse(text).statements]


def test_composite_operators_stay_whole(imported, tmp_path):
    text = imported(SCRIPTS / "heap_overrun_attention.py")
    assert {"conv_transpose2d", "batch_norm", "linear", "softmax", "contiguous"} <= {
        *operators(text)
    }
    assert "options(backward=False)" in text and text.count("call(") == 3
    assert "norm_running_var = buffer(" in text and "up_bias = parameter(" in text
    content = (tmp_path / "0.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", content)
    header = json.loads(content[8 : 8 + size])
    assert header["up_weight"]["shape"] == [6, 8, 3, 3] and header["x"]["dtype"] == "F32"
    assert imported(SCRIPTS / "heap_overrun_attention.py") == text


def test_data_of_a_parameter_subclass(imported):
    text = imported(SCRIPTS / "parameter_data_guard.py")
    assert operators(text) == ["data", "linear"] * 4
    assert text.count("subclass=True") == 4 and "options(fullgraph=True)" in text


def test_scalars_stay_symbolic(imported):
    text = imported(SCRIPTS / "stale_float_clamp.py")
    assert "n = neg(bound)" in text and "clamp.default(x, n, bound)" in text
    assert parse(text).runs_backward(3) and text.rstrip().endswith(", 2.5)")


def test_sizes_stay_symbolic_inside_library_functions(imported):
    function = source.instantiate(parse(imported(SCRIPTS / "area_upsample_dynamic.py")), [], "cpu")
    assert function(torch.ones(1, 1, 3, 4))[0].shape == (1, 1, 6, 8)


def test_a_number_that_the_language_cannot_compute_becomes_an_argument(imported):
    text = imported("""
@torch.compile
def f(x):
    return x.view(x.shape[0] // 2, x.size(1) * 2) * float(x.shape[0]) ** 0.5
f(torch.ones(4, 3)); f(torch.ones(16, 3))""")
    assert "view.default(x, [n_1, 6])" in text and "def graph(x, number)" in text
    assert [line.rpartition(", ")[2] for line in text.splitlines()[-2:]] == ["2.0)", "4.0)"]


def test_layouts_aliases_and_nested_arguments(imported):
    text = imported("""
def f(pair, *, mask=None, name="a"):
    pair[0].mul_(2)
    return {"sum": pair[0] + pair[1]}
base = torch.arange(8, dtype=torch.int16)
f = torch.compile(f, options={"cpp.simdlen": 256})
f([base[:4:2], base[3:5]], mask=None, name="b")
f([base, base], name="b", mask=None)""")
    assert "options(cpp__simdlen=256)" in text
    assert (
        'call(i16([2], strides=[2], storage="s0", values=[0, 2]), '
        'i16([2], offset=3, storage="s0", values=[3, 4]), None)\n'
        "call(i16([8], values=[0, 1, 4, 3, 4, 5, 6, 7]), pair, None)"
    ) in text


def test_the_graph_computes_what_the_script_did(imported):
    body = """
def f(x, i):
    y = torch.ones(3, dtype=torch.float64) * torch.tensor([1, 2, 3])
    torch._dynamo.graph_break()
    with torch.no_grad():
        scale = x.abs().amax()
    a, b = x.split(1)
    z = x[:, i] / scale + y[:2] + x.argmax().item()
    return z.float(), torch.where(a > b, a, 0.5), torch.einsum("ij,kj->ik", x, x)
"""
    text = imported(
        body + "torch.compile(f)(torch.randn(2, 3, requires_grad=True), torch.tensor([2, 0]))"
    )
    assert {"graph_break", "tensor", "item"} <= {*operators(text)} and "with no_grad():" in text
    script = {"torch": torch}
    exec(body, script)
    x, i = torch.randn(2, 3, requires_grad=True), torch.tensor([1, 2])
    actual, expected = source.instantiate(parse(text), [], "cpu")(x, i), script["f"](x, i)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y[0].sum(), x) for y in (actual, expected)))


def test_no_grad_and_global_settings(imported):
    text = imported("""
torch._inductor.config.max_fusion_size = 3
torch._dynamo.config.capture_scalar_outputs = True
model = nn.Sequential(nn.Linear(2, 2), nn.Dropout())
model.compile(mode="reduce-overhead")
with torch.no_grad():
    model.eval()(torch.ones(2))""")
    assert parse(text).options == {
        "max_fusion_size": 3,
        "dynamo__capture_scalar_outputs": True,
        "mode": "reduce-overhead",
        "no_grad": True,
    }
    assert "grad=True)" not in text.partition("\n\n")[2] and "p0_weight = parameter(" in text


def test_export_and_its_archive(imported, tmp_path):
    class Model(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x).reshape(x.shape[0] * 2).to(torch.float16)

    shapes = [{0: torch.export.Dim.AUTO}]
    program = torch.export.export(Model(3, 2), (torch.randn(4, 3),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    text = imported(tmp_path / "model.pt2")
    assert operators(text) == ["linear", "size", "mul", "reshape", "to"] and "dynamic=True" in text

    text = imported("""
program = torch.export.export(nn.Linear(3, 2), (torch.ones(4, 3),))
program.run_decompositions().module()(torch.ones(4, 3))
torch.export.save(program, "never.pt2")""")
    assert operators(text) == ["linear"] and text.count("call(") == 2


def test_a_graph_that_inductor_dumped(imported, tmp_path):
    from torch._dynamo.repro.after_aot import save_graph_repro
    from torch.fx.experimental.proxy_tensor import make_fx

    def function(x):
        index = torch.ops.prims.iota(
            3, start=0, step=1, dtype=torch.int64, device=x.device, requires_grad=False
        )
        return (torch.ops.prims.convert_element_type(x, torch.float64) + index,)

    arguments = [torch.randn(2, 3)]
    with open(tmp_path / "fx_graph_runnable.py", "w") as file:
        save_graph_repro(file, make_fx(function)(*arguments), arguments, "inductor")
    text = imported(tmp_path / "fx_graph_runnable.py")
    actual = source.instantiate(parse(text), [], "cpu")(*arguments)
    torch.testing.assert_close(actual, function(*arguments))


FOREIGN_OPERATOR = """
torch.library.define("mine::twice", "(Tensor x) -> Tensor")
torch.library.impl("mine::twice", "cpu", lambda x: 2 * x)
torch.compile(lambda x: torch.ops.mine.twice(x))(torch.ones(1))"""


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("torch.compile(nn.Dropout1d())(torch.ones(9, 2))", "random operator feature_dropout"),
        ("torch.compile(torch.clone)(torch.ones(4, dtype=torch.uint16))", "uint16"),
        ("torch.compile(torch.neg)(torch.eye(2).to_sparse())", "sparse"),
        ("torch.compile(lambda x: x.tolist())(torch.ones(4))", "tolist"),
        (
            "f = torch.compile(lambda x: x.sin() if x > 0 else x.cos())\n"
            "f(torch.ones(1)); f(-torch.ones(1))",
            "call 2 runs cos.default where call 1 runs sin.default",
        ),
        (FOREIGN_OPERATOR, "mine.twice"),
        ("torch.compile(torch.sin)", "calls nothing"),
        ("x = 1\n1 / 0", "fails at line 5: ZeroDivisionError"),
        ("def f(:", "SyntaxError"),
        ("raise SystemExit(4)", "exits with 4"),
    ],
)
def test_what_cannot_be_imported_is_named(imported, script, cause):
    with pytest.raises(Refused, match=cause):
        imported(script)


def test_exit_statuses(tmp_path):
    def run(script, **environment):
        command = [sys.executable, MAIN, "import", script, "-o", tmp_path]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)

    assert run(SCRIPTS / "stale_float_clamp.py").returncode == 0
    (tmp_path / "model.pt2").write_text("not an archive")
    assert run(tmp_path / "model.pt2").returncode == 0
    assert "cannot load it" in json.loads((tmp_path / "index.json").read_text())["refused"]
    (tmp_path / "torch.py").write_text("raise ImportError('half installed')")
    broken = run(SCRIPTS / "stale_float_clamp.py", PYTHONPATH=str(tmp_path))
    assert broken.returncode == 3 and "half installed" in broken.stderr


def test_autocast_can_be_left_within_the_function(imported):
    text = imported(
        "def f(x):\n"
        "    with torch.autocast('cpu', enabled=False):\n"
        "        y = x @ x\n"
        "    return y.sin() @ x\n"
        "with torch.autocast('cpu'):\n"
        "    torch.compile(f)(torch.ones(2, 2))\n"
    )
    assert operators(text) == ["matmul", "sin", "matmul"] and "options(autocast=bf16)" in text
    assert [len(one.contexts) for one in parse(text).statements] == [1, 0, 0]


def test_an_option_that_is_a_dictionary_becomes_pairs(imported):
    text = imported(
        "options = {'post_grad_fusion_options': {'batch_linear_post_grad': {}}}\n"
        "torch.compile(torch.sin, options=options)(torch.ones(2))\n"
    )
    assert 'post_grad_fusion_options=[["batch_linear_post_grad", []]]' in text
