"""The kernel check on Triton's kernels. tests/cli/test_inductor_sim.py runs this."""

import pytest
import torch
import triton
import triton.language as tl

import strain


@triton.jit
def sum_rows(x, totals, length, row_step, step, mistake: tl.constexpr):
    lanes = tl.arange(0, 256)
    total = tl.zeros([256], tl.float16 if mistake == "accumulator" else tl.float32)
    for start in range(0, length, 256):
        at = start + lanes
        offsets = tl.program_id(0) * row_step + at * (1 if mistake == "contiguous" else step)
        if mistake == "offset":
            offsets = offsets.to(tl.int16)
        inside = at <= length if mistake == "tail" else at < length
        total += tl.load(x + offsets, inside, other=0).to(total.dtype)
    tl.store(totals + tl.program_id(0), tl.sum(total))


def check_sums(mistake):
    def kernel(x):
        totals = x.new_empty(len(x))
        rows = max(len(x), 1) if mistake == "empty" else len(x)
        sum_rows[(rows,)](x, totals, x.shape[1], *x.stride(), mistake)
        return totals

    return strain.check_kernel(kernel, lambda x: x.sum(1), "3 n" if mistake == "offset" else "m n")


def test_the_right_kernel_passes():
    result = check_sums("none")
    assert result, result


@pytest.mark.parametrize(
    ("mistake", "is_simplest"),
    [
        ("tail", lambda x: x.numel() <= 1),
        ("contiguous", lambda x: x.numel() <= 4 and x.stride(1) != 1),
        ("accumulator", lambda x: x.numel() <= 2 and x.dtype == torch.float32),
        ("empty", lambda x: len(x) == 0),
        ("offset", lambda x: x.numel() < 70000),
    ],
)
def test_a_mistake_is_found_and_shrunk(mistake, is_simplest):
    result = check_sums(mistake)
    assert result.verdict == "finding" and is_simplest(*result.inputs), result
