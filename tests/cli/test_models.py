from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]


def assert_agrees(strain, graph):
    result = strain.json("run", graph, "--target", "cpu")
    assert result["verdict"] == "agree"
    assert result["judged"] > 0.95 * result["elements"]


@pytest.mark.parametrize("model", ["resnet18", "llama_decoder"])
def test_an_imported_model_agrees_on_our_compiler(strain, model):
    strain.run("import", TESTS / f"models/{model}.py", "-o", "model.graph", "--unchecked")
    assert_agrees(strain, "model.graph")


@pytest.mark.parametrize("case", ["heap_overrun_attention", "heap_overrun_encoder_layer"])
def test_a_model_that_breaks_inductor_agrees_on_our_compiler(strain, corpus, case):
    assert_agrees(strain, corpus / f"pytorch/{case}.graph")


def plant(strain, model, kind, variable, command="run", *flags, status=1, **variables):
    strain.environment.update(variables, PLANT=f"{kind} {variable}")
    if not (strain.folder / "model.graph").exists():
        strain.run("import", TESTS / f"models/{model}.py", "-o", "model.graph", "--unchecked")
    target = TESTS / "models/planting.py"
    return strain.json(command, "model.graph", "--target", target, *flags, status=status)


def test_errors_in_one_layer_of_a_bf16_model_are_named(strain):
    strain.environment["DTYPE"] = "bfloat16"
    honest = plant(strain, "encoder", "row", "nothing", status=0)
    assert honest["judged"] > 0.95 * honest["elements"]
    for kind, variable, module in [
        ("row", "scaled_dot_product_attention_1", "1"),
        ("scale", "scaled_dot_product_attention_2", "2"),
        ("epsilon", "layer_norm_3", "1.second_norm"),
    ]:
        source = plant(strain, "encoder", kind, variable, "run", "--html", "page.html")["source"]
        assert (source["module"], source["results"]) == (module, [variable])
    line = (TESTS / "models/encoder.py").read_text().splitlines()[source["line"] - 1]
    assert source["file"].endswith("encoder.py") and "self.second_norm(" in line
    assert "1.second_norm" in (strain.folder / "page.html").read_text()


def test_a_model_reduces_to_its_wrong_operator_and_keeps_its_source(strain):
    result = plant(strain, "encoder", "tanh", "gelu_2", "reduce", "-o", "small.graph")
    assert result["operators"] == 1
    assert "encoder.py:24 in 2.act" in (strain.folder / "small.graph").read_text()


def test_a_wrong_gradient_in_one_layer_is_named(strain):
    result = plant(strain, "encoder", "gradient", "gelu_1", DTYPE="bfloat16", BACKWARD="1")
    assert (result["kind"], result["source"]["module"]) == ("gradient", "1.act")


def test_a_convolution_padded_on_the_wrong_side_is_named(strain):
    assert plant(strain, "resnet18", "side", "conv2d_3")["source"]["module"] == "4.first.0"
