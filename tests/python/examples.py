"""Tests that several files share. The failing ones are bugs of the bundled PyTorch release."""

import torch

from client import make_test


def healthy(factor=2):
    text = f"""def graph(x):
    t = transpose.int(x, 1, 2)
    m = mul.Tensor(t, {factor})
    y = sum.dim_IntList(m, [0])
    return y"""
    return make_test(text, [torch.randn(2, 3, 19)])


def wrong_dtype():
    x = torch.tensor([[0, 0, 2], [0, 0, 0]], dtype=torch.uint8)
    return make_test("def graph(x):\n    y = any.dim(x, 1)\n    return y", [x])


def wrong_value():
    x = torch.arange(3, 40, dtype=torch.int8)
    return make_test("def graph(x):\n    y = min.default(x)\n    return y", [x])


def wrong_stride():
    text = "def graph(a, b):\n    y = copysign.Tensor(a, b)\n    return y"
    return make_test(text, [torch.randn(4, 3).t(), torch.randn(3, 4)])


def wrong_alias():
    return make_test("def graph(x):\n    y = mul.Tensor(x, 1.0)\n    return y", [torch.randn(3, 5)])


def wrong_mutation():
    text = """def graph(dst, src):
    whole = alias.default(src)
    copy_.default(dst, whole)
    add_.Tensor(src, 2)
    return src"""
    return make_test(text, [torch.zeros(2, 5), torch.randn(2, 5)])


def stale_scalar():
    text = """def graph(x, bound):
    a = clamp.default(x, None, bound)
    low = neg(bound)
    b = clamp.default(x, low, bound)
    y = mul.Tensor(a, b)
    return y"""
    x = (torch.randn(4, 8) * 5).requires_grad_()
    return make_test(text, *([x, bound] for bound in (0.5, 1.5, 4.0, 2.5)))


def compiler_error():
    text = """def graph():
    c = full.default([], 2.0)
    y = cumsum.default(c, 0)
    return y"""
    return make_test(text, [])


def overrun():
    text = """def graph(x):
    half = mul.Tensor(x, 0.5)
    scaled = mul.Tensor(x, 0.7071067811865476)
    e = erf.default(scaled)
    gate = add.Tensor(e, 1)
    g = mul.Tensor(half, gate)
    p = permute.default(g, [3, 2, 1, 0])
    right = pad.default(p, [0, 0, 0, 58], "constant", 0.5)
    left = pad.default(g, [0, 0, 0, 0, 0, 58], "constant", 0.5)
    y = matmul.default(left, right)
    return y"""
    return make_test(text, [torch.randn(1, 66, 66, 8).permute(0, 3, 1, 2)])


def attention_view(head=""):
    text = """def graph(q, k, v):
    a = scaled_dot_product_attention.default(q, k, v)
    p = permute.default(a, [2, 0, 1, 3])
    y = view.default(p, [6, 16])
    return y"""
    return make_test(text, [torch.randn(1, 6, 4, 4).transpose(1, 2) for _ in "qkv"], head=head)
