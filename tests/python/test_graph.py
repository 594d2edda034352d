"""Generating a function from a graph's structure."""

import io

import pytest
import torch

from client import parse
from strain_torch.errors import MemoryFault, Refused, Unsupported
from strain_torch.language import source, tensors
from strain_torch.protocol import Channel, ProtocolError


def function_of(text):
    return source.instantiate(parse(text), [], "cpu")


def test_built_ins_and_literals():
    function = function_of("""def graph(x, n):
    rows = size(x, 0)
    total = sub(rows, -1)
    half = floordiv(total, n)
    c = tensor([-inf, nan], f64)
    f = full.default([half], -2.5, dtype=f16, layout="strided", device="cpu")
    only = chunk.default(x, 1)
    _, order = sort.default(x)
    d = data(x)
    return c, f, only, order, d""")
    x = torch.tensor([3.0, 1.0, 2.0])
    c, f, only, order, d = function(x, 2)
    assert c[0] == -torch.inf and c[1].isnan() and c.dtype == torch.float64
    assert f.tolist() == [-2.5, -2.5] and f.dtype == torch.float16
    assert torch.equal(only, x) and order.tolist() == [1, 2, 0] and d.data_ptr() == x.data_ptr()


def test_strings_become_what_the_schema_wants():
    function = function_of("""def graph(x):
    y = clone.default(x, memory_format="channels_last")
    z = gelu.default(y, approximate="tanh")
    return z""")
    assert function(torch.randn(2, 3, 4, 5))[0].is_contiguous(memory_format=torch.channels_last)


def test_out_form_writes_to_its_argument():
    function = function_of("def graph(x, o):\n    add.out(x, x, out=o)\n    return")
    out = torch.zeros(2)
    assert function(torch.ones(2), out) == ()
    assert out.tolist() == [2, 2]


def test_any_name_may_be_a_variable():
    function = function_of("""def graph(lambda, torch, self, __x):
    in = add.Tensor(lambda, torch)
    in_ = add.Tensor(in, self)
    x = add.Tensor(in_, __x)
    return x""")
    assert function(*torch.tensor([1, 2, 4, 8]))[0] == 15


def test_a_string_stays_a_string():
    parsed = parse(
        "def graph(x):\n    y = gelu.default(x, approximate=\"'); print('hi\")\n    return y"
    )
    assert repr("'); print('hi") in source.function_source(parsed, "cpu", as_method=False)


@pytest.mark.parametrize("call", ["print(x)", "math.system(x)", "python.eval(x)"])
def test_no_other_function_is_called(call):
    with pytest.raises(Refused):
        function_of(f"def graph(x):\n    y = {call}")


@pytest.mark.parametrize("call", ["no_such.default(x)", "relu.no_such(x)", "relu.default(x, k=1)"])
def test_what_a_release_lacks_is_unsupported(call):
    with pytest.raises(Unsupported):
        function_of(f"def graph(x):\n    y = {call}\n    return y")


def test_shared_storage_gives_views_of_one_base():
    view = {"dtype": "i8", "shape": [2], "strides": [1], "offset": 0, "storage": 0}
    values = [view, {**view, "offset": 1}, {"same": 0}, {"float": "-inf"}, None]
    frame = tensors.load_frame({"storages": [b"\1\2\3"], "values": values}, [False] * 5, "cpu")
    a, b, again, number, nothing = frame.values
    assert (a.tolist(), b.tolist(), number, nothing) == ([1, 2], [2, 3], -torch.inf, None)
    assert again is a and a._base is b._base is not None


def test_a_view_outside_its_storage_is_a_memory_fault():
    tensor = torch.zeros(8)
    tensor.untyped_storage().resize_(16)
    with pytest.raises(MemoryFault, match="need 32 bytes, and it has 16"):
        tensors.ResultWriter().describe(tensor)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_short_values_are_exact(dtype):
    exact = torch.cat([torch.randn(200) * 100, torch.tensor([0.1, -0.0, torch.inf])]).to(dtype)
    data = tensors.bytes_of(exact.untyped_storage())
    again = torch.tensor(tensors.short_values(data, dtype), dtype=dtype)
    assert tensors.bytes_of(again.untyped_storage()) == data


def test_frames_round_trip():
    message = {"a": {"storages": [b"xy", b""]}, "b": [{"storages": [b"\0"]}], "text": "é"}
    wire = io.BytesIO()
    Channel(io.BytesIO(), wire).send(message)
    channel = Channel(io.BytesIO(wire.getvalue()), io.BytesIO())
    assert channel.receive() == message
    assert channel.receive() is None
    for damaged in (wire.getvalue()[:-1], b"STR2" + wire.getvalue()[4:]):
        with pytest.raises(ProtocolError):
            Channel(io.BytesIO(damaged), io.BytesIO()).receive()
