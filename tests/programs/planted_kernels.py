"""Each function has a mistake planted in the Triton source that Inductor writes for it."""

import contextlib
import re

import torch
from torch._inductor.async_compile import AsyncCompile

build = AsyncCompile.triton


def planted(pattern, replacement, *shapes):
    def build_wrongly(compiler, name, source, *rest, **keywords):
        return build(compiler, name, re.sub(pattern, replacement, source), *rest, **keywords)

    def run(function):
        AsyncCompile.triton = build_wrongly
        # A stray access raises, and Strain has seen it by then.
        with contextlib.suppress(Exception):
            torch.compile(function)(*map(torch.randn, shapes))
        AsyncCompile.triton = build

    return run


@planted(r"(tl\.load\(.*), xmask", r"\1, None", [37])
def load_without_mask(x):
    return x.sin()


@planted(r"(tl\.store\(.*), xmask", r"\1, None", [37])
def store_without_mask(x):
    return x.cos()


@planted("xindex < xnumel", "xindex < xnumel - 1", [37])
def short_mask(x):
    return x.exp()


@planted(r"in_ptr1 \+ \(", "in_ptr1 + (1 + ", [5, 8], [8])
def shifted_offset(x, y):
    return x + y


@planted(r"\+ 16\*x1", "+ 15*x1", [6, 16])
def wrong_stride(x):
    return x[:, :9] * 2


@planted(r"tl\.where\(r0_mask & xmask, (\w+), float\(.-inf.\)\)", r"\1", [3, 37])
def idle_lanes_in_maximum(x):
    return (-x.abs()).amax(1)


@planted(
    "r0_offset in (tl\\.)?range\\(0, r0_numel", "r0_offset in range(0, r0_numel - 1", [2, 4097]
)
def last_round_of_reduction(x):
    return x.sum(1)


@planted(r"\+ 8192\*x0", "+ 8191*x0", [65536])
def overlapping_split(x):
    return x.sum()


@planted(r"tl\.store\(out_ptr0 \+ \(x0\)", "tl.store(out_ptr0 + (x0 % 128)", [4096])
def blocks_share_results(x):
    return x.tanh()


@planted(r"tl\.atomic_add\((.*), sem='relaxed'\)", r"tl.store(\1)", [4096])
def scatter_without_atomic(x):
    return torch.zeros(2, device=x.device).index_add(0, (x > 0).long(), x)


@planted("nothing", "", [3, 37])
def honest(x):
    return x.softmax(1)
