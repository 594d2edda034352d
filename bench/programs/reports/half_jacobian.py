"""A forward-mode Jacobian of a float16 matrix polynomial (pytorch/pytorch#194706)."""

# strain: expect("undecided", release="2.14.1")
import torch


def polynomial(matrix):
    left, right = matrix + matrix.prod(), matrix + matrix.sum()
    return (left @ right @ right).sum()


jacobian = torch.func.jacfwd(polynomial)
matrix = torch.linspace(-0.4, 0.5, 9, dtype=torch.float16).view(3, 3)
print("eager", jacobian(matrix))
print("compiled", torch.compile(jacobian)(matrix))
