"""Graphs for lowerings that need a form which the generator seldom draws, and for GEMM templates.

Several share a graph, since compiling one costs more than its operators do.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F

from .tracing import Example, example_text

_IMAGE, _VOLUME, _M = (2, 3, 9, 11), (1, 2, 5, 6, 7), (6, 10)
_DRAWS_IN_ORDER = """options(seed=1, fallback_random=True)
def graph(x, p):
    a = rand_like(x)
    b = bernoulli(p)
    c = randn([6, 10])
    d = add(c, x)
    e = mul(a, b)
    return d, e, a, b, c
call(f32([6, 10]), f32([10], range=[0.125, 0.875]))
"""
_FRACTIONAL_POOL = """def graph(x, s):
    y, i = fractional_max_pool{rank}d(x, {window}, {size}, s)
    return y, i
call(f32({shape}), f32([{shape[0]}, {shape[1]}, {rank}], range=[0, 1]))
"""


def graphs(has_gpu: bool) -> Iterator[str]:
    for function, shapes in _gradients():
        yield example_text(function, shapes, {}, trains=True)
    for function, shapes in _forms():
        yield example_text(function, shapes, {})
    for (function, shapes), options in _forms_with_options():
        yield example_text(function, shapes, options)
    yield from _positions_from_data()
    yield _DRAWS_IN_ORDER
    for shape, size in ((_IMAGE, [4, 5]), (_VOLUME, [3, 2, 4])):
        rank = len(size)
        yield _FRACTIONAL_POOL.format(rank=rank, window=[2] * rank, size=size, shape=list(shape))
    if not has_gpu:
        yield from _templates()


def _gradients() -> list[Example]:
    return [
        (lambda x: [F.avg_pool3d(x, 2), F.avg_pool3d(x, 3, 2, 1, True, False)], [_VOLUME]),
        (lambda x: [F.avg_pool3d(x, 2, 1, 1, divisor_override=3), F.max_pool3d(x, 2)], [_VOLUME]),
        (lambda x: [F.avg_pool2d(x, 3, 2, 1, False, False), F.avg_pool2d(x, 6, 1)], [_IMAGE]),
        (lambda x: [F.avg_pool3d(x, 3, 1, 1, False, False)], [_VOLUME]),
        (lambda x: [F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, dilation=2)], [_IMAGE]),
        (lambda x: [F.adaptive_avg_pool2d(x, s) for s in ((4, 5), (3, 11), (2, 2))], [_IMAGE]),
        (lambda x: [F.pad(x, (2, 1, 1, 0), m) for m in ("reflect", "replicate")], [_IMAGE]),
    ]


def _forms() -> list[Example]:
    rows = torch.tensor([2, 0, 5])

    def split_and_joined(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        left, right = x.split(5, 1)
        return torch.cat([left * 2 + y, right.sum(1, keepdim=True).expand(6, 5)], 1).sum(1)

    def normed_halves(x: torch.Tensor) -> list[torch.Tensor]:
        scale = x.square().sum(1, keepdim=True).add(1).rsqrt()
        return [torch.cat([x[:, 5:] * scale, x[:, :5] * scale], 1)]

    return [
        (split_and_joined, [_M, (6, 5)]),
        (normed_halves, [_M]),
        (
            lambda x: [
                *F.max_pool2d(x, 3, 2, 1, 1, True, True),
                *F.max_pool2d(x, 6, 1, 0, 1, False, True),
            ],
            [_IMAGE],
        ),
        (lambda x: [F.avg_pool2d(x, 6, 2, 1), F.avg_pool2d(x, 3, 2, 1, True, False)], [_IMAGE]),
        (
            lambda x: [*F.adaptive_max_pool2d(x, (4, 5), True), F.adaptive_avg_pool2d(x, (9, 11))],
            [_IMAGE],
        ),
        (
            lambda x: [
                (x + 1).view(torch.int32),
                x.view(torch.int16),
                x.signbit(),
                x.long().signbit(),
            ],
            [_M],
        ),
        (
            lambda x, y: [x.index_put((rows,), y, True), x.index_put((x > 0,), y.sum(), True)],
            [_M, (3, 10)],
        ),
        (
            lambda x, y: [
                x.scatter_reduce(0, rows.view(3, 1).expand(3, 10), y, how, include_self=False)
                for how in ("sum", "amax", "prod")
            ],
            [_M, (3, 10)],
        ),
        (
            lambda x, y: [x.div(y, rounding_mode="floor"), x.var(1), x.pow(-3), x.long().pow(40)],
            [_M, (10,)],
        ),
    ]


def _forms_with_options() -> list[tuple[Example, dict[str, Any]]]:
    def padded_product(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        return torch.mm(torch.constant_pad_nd(x.softmax(1), (0, 7, 0, 0)), w)

    def joined(x: torch.Tensor, y: torch.Tensor) -> list[torch.Tensor]:
        return [torch.cat([x.sin(), y, x[:, :3]], 1) * 2, F.pad(x.relu(), (0, 6)) + 1]

    def by_rank(x: torch.Tensor) -> list[torch.Tensor]:
        picks = [x.median(1, True), x.kthvalue(2, 0, True), x.topk(3), (x * 2).long().mode(1, True)]
        return [x.median(), *(values for values, _ in picks)]

    return [
        ((padded_product, [(17, 1025), (1032, 2)]), {"disable_padding_cpu": False}),
        ((by_rank, [_M]), {"triton__decompose_sort_ops": True}),
        ((joined, [_M, _M]), {"force_pointwise_cat": True}),
    ]


def _positions_from_data() -> Iterator[str]:
    """The compiler knows neither the sign of such a number nor whether it is in range."""
    for uses in (
        ["select(y, 0, n)", "select(x, 1, m)", "select(y, 1, k)"],
        ["slice(y, 0, n, m)", "slice(x, 1, 1, n)", "slice(x, 0, m, None, 2)", "slice(y, 1, 0, k)"],
    ):
        yield "\n".join(
            [
                "options(dynamo__capture_scalar_outputs=True)",
                "def graph(x, i, j):",
                "    n = item(i)",
                "    m = item(j)",
                "    k = python.abs(m)",
                "    y = sin(x)",
                *(f"    v{i} = {use}\n    r{i} = mul(v{i}, 2)" for i, use in enumerate(uses)),
                f"    return {', '.join(f'r{i}' for i in range(len(uses)))}",
                "call(f32([6, 10]), i64([], range=[1, 3]), i64([], range=[-2, -1]))",
                "call(f32([6, 10]), i64([], range=[-5, -4]), i64([], range=[3, 5]))",
            ]
        )


def _templates() -> Iterator[str]:
    """With one back end to choose from, Inductor times nothing, and the result repeats."""
    options = {
        "freezing": True,
        "no_grad": True,
        "max_autotune_gemm": True,
        "max_autotune_gemm_backends": "CPP",
    }
    layer = [(3, 7, 20), (19, 20), (19,)]
    examples: list[tuple[Example, int]] = [
        ((lambda x, w, b: F.linear(x, w, b).relu() * 2, layer), 2),
        (
            (
                lambda y, x, w, b: (F.linear(x, w, b) + y).transpose(1, 2).sin(),
                [(3, 7, 19), *layer],
            ),
            2,
        ),
        ((lambda x, w, b: [(y := F.linear(x.cos(), w, b)).sigmoid(), y.sum(1), y], layer), 2),
        ((lambda x, w, v: F.silu(F.linear(x, w)) * F.linear(x, v), [(5, 32), *[(48, 32)] * 2]), 2),
        ((lambda x, y: torch.bmm(x, y).tanh().view(3, -1) + 1, [(3, 5, 9), (3, 9, 17)]), 0),
    ]
    for ((function, shapes), weights), dtype in itertools.product(
        examples, (torch.float32, torch.bfloat16)
    ):
        yield example_text(function, shapes, options, weights, dtype)
