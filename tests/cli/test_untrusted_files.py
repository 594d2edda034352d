"""Graph files as people save them, and as nobody should."""

import pytest

PLAIN = """def graph(x, y):
    a = add(x, y, alpha=2)
    b = to(a, f64, memory_format="preserve_format")
    c, d = chunk(b, 2)
    return c, d

call(f32([4, 6], strides=[1, 4]), f32([6]))
"""

SAVED_OTHERWISE = {
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "tabs": PLAIN.replace("    ", "\t").replace(", ", ",\t"),
    "commas": PLAIN.replace(")", ",)").replace("]", ",]").replace("c, d\n", "c, d,\n"),
    "wrapped": PLAIN.replace("(", "(\n  ").replace(" = ", " = \\\n"),
    "formatted": PLAIN.replace("c, d = chunk(b, 2)", "(\n c,\n d,\n) = (\n chunk(b, 2)\n)"),
    "comments": PLAIN.replace("\n", "  # é 日本語 العربية ' (\n"),
    "quotes": PLAIN.replace('"', "'"),
    "dtypes": PLAIN.replace("f32", "torch.float32").replace("f64", "torch.double"),
    "formats": PLAIN.replace('"preserve_format"', "torch.preserve_format"),
    "aten": PLAIN.replace("add(", "aten.add.Tensor(").replace("chunk", "torch.ops.aten.chunk"),
}


def graph(*statements, call="f32([4])"):
    return "def graph(x):\n" + "".join(f"    {s}\n" for s in statements) + f"call({call})\n"


def test_every_way_of_saving_gives_the_same_verdict(strain):
    for name, text in {"plain": PLAIN, **SAVED_OTHERWISE}.items():
        strain.write(f"my cases/{name} 1.graph", text)
    cases = strain.json("replay", "my cases", "--target", "interp")["cases"]
    assert [(case["verdict"], case["judged"]) for case in cases] == [
        ("agree", cases[0]["judged"])
    ] * (len(SAVED_OTHERWISE) + 1)


REFUSALS = {
    "did you mean 'softmax'?": graph("y = sofmtax(x, 0)"),
    "did you mean 'relu'?": graph("y = ReLU(x)"),
    "torch.complex32 is not": graph("y = to(x, torch.complex32)"),
    "byte-order mark": PLAIN.encode("utf-16-le"),
    "outside the graph": graph('y = from_file("written", True, 4)'),
    "ATen has no operator 'save'": graph('save(x, "written")'),
    "the graph's own folder": 'recordings("../g.safetensors")\n' + PLAIN,
    "out of bounds for storage": graph("y = as_strided(x, [9], [1000])"),
    "outside its storage": graph("y = _reshape_alias_copy(x, [4], [1000])"),
    "out of bounds for dimension": graph("i = tensor([99], i64)", "y = _unsafe_index(x, [i])"),
    "'indices' must lie in [0, 3]": graph(
        "i = full([1, 2, 2], 99, dtype=i64)",
        "y = max_pool2d_with_indices_backward(x, x, 1, 1, 0, 1, False, i)",
        call="f32([1, 2, 2])",
    ),
    "each of 9 channels": graph(
        "w = ones([1])",
        "native_batch_norm(x, w, w, w, w, False, 0.1, 0.1)",
        call="f32([2, 9])",
    ),
    "shape of the windows": graph("y = unfold_backward(x, [5, 5], 1, 3, 1)"),
    "'random_samples' must lie in": graph(
        "s = full([1, 1, 2], 99.0)",
        "y, i = fractional_max_pool2d(x, [2, 2], [3, 3], s)",
        call="f32([1, 1, 6, 6])",
    ),
    "that of the gradient": graph("y = _softmax_backward_data(x, x, 0, i16)"),
    "unsafe=True": graph(
        "n = tensor([999], i64)", 'y = segment_reduce(x, "sum", lengths=n, unsafe=True)'
    ),
    "memory outside its tensors": graph("y = fbgemm_linear_fp16_weight(x, x, x)"),
    "a tensor would take more than 2 GiB": graph("y = zeros([100000, 100000])"),
    "expand: a tensor would take more": graph("y = expand(x, [1000000000, 4])"),
    "the inputs take more than 8 GiB": graph(call="f32([100000, 100000])"),
    "nest more than 32": graph("y = view(x, " + "[" * 100_000),
    "more than 50000 operators": graph(*["sin(x)"] * 60_000),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(strain, cause):
    strain.write("g.graph", REFUSALS[cause])
    assert cause in strain.run("run", "g.graph", "--target", "interp", status=2)[1]
    assert not (strain.folder / "written").exists()


def test_a_file_without_end_is_refused(strain):
    assert "more than 64 MiB" in strain.run("run", "/dev/zero", status=2)[1]


def test_an_operator_that_trusts_its_sizes_reads_no_other_memory(strain):
    text = graph(
        "g = ones([1, 1])",
        "y, _ = _weight_norm_interface(x, g, 0)",
        "return y",
        call="f32([9000, 2])",
    )
    result = strain.json("run", strain.write("g.graph", text), "--target", "interp", status=4)
    assert result["reason"] == "the reference, eager LibTorch, stopped: signal SIGSEGV"


def test_an_option_cannot_name_a_path_or_a_program(strain):
    text = f'options(trace__enabled=True, trace__debug_dir="{strain.folder}/written")\n' + PLAIN
    strain.write("g.graph", text)
    assert "outside the graph" in strain.run("run", "g.graph", "--target", "inductor", status=2)[1]
    assert not (strain.folder / "written").exists()
