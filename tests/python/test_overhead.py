"""The shortcuts must not change what Inductor generates."""

import random

import sympy

from strain_torch.backends.overhead import is_linear


def test_linear_indices_are_already_simple():
    draw = random.Random(0)
    symbols = sympy.symbols("x0 x1 x2", integer=True, nonnegative=True)
    for _ in range(100):
        index = sum(draw.choice([-6, -1, 0, 1, 4, 12]) * term for term in (*symbols, sympy.S.One))
        assert is_linear(index) and sympy.simplify(index) == index
    x, y, _ = symbols
    assert not any(map(is_linear, [x * y, x / 2, sympy.floor(x / 3), x < y, 3]))
