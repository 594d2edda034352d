"""Boltzmann weights over a grid, at several temperatures (pytorch/pytorch#159154)."""

# strain: expect("agree", release="2.14.1")
import torch


def weights(energy, coldness):
    unscaled = torch.einsum("tchw,t->tchw", energy, coldness).neg().exp()
    total = torch.einsum("tchw->t", unscaled)
    return torch.einsum("t,tchw->tchw", total.reciprocal(), unscaled)


torch.manual_seed(0)
energy, coldness = torch.rand(4, 1, 32, 32), torch.linspace(0.5, 2, 4)
print("eager", weights(energy, coldness).sum((1, 2, 3)), flush=True)
print("compiled", torch.compile(weights)(energy, coldness).sum((1, 2, 3)))
