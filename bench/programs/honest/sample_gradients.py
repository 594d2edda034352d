"""`vmap` of `grad`."""

# strain: expect("agree")
import torch


def loss_of(weight, x, y):
    return ((weight @ x).tanh() - y).square().sum()


gradients = torch.compile(torch.func.vmap(torch.func.grad(loss_of), (None, 0, 0)))
gradients(torch.randn(3, 5), torch.randn(7, 5), torch.randn(7, 3))
