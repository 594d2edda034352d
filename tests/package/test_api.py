"""check, reduce and fuzz. tests/cli/test_package.py runs this."""

import ctypes

import pytest
import torch

import strain


def loses_abs(graph, examples):
    for node in graph.graph.nodes:
        if "abs" in str(node.target):
            node.replace_all_uses_with(node.args[0])
    graph.recompile()
    return graph.forward


def model(x):
    return (x.sin().mul_(2).abs() + x.cos()).sum(0)


def test_a_right_module_agrees_with_its_gradients_and_is_left_alone():
    torch.ones(1000, 1000).sum()  # Starts OpenMP's threads, which a fork then lacks.
    module = torch.nn.Sequential(torch.nn.Linear(300, 300), torch.nn.BatchNorm1d(300))
    result = strain.check(module, torch.randn(300, 300), backend="aot_eager", backward=True)
    assert result, result
    assert module[0].weight.grad is None and module[1].num_batches_tracked == 0


def test_a_finding_is_reduced_to_its_operator(tmp_path):
    x = torch.linspace(-3, 3, 12).view(3, 4)
    result = strain.reduce(model, x, backend=loses_abs, out=tmp_path / "small.graph")
    assert not result and result.kind == "value"
    assert "abs" in result.graph.read_text() and "sin" not in result.graph.read_text()
    assert "abs" in result._repr_html_()


def test_a_crash_is_a_finding():
    result = strain.check(model, torch.ones(3), backend=lambda *_: lambda *_: ctypes.string_at(8))
    assert result.kind == "crash"


def test_what_was_not_checked_is_false():
    result = strain.check(model, "no tensor", backend="eager")
    assert not result and "AttributeError" in result.text
    with pytest.raises(strain.StrainError, match="compiled already"):
        strain.check(torch.compile(model), torch.ones(3))


def test_a_function_is_fuzzed_as_a_back_end(tmp_path):
    def refuses_sums(graph, examples):
        assert "sum" not in graph.code, "no sums"
        return graph.forward

    flags = {"only": ["sum", "f32"], "without": ["spellings"], "count": 2, "seed": 1, "jobs": 1}
    campaign = strain.fuzz(refuses_sums, out=tmp_path / "campaign", **flags)
    assert not campaign and {finding.kind for finding in campaign.findings} == {"error"}
    assert "no sums" in repr(campaign)
    with pytest.raises(strain.StrainError, match="no dtype"):
        strain.fuzz("aot_eager", only="addd", out=tmp_path / "other")
