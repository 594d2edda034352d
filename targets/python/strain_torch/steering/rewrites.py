"""Graphs for those of Inductor's rewrites that come without an example.

Each is a function and the shapes of its inputs. A campaign mutates them into near misses.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch._inductor.fx_passes import group_batch_fusion, split_cat

from .tracing import Example, example_text

_M, _CUBE, _IMAGE, _FILTER = (8, 8), (4, 6, 8), (2, 4, 7, 7), (4, 4, 3, 3)
# Seeds of `spelling`. The passes before AOTAutograd know functions such as `torch.cat` alone.
_SPELLINGS = range(4)
_ACTIVATIONS: list[Callable[[torch.Tensor], torch.Tensor]] = [
    *(F.relu, F.gelu, F.silu, F.hardswish, F.hardsigmoid, F.relu6, torch.tanh, torch.sigmoid),
    lambda x: F.gelu(x, approximate="tanh"),
    lambda x: F.leaky_relu(x, 0.2),
    lambda x: F.hardtanh(x, -0.5, 2.0),
]


def graphs() -> Iterator[str]:
    for function, shapes in _algebra():
        yield example_text(function, shapes, {})
    before, after = _fusion_options()
    for function, shapes in [*_splits_and_cats(), *_batches()]:
        yield example_text(function, shapes, after)
        for spelling in _SPELLINGS:
            yield example_text(function, shapes, {**before, "spelling": spelling})
    frozen = {"freezing": True, "no_grad": True, "enable_linear_binary_folding": True}
    for (function, shapes), dtype in itertools.product(_layers(), (torch.float32, torch.bfloat16)):
        yield example_text(function, shapes, frozen, len(shapes) - 1, dtype)
    for function, shapes in _norms_after_convolutions():
        yield example_text(
            function, shapes, {"efficient_conv_bn_eval_fx_passes": True}, len(shapes) - 1
        )
    for function, shapes in _thin_products():
        yield example_text(
            function, shapes, {"post_grad_fusion_options": [["decompose_mm_pass", []]]}
        )
    chunked = {
        "auto_chunker__enable": True,
        "auto_chunker__output_size_threshold": 1,
        "auto_chunker__amplify_ratio_threshold": 1,
    }
    for function, shapes in _losses():
        yield example_text(function, shapes, chunked, trains=True)


def _fusion_options() -> tuple[dict[str, Any], dict[str, Any]]:
    """With all that this release has before AOTAutograd, and with all that it has after."""
    least = [["min_fuse_set_size", 2]]
    before: list[Any] = [[name, []] for name in split_cat.pre_grad_pass_names]
    before += [[name, least] for name in group_batch_fusion.PRE_GRAD_FUSIONS]
    after: list[Any] = [
        [name, []] for name in split_cat.post_grad_pass_names if name.endswith("aten_pass")
    ]
    after += [[n, least] for n in group_batch_fusion.POST_GRAD_FUSIONS if n.startswith("batch")]
    return {"pre_grad_fusion_options": before}, {"post_grad_fusion_options": after}


def _algebra() -> list[Example]:
    """Simplifications, constant folding, and turning copies into writes in place."""
    rows = torch.tensor([2, 0, 5])

    def cat_slice_cat(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        joined = torch.cat([x, y], 1)
        return torch.cat([joined, joined[:, :5]], 1)

    return [
        (lambda a, b, c, d: a @ b + c @ d, [_M] * 4),
        (lambda a, b, c: (a @ b + c, c + b @ a), [_M, _M, (8,)]),
        (lambda a, b, c: torch.addmm(c, a, b).relu(), [_M, _M, (8,)]),
        (lambda a, b: torch.bmm(a, b), [(1, 5, 8), (1, 8, 3)]),
        (lambda a, b: torch.bmm(a, b), [(3, 1, 8), (3, 8, 1)]),
        (lambda x: x + torch.full(_M, 2.0).cumsum(1), [_M]),
        (lambda x: x + torch.ones(_M, dtype=torch.bool).cumsum(0), [_M]),
        (cat_slice_cat, [_M, _M]),
        (lambda x: torch.cat(x.split_with_sizes([3, 5], 1), 1) + 1, [_M]),
        (lambda x, y: [t + 1 for t in torch.cat([x, y]).split_with_sizes([8, 8])], [_M, _M]),
        (lambda x: x.sqrt().reciprocal(), [(9,)]),
        (lambda x, y, z: x + y / z * 0.5, [(9,)] * 3),
        (lambda x: (x.amax(1), x.amax()), [_M]),
        (lambda x: (x.amin(0, keepdim=True), x.min()), [_M]),
        (lambda x: x.half().float() + x.double().to(torch.bfloat16), [_M]),
        (lambda x: x.view(4, 16).view(_M) + x.permute(1, 0).permute(1, 0), [_M]),
        (lambda x: torch.full(_M, 3.0).scatter(1, x.argmax(1, keepdim=True), -1.0), [_M]),
        (lambda x: (x * 0.25).softmax(-1), [_M]),
        (lambda x, y: ((x / y).softmax(-1), (x / -2).log_softmax(0)), [_M, (1,)]),
        (lambda x: (x + torch.zeros(_M), x * torch.ones(_M), x - torch.zeros(8)), [_M]),
        (lambda x: (x * (torch.full(_M, 2.0) / 2), x @ torch.zeros(_M)), [_M]),
        (lambda x: torch.where(torch.ones(_M) > 0, x, torch.arange(8) * 2), [_M]),
        (lambda x, y: x.copy_(x.index_put((rows,), y)), [_M, (3, 8)]),
        (lambda x, y: x.copy_(x.slice_scatter(y, 0, 1, 4)), [_M, (3, 8)]),
        (lambda x, y: (x + 1).select_scatter(y, 0, 2).diagonal_scatter(y), [_M, (8,)]),
        (lambda x: x.index_put((rows,), x[rows] + 1), [_M]),
        (lambda x, y: torch._foreach_add_([x, y], [y.sin(), x.cos()]), [_M, _M]),
        (lambda x, w: F.linear(x.permute(0, 2, 1), w).permute(0, 2, 1), [_CUBE, (5, 6)]),
    ]


def _splits_and_cats() -> list[Example]:
    def of(parts: Any, *positions: int) -> list[torch.Tensor]:
        return [parts[position] for position in positions]

    functions: list[Callable[..., Any]] = [
        lambda x, y: torch.cat(x.split(2, 1), 1),
        lambda x, y: torch.cat(x.split(2, 1), 2),
        lambda x, y: torch.cat([y, *of(x.split([1, 2, 3], 1), 1, 2)], 1),
        lambda x, y: (torch.cat(of(parts := x.split([2, 2, 2], 1), 0, 1), 1), parts[2]),
        lambda x, y: torch.cat([*of(x.split(2, 2), 0, 1), *of(y.split(2, 2), 2, 3)], 2),
        lambda x, y: torch.stack(x.split(2, 1), 1),
        lambda x, y: torch.stack([*x.split(3, 1), *y.split(3, 1)], 0),
        lambda x, y: torch.stack([part.reshape(4, 16) for part in x.split(2, 1)], 1),
        lambda x, y: torch.cat([part.view(8, 6) for part in x.split(1)], 0),
        lambda x, y: [one.relu() for part in x.split(4, 2) for one in part.split([1, 3], 2)],
        lambda x, y: [part.squeeze(0) + 1 for part in x.split(1)],
        lambda x, y: x.split([6], 1)[0].clamp(0, 1).detach(),
        lambda x, y: torch.stack(x.unbind(0), 1),
        lambda x, y: torch.cat(x.unbind(0), 1),
        lambda x, y: torch.stack([*of(x.unbind(0), 0, 1), *of(y.unbind(0), 1, 2)], 0),
        lambda x, y: torch.cat([x.select(0, i) for i in range(4)], 0),
        lambda x, y: torch.cat([x.select(0, i).unsqueeze(0) for i in range(4)], 0),
    ]
    return [(function, [_CUBE, _CUBE]) for function in functions]


def _batches() -> list[Example]:
    def each(function: Callable[..., Any]) -> Example:
        return lambda *tensors: torch.cat([function(x) for x in tensors], 1), [_M] * 3

    unary: list[Any] = [
        torch.tanh,
        torch.sigmoid,
        F.relu,
        torch.nan_to_num,
        lambda x: torch.clamp(x, 0, 1),
    ]
    layer = [_M, _M, (8,)]
    return [
        *map(each, unary),
        (lambda a, b, c: torch.cat([a + b, b + c, a * c, b * c, a - b, c - a]), [_M] * 3),
        (lambda x, w, b, y, v, c: (F.linear(x, w, b), F.linear(y, v, c)), layer * 2),
        (lambda x, w, b, v, c: (F.linear(x, w, b), F.linear(x, v, c)), layer + layer[1:]),
        (lambda x, y, w: F.linear(torch.cat([x, y], -1), w), [_M, _M, (4, 16)]),
        (lambda x, y, w, b: [F.layer_norm(t, (8,), w, b) for t in (x, y)], [_M, _M, (8,), (8,)]),
    ]


def _layers() -> list[Example]:
    """For freezing: all inputs but the first are weights, which get folded and packed."""

    def after(layer: Callable[..., Any], then: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, w, b: then(layer(x, w, b))

    def joined(layer: Callable[..., Any], join: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, w, b: join(layer(x, w, b), layer(x.sin(), w, b))

    def folded(layer: Callable[..., Any], fold: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, w, b, c: fold(layer(x, w, b), c.view(-1, *[1] * (w.dim() - 2)))

    rewrites: list[Example] = []
    convolution, linear = [_IMAGE, _FILTER, (4,)], [_CUBE, _M, (8,)]
    joins: list[Any] = [torch.add, torch.sub, lambda a, b: a.add_(b).relu()]
    for layer, shapes in ((F.conv2d, convolution), (F.linear, linear)):
        rewrites += [(after(layer, activation), shapes) for activation in _ACTIVATIONS]
        rewrites += [(joined(layer, join), shapes) for join in joins]
        folds = (torch.add, torch.sub, torch.mul, torch.div)
        rewrites += [(folded(layer, fold), [*shapes, shapes[2]]) for fold in folds]
    return [
        *rewrites,
        *_norms_after_convolutions(),
        (after(F.conv_transpose2d, F.relu), convolution),
        (after(F.conv3d, F.relu), [(1, 4, 4, 5, 5), (4, 4, 2, 2, 2), (4,)]),
        (lambda x, *weights: [x @ w for w in weights], [_M] * 4),
        (lambda x, w, v, b: [F.linear(x, t, b) for t in (w, v, w * 2)], [_M, _M, _M, (8,)]),
        (lambda x, w, b: x * (w.sin() @ w.t() + b).softmax(0), [_M, _M, (8,)]),
    ]


def _norms_after_convolutions() -> list[Example]:
    def block(x: Any, w: Any, b: Any, *statistics: Any) -> torch.Tensor:
        return F.batch_norm(F.conv2d(x, w, b), *statistics).relu()

    return [(block, [_IMAGE, _FILTER, *[(4,)] * count]) for count in (3, 5)]


def _thin_products() -> list[Example]:
    """A product with one row becomes a sum."""
    return [
        (torch.mm, [(1, 8), (8, 5)]),
        (torch.addmm, [(5,), (1, 8), (8, 5)]),
        (torch.bmm, [(1, 5, 8), (1, 8, 3)]),
    ]


def _losses() -> list[Example]:
    """A wide product that ends in one number is computed a few rows at a time."""
    classes = torch.arange(16) * 3
    narrow, wide = (16, 4), (4, 256)
    return [
        (lambda x, w: F.cross_entropy(x @ w, classes), [narrow, wide]),
        (lambda x, w, b: F.cross_entropy(torch.addmm(b, x, w), classes), [narrow, wide, (256,)]),
        (lambda x, w: ((x * 2) @ w).softmax(-1).square().sum(), [narrow, wide]),
        (lambda x, w: (x @ w).tanh().mean(), [narrow, wide]),
    ]
