"""Tests as a user would bring them. Both pass, and `pytest --strain` fails the second."""

import torch


def normalised(x: torch.Tensor) -> torch.Tensor:
    return x / x.square().sum(1, keepdim=True).sqrt()


def rows_with_ink(image: torch.Tensor) -> torch.Tensor:
    return (image // 16).flip(0).any(1).flip(0)


def test_rows_have_unit_length() -> None:
    assert torch.compile(normalised)(torch.ones(2, 4))[0, 0] == 0.5


def test_rows_with_ink() -> None:
    assert torch.compile(rows_with_ink)(torch.full((4, 3), 200, dtype=torch.uint8)).all()
