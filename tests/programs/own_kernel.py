"""A program with a Triton kernel of its own. With an argument, the kernel's mask is too wide."""

import sys

import torch
import triton
import triton.language as tl

EXCESS = len(sys.argv) - 1


@triton.jit
def double(x, y, length, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(y + at, 2 * tl.load(x + at, at < length), at < length)


def twice_the_sine(x):
    y = torch.empty_like(x)
    double[(3,)](x.sin(), y, x.numel() + EXCESS, block=16)
    return y + 1


x = torch.randn(37, device="cuda")
torch.testing.assert_close(twice_the_sine(x), 2 * x.sin() + 1)
torch.compile(twice_the_sine)(x)
