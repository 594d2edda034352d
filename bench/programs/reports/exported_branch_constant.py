"""An exported torch.cond makes a constant in a branch (pytorch/pytorch#180354)."""

# strain: expect("error", release="2.14.1")
import torch
from torch import nn


class Calibrate(nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: x + torch.tensor(0.5), lambda x: x * 2, (x,))


model, x = Calibrate(), torch.ones(3)
print("eager", model(x))
print("compiled", torch.export.export(model, (x,)).run_decompositions().module()(x))
