"""The worker, driven through its protocol."""

import shlex
import subprocess
import sys

import pytest
import torch

import examples
from client import Client, agrees, make_test, values_of
from strain_torch.setup import environment

ADD = "def graph(x, n):\n    y = add.Tensor(x, n)\n    return y"


def needs_avx512(inductor):
    if inductor.ask("hello")["facts"]["isa"] != "avx512":
        pytest.skip("this bug depends on the vector width")


def test_hello_says_what_is_tested(inductor):
    hello = inductor.ask("hello")
    assert hello["protocol"] == 1 and hello["release"] == torch.__version__.partition("+")[0]
    capability = torch.backends.cpu.get_cpu_capability().lower()
    assert hello["facts"]["isa"] == capability.replace("default", "scalar")
    assert "g++" in hello["facts"]["compiler"]


@pytest.mark.parametrize("target", ["inductor", "aot_eager", "export"])
def test_the_canary_fails_only_when_sabotaged(request, target):
    client = request.getfixturevalue(target)
    function = client.ask("canary")["test"].partition("call(")[0]
    test = make_test(function, [torch.randn(37)])
    assert not agrees(client.run(test, sabotage=True)[0])
    assert agrees(client.run(test)[0])


def test_a_batch_gives_what_plain_runs_give(inductor):
    tests = [examples.healthy(), examples.compiler_error(), examples.wrong_dtype()]
    batch, plain = inductor.run(*tests), inductor.run(*tests, plain=True)
    for outcome in batch + plain:
        outcome.pop("log", None)
    assert batch == plain
    assert agrees(batch[0]) and not agrees(batch[2])
    assert batch[1]["message"] == "IndexError in repl: tuple index out of range"


def test_the_first_stages_show_a_wrong_decomposition(inductor):
    huber = "def graph(x, t):\n    y = huber_loss.default(x, t)\n    return y"
    alike = make_test(huber, [torch.randn(5), torch.randn(5)])
    wider = make_test(huber, [torch.randn(5, dtype=torch.bfloat16), torch.randn(5)])
    assert inductor.ask("hello")["depths"] == ["operators", "passes"]
    for depth in ("operators", "passes"):
        assert list(map(agrees, inductor.run(alike, wider, depth=depth))) == [True, False]


def test_the_passes_alone_show_a_write_that_overtakes_a_read(inductor):
    text = """def graph(x, out):
    y = pow.Tensor_Scalar(x, {})
    z = add_.Tensor(x, 1)
    w = copy_.default(out, y)
    return w"""
    tests = [make_test(text.format(n), [torch.randn(5), torch.randn(5)]) for n in (2, 1, 3)]
    assert list(map(agrees, inductor.run(*tests, depth="passes"))) == [True, False, True]


def test_an_overrun_does_not_touch_its_neighbours(inductor):
    needs_avx512(inductor)
    before, overrun, after = inductor.run(
        examples.healthy(3), examples.overrun(), examples.healthy(4)
    )
    assert (overrun["status"], overrun["message"]) == ("memory", "write past the end of a buffer")
    assert agrees(before) and agrees(after)


def test_the_sanitizer_names_the_line(inductor):
    needs_avx512(inductor)
    healthy, overrun = inductor.run(examples.healthy(), examples.overrun(), sanitize=True)
    assert agrees(healthy)
    assert overrun["status"] == "memory" and "AddressSanitizer" in overrun["log"]
    assert "out_ptr" in overrun["notes"]["line"]


def test_sanitize_needs_the_sanitizer(tmp_path):
    compiler = tmp_path / "g++"
    real = shlex.quote(environment.require_compiler())
    compiler.write_text(
        f'#!/bin/sh\ncase $1 in -print-file-name=*) exit ;; esac\nexec {real} "$@"\n'
    )
    compiler.chmod(0o755)
    with Client("inductor", "--sanitize", CXX=str(compiler)) as client:
        assert "needs libasan.so" in client.ask("hello")["broken"]


def test_a_kernel_that_does_not_compile_fails_alone(inductor):
    head = 'options(cpp__inject_relu_bug_TESTING_ONLY="compile_error")'
    relu = "def graph(x):\n    y = relu.default(x)\n    return y"
    broken, healthy = inductor.run(
        make_test(relu, [torch.randn(5)], head=head), examples.healthy(5)
    )
    assert broken["status"] == "error" and broken["message"].startswith("CppCompileError")
    assert agrees(healthy)


def test_bugs_of_the_caches_show_in_a_batch(inductor):
    assert not agrees(inductor.run(examples.stale_scalar())[0])


def test_parameters_persist_and_gradients_do_not(inductor):
    head = "w = parameter(f32([2], grad=True), subclass=True)\ncount = buffer(i64([]))"
    text = """def graph(x):
    add_.Tensor(count, 1)
    graph_break()
    y = mul.Tensor(x, w)
    return y"""
    parameters = [torch.ones(2), torch.tensor(5)]
    calls = [torch.ones(2)], [torch.ones(2, requires_grad=True)]
    (outcome,) = inductor.run(make_test(text, *calls, head=head, parameters=parameters))
    assert agrees(outcome)
    first, second = outcome["calls"]
    assert values_of(second, "inputs")[1] == 7
    assert values_of(first, "gradients")[1:] == [None, None]
    assert values_of(second, "gradients")[0].tolist() == [(5 - 11.5) / 8, (12 - 11.5) / 8]


def test_results_name_the_storage_that_they_share(aot_eager):
    text = """def graph(x):
    row = select.int(x, 0, 1)
    fresh = neg.default(x)
    view = t.default(fresh)
    n = size(x, 1)
    return row, fresh, view, n"""
    (outcome,) = aot_eager.run(make_test(text, [torch.randn(2, 3)]))
    *outputs, n = outcome["calls"][0]["outputs"]
    assert [(o["storage"], o["offset"]) for o in outputs] == [(0, 3), (1, 0), (1, 0)] and n == 3


def test_what_was_not_compiled_is_unsupported(aot_eager):
    x = torch.ones(2)
    broken = "def graph(x):\n    y = neg.default(x)\n    graph_break()\n    return y"
    windows = "def graph(x):\n    t = unfold.default(x, 0, 2, 1)\n    add_.Tensor(t, 1)"
    outcomes = aot_eager.run(
        make_test(ADD, *([x, n] for n in range(2, 12)), head="options(dynamic=False)"),
        make_test("def graph(x):\n    return x", [x]),
        make_test(broken, [x], head="options(fullgraph=True)"),
        make_test(ADD, [x, torch.ones(3)]),
        make_test(windows, [x]),
    )
    assert {outcome["status"] for outcome in outcomes} == {"unsupported"}
    assert [outcome["message"] for outcome in outcomes] == [
        "a call ran no compiled code",
        "a call ran no compiled code",
        "Dynamo cannot capture the whole graph",
        "eager of this release raises",
        "functionalization bans this write",
    ]


@pytest.mark.parametrize("option", ['mode="fastest"', 'dynamic="yes"', 'max_fusion_size="big"'])
def test_a_bad_option_is_refused(inductor, option):
    test = make_test(ADD, [torch.ones(2), 1], head=f"options({option}, opt_level=2)")
    assert option.partition("=")[0] in inductor.ask("run", tests=[test])["refused"]


def test_attention_view_fails_only_with_math_attention(export):
    default, math = export.run(
        examples.attention_view(), examples.attention_view('options(attention="math")')
    )
    assert agrees(default)
    assert math["status"] == "error" and "view" in math["message"]


def test_export_follows_calls_that_change(export):
    calls = [torch.ones(2), 1], [torch.ones(5), 2.5]
    assert agrees(export.run(make_test(ADD, *calls, head="options(dynamic=True)"))[0])


def first_failing(client, test):
    notes = {}
    for number in range(20):
        variants = client.ask("blame", test=test, variant=number, known=list(notes))["variants"]
        if not variants:
            return notes
        (variant,) = variants
        assert ("outcome" in variant) == (variant["note"] not in notes)
        outcome = variant.get("outcome")
        if outcome and (outcome["status"] == "error" or not agrees(outcome)):
            notes[variant["note"]] = variant["value"]
    raise AssertionError("the variants never end")


def test_blame(inductor):
    needs_avx512(inductor)
    assert first_failing(inductor, examples.wrong_value()) == {
        "stage": "inductor lowering",
        "code": "vector",
    }
    assert first_failing(inductor, examples.compiler_error()) == {
        "stage": "inductor passes",
        "code": "scalar",
    }


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["aot_eager", "--device", "cuda"], {"CUDA_VISIBLE_DEVICES": ""}, "needs a GPU"),
        (["inductor"], {"CXX": "/no/such/compiler"}, "CXX names /no/such/compiler"),
    ],
)
def test_a_broken_installation_says_why(arguments, variables, cause):
    with Client(*arguments, **variables) as client:
        assert cause in client.ask("hello")["broken"]


def test_a_python_without_torch_is_broken(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    with Client("export", python=tmp_path / "bin/python") as client:
        assert "cannot import torch" in client.ask("hello")["broken"]
