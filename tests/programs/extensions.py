"""One honest compiled function for each extension of the language that a script can show."""

import math

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint


@torch.library.custom_op("tests::scale_into", mutates_args=["out"])
def scale_into(x: torch.Tensor, factor: float, out: torch.Tensor) -> None:
    out.copy_(x * factor)


@torch.library.custom_op("tests::cube", mutates_args=())
def cube(x: torch.Tensor) -> torch.Tensor:
    return x * x * x


cube.register_fake(torch.empty_like)
cube.register_autograd(
    lambda ctx, gradient: 3 * gradient * ctx.saved_tensors[0] ** 2,
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, slope):
        gate = torch.sigmoid(slope * x)
        y = x * gate
        ctx.save_for_backward(gate, y)
        ctx.slope = slope
        return y

    @staticmethod
    def backward(ctx, gradient):
        gate, y = ctx.saved_tensors
        return gradient * (gate + ctx.slope * y * (1 - gate)), None


class Settings:
    temperature = 1.0


def modes(x, w):
    with torch.autocast("cpu", torch.bfloat16):
        h = F.linear(x, w)
    with torch.no_grad():
        scale = h.abs().amax()
    return h / scale


def branch(x, w):
    return torch.cond(x.sum() > 0, lambda a: a.sin() @ w, lambda a: a.cos() @ w, (x,))


def loop(x, w):
    count = torch.zeros((), dtype=torch.int64)
    return torch.while_loop(lambda i, a: i < 3, lambda i, a: (i + 1, a @ w), (count, x))[1]


def transforms(x, w):
    per_row = torch.vmap(torch.func.grad(lambda row: (row @ w).tanh().sum()))(x)
    return per_row, torch.func.jvp(torch.exp, (x,), (w,))[1]


def recomputed(x, w):
    return checkpoint(lambda a: (a @ w).sigmoid(), x, use_reentrant=False) * x


def custom(x, w):
    out = torch.zeros_like(w)
    scale_into(w, 2.0, out)
    return Swish.apply(cube(x), 1.5) + out


def numbers(x, w):
    return x[: min(x.shape[0], 3) % 5] / math.sqrt(x.shape[1]) / Settings.temperature


def noise(x, w):
    return F.dropout(x.exp(), 0.25) + torch.rand_like(w)


def dtypes(x, w):
    turned = torch.view_as_complex(x.view(4, 2, 2)) * torch.polar(w[:, :2].abs(), w[:, 2:])
    return torch.view_as_real(turned), w.round().to(torch.float8_e5m2).float()


for function in (modes, branch, loop, transforms, recomputed, custom, numbers, noise, dtypes):
    has_gradient = function in (modes, recomputed, custom, noise)
    compiled = torch.compile(function, dynamic=function is numbers)
    for Settings.temperature in (1.0, -2.0):
        x = torch.rand(4, 4) * Settings.temperature
        y = compiled(x.requires_grad_(has_gradient), torch.rand(4, 4))
        if has_gradient:
            y.sum().backward()
