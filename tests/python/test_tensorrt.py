"""Our side of Torch-TensorRT, against a stand-in: the real one needs a GPU."""

import importlib.metadata
import sys
import types

import pytest
import torch

from client import agrees, make_test
from strain_torch.backends.base import Variant
from strain_torch.backends.tensorrt import TensorRt
from strain_torch.language import graph
from strain_torch.observation.observe import observe
from strain_torch.reproducer.script import Style, script_text
from strain_torch.setup import gpu

FUNCTION = "def graph(x, n):\n    y = add.Tensor(x, n)\n    return y"


class Partitioned(torch.nn.Module):
    def __init__(self, part, model):
        super().__init__()
        self.add_module(part, model)

    def forward(self, *tensors):
        return next(self.children())(*tensors)[0]


@pytest.fixture
def stand_in(monkeypatch):
    module = types.SimpleNamespace(part="_run_on_acc_0", requests=[])

    def compile_model(program, **keywords):
        module.requests.append(keywords)
        return Partitioned(module.part, program.module())

    module.compile = compile_model
    monkeypatch.setitem(sys.modules, "torch_tensorrt", module)
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "2.14.0")
    return module


def two_calls(first=3):
    calls = [torch.randn(first), 2], [torch.randn(4), 2]
    return graph.Test.from_json(make_test(FUNCTION, *calls))


def outcome_of(test, folder):
    return observe(test, TensorRt("cpu", folder), Variant(), None)


def test_each_form_of_call_is_compiled_without_tf32_and_down_to_one_operator(stand_in, tmp_path):
    assert agrees(outcome_of(two_calls(), tmp_path))
    assert [request["arg_inputs"][0].shape for request in stand_in.requests] == [(3,), (4,)]
    wanted = {"ir": "dynamo", "disable_tf32": True, "min_block_size": 1}
    assert wanted.items() <= stand_in.requests[0].items()


def test_eager_on_a_gpu_is_kept_from_tf32():
    gpu.use_full_precision()
    assert not torch.backends.cudnn.allow_tf32
    assert not torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction


def test_a_graph_that_fell_back_wholly_is_not_tested(stand_in, tmp_path):
    stand_in.part = "_run_on_gpu_0"
    outcome = outcome_of(two_calls(), tmp_path)
    assert (outcome["status"], outcome["message"]) == (
        "unsupported",
        "the whole graph fell back to PyTorch",
    )


def test_an_empty_input_is_declined(stand_in, tmp_path):
    assert outcome_of(two_calls(first=0), tmp_path)["status"] == "unsupported"
    assert not stand_in.requests


def test_the_reproducer_compiles_with_the_same_settings(stand_in, tmp_path):
    outcome_of(two_calls(), tmp_path)
    exec(script_text(two_calls(), TensorRt("cpu", tmp_path), None, Style(True, False)), {})
    settings = [{**request, "arg_inputs": None} for request in stand_in.requests]
    assert settings == [settings[0]] * 4
