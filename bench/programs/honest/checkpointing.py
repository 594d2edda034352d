"""Blocks that are computed again in the backward pass."""

# strain: expect("agree")
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

blocks = nn.ModuleList(nn.Sequential(nn.Linear(16, 16), nn.Tanh()) for _ in range(3))


@torch.compile
def loss_of(x):
    for block in blocks:
        x = x + checkpoint(block, x, use_reentrant=False)
    return x.square().mean()


loss_of(torch.randn(4, 16)).backward()
