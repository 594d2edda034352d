from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]


def assert_agrees(strain, graph):
    result = strain.json("run", graph, "--target", "cpu")
    assert result["verdict"] == "agree"
    assert result["judged"] > 0.8 * result["elements"]


@pytest.mark.parametrize("model", ["resnet18", "llama_decoder"])
def test_an_imported_model_agrees_on_our_compiler(strain, model):
    strain.run("import", TESTS / f"models/{model}.py", "-o", "model.graph")
    assert_agrees(strain, "model.graph")


@pytest.mark.parametrize("case", ["heap_overrun_attention", "heap_overrun_encoder_layer"])
def test_a_model_that_breaks_inductor_agrees_on_our_compiler(strain, corpus, case):
    assert_agrees(strain, corpus / f"pytorch/{case}.graph")
