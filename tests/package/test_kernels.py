"""The kernel check, on kernels with the usual mistakes. tests/cli/test_package.py runs this."""

import ctypes

import pytest
import torch

import strain

BLOCK = 8


def row_sums(x, mistake=None):
    if mistake == "contiguous":
        x = x.as_strided(x.shape, (x.shape[1], 1))
    if mistake == "empty":
        x[0, 0]
    total = x.new_zeros(len(x), dtype=x.dtype if mistake == "accumulator" else torch.float32)
    end = x.shape[1] // BLOCK * BLOCK if mistake == "tail" else x.shape[1]
    for block in x[:, :end].split(BLOCK, 1):
        total += block.sum(1, dtype=total.dtype)
    return total.to(x.dtype)


def softmax(x, mistake=None):
    wide = x.float()
    powers = (wide if mistake or not x.numel() else wide - wide.amax(-1, keepdim=True)).exp()
    return (powers / powers.sum(-1, keepdim=True)).to(x.dtype)


def check_sums(mistake):
    return strain.check_kernel(lambda x: row_sums(x, mistake), lambda x: x.sum(1), "m n", cases=45)


def test_right_kernels_pass():
    assert check_sums(None)
    assert strain.check_kernel(softmax, lambda x: x.softmax(-1), "m n", cases=45)


@pytest.mark.parametrize(
    ("mistake", "is_simplest"),
    [
        ("tail", lambda x: x.shape == (1, 1)),
        ("contiguous", lambda x: x.numel() <= 4 and not x.is_contiguous()),
        ("accumulator", lambda x: len(x) <= 2 and x.dtype != torch.float32),
        ("empty", lambda x: x.numel() == 0 and sum(x.shape) <= 1),
    ],
)
def test_a_mistake_is_found_and_shrunk(mistake, is_simplest):
    result = check_sums(mistake)
    assert result.verdict == "finding" and is_simplest(*result.inputs), result


def test_an_exponent_that_overflows():
    result = strain.check_kernel(
        lambda x: softmax(x, True), lambda x: x.softmax(-1), "n", edges=False
    )
    assert result.kind == "value" and result.inputs[0].abs().max() > 80


def test_a_write_past_the_result():
    def kernel(x):
        y = x.clone(memory_format=torch.contiguous_format)
        if x.numel() % BLOCK:
            ctypes.memset(y.data_ptr() + y.nbytes, 0, 1)
        return y

    assert strain.check_kernel(kernel, torch.clone, "n").kind == "memory"


def test_a_kernel_that_declines_everything_does_not_pass():
    def kernel(x):
        raise NotImplementedError

    result = strain.check_kernel(kernel, torch.clone, "n", cases=3)
    assert result.verdict == "undecided" and "3 not judged" in result.text
