"""Standalone scripts and draft reports."""

import pytest
import torch

import examples
from client import make_test
from strain_torch.language import graph
from strain_torch.reproducer.function import function_text


def spelled(statements, **inputs):
    text = "\n    ".join([f"def graph({', '.join(inputs)}):", *statements.split("; ")])
    test = graph.Test.from_json(make_test(text, list(inputs.values())))
    return "; ".join(function_text(test, "cpu", everyday=True).body)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (
            "t = transpose.int(x, 1, 2); y = sum.dim_IntList(t, [0]); return y",
            "return x.transpose(1, 2).sum(0)",
        ),
        ("a = add.Tensor(x, 1); y = mul.Tensor(a, x); return y", "return (x + 1) * x"),
        ("y = add.Tensor(x, x, alpha=2); return y", "return x.add(x, alpha=2)"),
        ("y = mean.dim(x, [-1], True); return y", "return x.mean(-1, keepdim=True)"),
        ("s = slice.Tensor(x, 1, 1, 3); fill_.Scalar(s, 7); return", "x[:, 1:3].fill_(7)"),
        ("y = select.int(x, -1, 0); return y", "return x[..., 0]"),
        ("y = gelu.default(x); return y, x", "return F.gelu(x), x"),
        ("y = cat.default([x, x], 1); return y", "return torch.cat([x, x], 1)"),
        ("v, i = sort.default(x, 0); return i", "v, i = x.sort(0); return i"),
        (
            "y = upsample_nearest1d.vec(x, [8], None); return y",
            "return F.interpolate(x, size=[8], mode='nearest')",
        ),
        ("y = alias.default(x); return y", "return torch.ops.aten.alias.default(x)"),
        # A read must stay before the write that follows it.
        ("y = neg.default(x); zero_.default(x); return y", "y = x.neg(); x.zero_(); return y"),
    ],
)
def test_everyday_spelling(statements, expected):
    assert spelled(statements, x=torch.randn(2, 4, 3)) == expected


def reproduce(client, test, kind, **fields):
    finding = {"kind": kind, "title": kind, "detail": "", "notes": {}, **fields} if kind else None
    reply = client.ask("reproducer", test=test, format="python", finding=finding, check=True)
    assert "files" in reply, reply
    return reply


@pytest.mark.parametrize(
    ("kind", "example", "symptom"),
    [
        ("dtype", examples.wrong_dtype, "dtype"),
        ("stride", examples.wrong_stride, "compiled [[4, 1]], eager [[1, 3]]"),
        ("alias", examples.wrong_alias, "compiled [(0, 0), (0, 0)]"),
        ("mutation", examples.wrong_mutation, "not close"),
        ("gradient", examples.stale_scalar, "not close"),
        ("error", examples.compiler_error, "tuple index out of range"),
        ("memory", examples.overrun, "AssertionError: a kernel wrote outside its buffer"),
    ],
)
def test_a_finding_fails_by_itself(inductor, kind, example, symptom):
    if kind == "memory" and inductor.ask("hello")["facts"]["isa"] != "avx512":
        pytest.skip("this bug depends on the vector width")
    reply = reproduce(inductor, example(), kind)
    assert reply["fails"]
    assert symptom in reply["files"]["report.md"].partition("the script fails:")[2]
    assert "strain" not in reply["files"][reply["main"]].lower()


def test_export_reproducer(export):
    assert reproduce(export, examples.attention_view('options(attention="math")'), "error")["fails"]
    assert not reproduce(export, examples.attention_view("options(dynamic=True)"), None)["fails"]


def test_a_healthy_graph_passes_every_check(aot_eager):
    head = "w = parameter(f16([300], grad=True), subclass=True)\nsteps = buffer(i64([]))"
    text = """def graph(args, call, n):
    add_.Tensor(steps, 1)
    s = sum.default(w)
    y = addcmul.default(s, args, call, value=n)
    return y, args"""
    base = torch.randn(9)
    parameters = [torch.randn(300).half(), torch.tensor(0)]
    calls = [base[:5], base[3:8], 2], [torch.randn(2, 3).t().requires_grad_(), torch.ones(2), 0.5]
    reply = reproduce(aot_eager, make_test(text, *calls, head=head, parameters=parameters), None)
    assert not reply["fails"] and list(reply["files"]) == [reply["main"]]
    script = {}
    exec(reply["files"][reply["main"]].partition("eager_model = ")[0], script)
    (a, b, n), (transposed, _, _) = script["make_calls"]()
    assert torch.equal(a, base[:5]) and b.data_ptr() - a.data_ptr() == 12 and n == 2
    assert transposed.stride() == (1, 3) and transposed.requires_grad
    assert torch.equal(script["Model"]().w, parameters[0])


def test_a_finding_s_text_stays_text(aot_eager):
    title = 'x"""\nraise SystemExit(1) <b>'
    reply = reproduce(aot_eager, examples.healthy(), "value", title=title, detail="```\n# a")
    report = reply["files"]["report.md"]
    assert not reply["fails"] and "not ready to file" in report
    assert report.splitlines()[0].endswith(r"\<b\>") and "````\n```\n# a\n````" in report


def test_the_report_names_the_first_failing_back_end(aot_eager):
    reply = reproduce(aot_eager, examples.healthy(), "value", notes={"stage": "dynamo"})
    report = reply["files"]["report.md"]
    assert "**eager**" in report and "float64" in report and torch.__version__ in report
